"""Plans the sweeps behind the papers' figures."""

from collections.abc import Iterator

from gbench.errors import require, suggest
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.compose import Composition
from gbench.runner.planning.keys import task_of
from gbench.runner.planning.plan import SweepPlan, plan_sweep
from gbench.tasks import TASKS

FIGURES = {
    "decoder-2": ("m", "T", "n", "d_v"),
    "cnn-1": ("epochs",),
    "cnn-2": ("width",),
    "cnn-3": ("depth",),
    "cnn-4": ("weight_decay",),
}
# Each sweep's task and preset. Those that are in no figure answer questions of our own.
SWEEPS = {
    **{name: ("decoder", name) for name in ("m", "T", "n", "d_v", "k", "d_c", "snr", "checks")},
    **{name: ("cnn", name) for name in ("epochs", "width", "depth", "weight_decay", "sharing")},
    "cnn-m": ("cnn", "m"),
}
# The certificate that a figure's sweep also gets. Neither changes what is trained.
_CERTIFY = {"decoder": "certify=fresh", "cnn": "certify=laplace"}


def plan_papers(arguments: Arguments) -> list[SweepPlan]:
    """Returns the plans of the figures or sweeps that the words name, or of all if there are none.

    An override goes to the sweeps of the tasks that have its key. A figure's sweep also asks for a
    certificate, and each of "decoder-2" is followed by a plan of bounds alone.
    """
    valid = (*FIGURES, *SWEEPS)
    for word in arguments.words:
        require(word in valid, f"{word} is no figure or sweep. {suggest(word, valid)}")
    for key in ("task", "sweep"):
        require(key not in arguments.overrides, f"Name a figure in place of {key}=, as in cnn-2.")
    names = [name for word in arguments.words for name in FIGURES.get(word, [word])]
    names = list(dict.fromkeys(names or SWEEPS))
    words = _overrides(arguments, {SWEEPS[name][0] for name in names})
    return [plan for name in names for plan in _plans(name, words[SWEEPS[name][0]], arguments)]


def _overrides(arguments: Arguments, tasks: set[str]) -> dict[str, list[str]]:
    """Returns the command-line words for each task: the overrides that it has, and all options.

    `name` is left out. A key that none of `tasks` has goes to all, so that it is refused.
    """
    given = {key: value for key, value in arguments.overrides.items() if key != "name"}
    keys = {task: Composition({"task": task}).defaults for task in TASKS}
    words: dict[str, list[str]] = {task: [] for task in tasks}
    for key, value in given.items():
        owners = {task for task in tasks if task == task_of(key) or key in keys[task]}
        for task in owners or tasks:
            words[task].append(f"{key}={value}")
    options = [word for option in arguments.options.items() for word in option]
    return {task: [*own, *options] for task, own in words.items()}


def _plans(name: str, overrides: list[str], arguments: Arguments) -> Iterator[SweepPlan]:
    task, preset = SWEEPS[name]
    if arguments.fallbacks:  # an experiment file's values give way to the sweep's axes
        axes = Composition({"task": task, "sweep": preset}, (), arguments.config_dir).axes()
        overruled = axes.keys() & arguments.fallbacks
        overrides = [word for word in overrides if word.partition("=")[0] not in overruled]
    words = [f"task={task}", f"sweep={preset}"]
    is_in_figure = any(name in names for names in FIGURES.values())
    yield plan_sweep([*words, *([_CERTIFY[task]] if is_in_figure else []), *overrides])
    if name in FIGURES["decoder-2"]:  # which has NBP's bound beside that of NNMS
        yield plan_sweep([*words, *overrides, "decoder=nnms,nbp"], bounds_only=True)
