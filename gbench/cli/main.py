"""Chooses the command, before anything slow is imported, and turns errors into exit statuses."""

import atexit
import gc
import importlib
import io
import itertools
import os
import sys

from gbench.errors import InputError, suggest
from gbench.runner.workers import start_server
from gbench.version import __version__

COMMANDS = {
    "reproduce": ("[FIGURE...]", "Both papers' figures, with a verdict on each claim"),
    "search": ("[OVERRIDES]", "Tune a model on validation samples, and certify the winner"),
    "plan": ("[OVERRIDES]", "Check the settings and list the jobs; run nothing"),
    "bound": ("[OVERRIDES]", "Decoder bounds alone, with no data or training"),
    "list": ("[GROUP]", "Every group's options, or what each of one group's is"),
    "status": ("NAME", "What a sweep's jobs are doing; rebuilds its CSV"),
    "resume": ("NAME", "Run what a stored sweep still lacks"),
    "report": ("NAME...", "Figures, tables and one HTML page, from stored rows"),
    "compare": ("NAME NAME", "Whether two sweeps agree within noise"),
    "rescore": ("NAME [OVERRIDES]", "Score stored weights again, with no training"),
    "rank": ("NAME...", "Which measure or bound predicts the gap"),
    "audit": ("", "Try to break each bound"),
    "curve": ("NAME [OVERRIDES]", "BER and FER against Eb/N0 for a sweep's decoders"),
    "export": ("NAME", "Decoder weights as CSV, .npz and .mat"),
    "certify": ("FILE [OVERRIDES]", "Limit the error of any classifier, from its predictions"),
    "verify": ("NAME", "Compute a certificate again from its evidence"),
    "fetch": ("DATASET", "Download mnist, fashion_mnist or cifar10"),
}

_RUN_JOBS = ("run", "reproduce", "search", "resume", "rescore", "curve")
_REBUILD_MODELS = ("resume", "rescore", "curve", "export", "verify")

_HYDRA_FLAGS = {
    "complete": {"-sc", "--shell-completion"},
    "config": {"-c", "--cfg", "-i", "--info"},
}

_USAGES = {"[OVERRIDES]": "Run a job for each sweep point and seed; skip finished ones"} | {
    f"{name} {arguments}": summary for name, (arguments, summary) in COMMANDS.items()
}
_COMMAND_LINES = "\n".join(f"  gbench {usage:<25} {summary}" for usage, summary in _USAGES.items())
HELP = f"""\
gbench trains a model, measures its generalization gap, and sets the matching bound beside it.

Commands
{_COMMAND_LINES}

An override is key=value, and a list of values makes a sweep.

Examples
  gbench reproduce scale=smoke                     both papers, in a minute or two
  gbench decoder=nnms sweep=T                      gap against decoding iterations
  gbench decoder=nnms,nbp m=1e2,1e3,1e4 seeds=5    a sweep of your own
  gbench code=file code.path=my.alist              your own parity-check matrix
  gbench bound m=1e9 decoder.T=5,10                what the theorem promises
  gbench sweep=width                               CNNs of several widths
  gbench m=1e5 seeds=1 certify=true                a guarantee on the true BER
  gbench sweep=n scale=paper launcher=slurm launcher.partition=cpu
  gbench sweep=T scale=smoke                       seconds, to try things out

Options
  --config-dir DIR   also take options, bounds and measures from DIR
  +experiment=NAME   take settings from DIR/experiment/NAME.yaml
  --config-name NAME take them from DIR/NAME.yaml
  trust=true         let a stored job run Python that you have not run before
  --cfg job, --info  print the composed config, or where it came from
  -sc install=bash   shell completion: eval "$(gbench -sc install=bash)"
  --version, --help  `gbench COMMAND --help` describes one command

Results go to runs/<name>/results.csv; set name= and root= to change that.
Exit status: 0 done, 1 a job failed or two sweeps differ, 2 bad input, 3 `compare` cannot tell,
130 interrupted."""


def main(argv: list[str] | None = None) -> int:
    """Runs the `gbench` command with `argv`, or else `sys.argv`, and returns its exit status.

    Bad input or an unusable file is printed as one line, with status 2. An interruption gives 130.
    """
    # A large sweep is a million small objects that all stay. Looking for garbage as often as
    # Python does would take a tenth of a command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and looking for it at the end would take up to two seconds
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except InputError as error:
        print(f"gbench: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `gbench plan | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f" {error.filename}" if error.filename else " a file"
        print(f"gbench: Cannot use{place}: {error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("gbench: interrupted.", file=sys.stderr)
        return 130
    return status


def _dispatch(argv: list[str]) -> int:
    flags = {word.partition("=")[0] for word in itertools.takewhile("--".__ne__, argv)}
    wants_help = bool({"-h", "--help"} & flags) or argv == ["help"]
    if "--version" in flags:
        print(f"gbench {__version__}")
        return 0
    command = "run"
    if argv and argv[0] in (*COMMANDS, "run"):
        command, *argv = argv
    elif argv and not wants_help and "=" not in argv[0] and argv[0][:1] not in "-~":
        hint = suggest(argv[0], COMMANDS)
        raise InputError(f"{argv[0]} is neither a command nor key=value. {hint}")
    if wants_help and command == "run":
        print(HELP)
        return 0
    if not wants_help and command in ("run", "plan", "bound"):
        command = next((name for name, own in _HYDRA_FLAGS.items() if own & flags), command)
    if command in _RUN_JOBS and not wants_help:
        start_server()  # it imports torch while this process plans
    module = importlib.import_module(f"gbench.cli.commands.{command}")
    if wants_help:
        print(f"usage: gbench {command} {COMMANDS[command][0]}\n\n{module.__doc__}".strip())
        return 0
    if command in _REBUILD_MODELS:
        from gbench.cli.trust import run_trusting

        return run_trusting(module.main, argv)
    status: int = module.main(argv)
    return status
