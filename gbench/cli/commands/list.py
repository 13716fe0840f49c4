"""Lists every option, certificate, bound and measure. With --config-dir DIR it adds yours."""

from pathlib import Path

from gbench.core.files import Json
from gbench.core.options import builtin_options
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.groups import GROUPS, group_files, summary

_HEADINGS = {
    "task": "What is trained. Any cnn= or dataset= key selects task=cnn.",
    "code": "Codes",
    "decoder": "Decoders",
    "channel": "Channels",
    "cnn": "Networks",
    "dataset": "Data sets",
    "post": "What follows a decoder",
    "recipe": "How a decoder is trained",
    "sweep": "Ready-made sweeps. `gbench plan sweep=NAME` lists the jobs of one.",
    "scale": "How large the jobs are",
    "launcher": "Where the jobs run",
}
_NAMED = {
    "optimizer": ("train.optimizer", "Optimisers"),
    "loss": ("train.loss", "Training losses"),
    "risk": ("risks", "Risks besides the error, which get an interval and any certificate"),
}


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv)
    arguments.no_words()
    arguments.only()
    folder = arguments.config_dir
    for group in GROUPS:
        print(_HEADINGS[group])
        for option, path in group_files(group, folder).items():
            print(f"  {f'{group}={option}':<24} {summary(path)}")
        print()
    for group, (key, heading) in _NAMED.items():
        print(heading)
        for name, entry in _entries(group, folder).items():
            kinds = entry.get("applies_to", ())
            only = f" (for a {kinds[0]})" if len(kinds) == 1 else ""
            print(f"  {f'{key}={name}':<27} {entry['summary']}{only}")
        print()
    print("Certificates, which guarantee an error rate. certify=true means compression.")
    for name, entry in _entries("certificate", None).items():
        print(f"  {f'certify={name}':<27} {entry['summary']}")
    print("\nBounds, with their statuses. Every one that applies is always computed.")
    for name, entry in _entries("bound", folder).items():
        status = entry.get("status", "approximate")
        print(f"  {name:<19} {entry['applies_to']:<8} {status:<12} {entry.get('summary', '')}")
    print("\nMeasures, which predict the gap and promise nothing. measures=norms computes those")
    print("marked norms, measures=all every one, and measures=[path_norm,sharpness] those two.")
    for name, entry in _entries("measure", folder).items():
        print(f"  {name:<27} {' '.join(entry.get('sets', ['all'])):<6} {entry.get('summary', '')}")
    print("\nTo see an option's keys and their defaults, add --cfg job: gbench code=nr --cfg job")
    return 0


def _entries(group: str, config_dir: Path | None) -> dict[str, Json]:
    """gbench's own are read as plain YAML, which keeps this command quick."""
    entries = dict(builtin_options(group))
    if config_dir is not None:
        from gbench.bounds.catalogue import Bound
        from gbench.certificates.catalogue import RiskOption
        from gbench.core.descent import LossOption, OptimiserOption
        from gbench.measures.catalogue import Measure

        kinds = (Bound, Measure, RiskOption, LossOption, OptimiserOption)
        for own in next(kind for kind in kinds if kind.group == group).users(config_dir):
            entries[own.name] = own.dump() | {
                "sets": ["always"],
                "summary": f"Yours. {own.summary}",
            }
    return entries
