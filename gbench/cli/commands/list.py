"""Lists the options of every group. With a GROUP, it says what each of that group's options is.

With --config-dir DIR it adds yours.

Example: gbench list decoder"""

import textwrap
from pathlib import Path

from gbench.core.files import Json
from gbench.errors import InputError, require, suggest
from gbench.plugins.options import builtin_options, option_files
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
    "optimizer": "Optimisers",
    "loss": "Training losses",
    "augment": "Augmentations of a network's training batches",
    "logger": "Loggers, which stream the history",
    "risk": "Risks besides the error, which get an interval and any certificate",
    "certificate": "Certificates, which guarantee an error rate. certify=true means compression.",
    "bound": "Bounds, with their statuses. Every one that applies is always computed.",
    "measure": "Measures, which predict the gap and promise nothing. measures=norms computes "
    "those\nmarked norms, measures=all every one, and measures=[path_norm,sharpness] those two.",
}
# The key that chooses among a group's options, where that is not the group's name.
_KEYS = {
    "optimizer": "train.optimizer",
    "loss": "train.loss",
    "augment": "train.augment",
    "risk": "risks",
    "certificate": "certify",
    "bound": "bounds",
    "measure": "measures",
}
_COUNTED = ("bound", "measure")  # too many to name on one screen
_WIDTH, _INDENT = 100, 18


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, names=True)
    arguments.only()
    known = {name: name for name in _HEADINGS} | {key: name for name, key in _KEYS.items()}
    for word in arguments.words:
        require(word in known, f"{word} is not a group. {suggest(word, _HEADINGS)}")
    for word in arguments.words:
        _describe(known[word], arguments.config_dir)
    if not arguments.words:
        _overview(arguments.config_dir)
    return 0


def _overview(folder: Path | None) -> None:
    for group in _HEADINGS:
        own = option_files(group, folder) if folder and group != "certificate" else {}
        names = list(group_files(group, folder) if group in GROUPS else option_files(group) | own)
        if group in _COUNTED:
            names = [f"{len(option_files(group))} built in", *own]
        key = _KEYS.get(group, group) + ("" if group == "bound" else "=")
        _print_wrapped(key.ljust(_INDENT), ", ".join(names))
    print("\nTo see what each option of a group is:   gbench list decoder")
    print("To see an option's keys and defaults:    gbench code=nr --cfg job")


def _describe(group: str, folder: Path | None) -> None:
    print(_HEADINGS[group])
    if group in GROUPS:
        lines = {
            f"{group}={name}": summary(path) for name, path in group_files(group, folder).items()
        }
    else:
        entries = _entries(group, None if group == "certificate" else folder)
        key = "" if group in _COUNTED else f"{_KEYS.get(group, group)}="
        lines = {key + name: _line(group, entry) for name, entry in entries.items()}
    width = max(map(len, lines)) + 4
    for name, text in lines.items():
        _print_wrapped(f"  {name}".ljust(width), text or "-")


def _print_wrapped(start: str, text: str) -> None:
    print(textwrap.fill(text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start)))


def _line(group: str, entry: Json) -> str:
    text, kinds = entry.get("summary", ""), entry.get("applies_to", ())
    if group == "bound":
        return f"{kinds:<8} {entry.get('status', 'approximate'):<12} {text}"
    if group == "measure":
        return f"{' '.join(entry.get('sets', ['all'])):<6} {text}"
    return f"{text} (for a {kinds[0]})" if len(kinds) == 1 else str(text)


def _entries(group: str, config_dir: Path | None) -> dict[str, Json]:
    """Returns the settings of each of a group's options by name, with the user's in `config_dir`.

    A faulty one of the user's has its error as its summary. Built-in ones are read as plain YAML,
    which is quick.
    """
    entries = dict(builtin_options(group))
    if config_dir is not None:
        from gbench.runner.planning.functions import KINDS

        for name in option_files(group, config_dir):
            try:
                own = KINDS[group].find(name, config_dir)
                assert own is not None
                entries[name] = own.dump() | {
                    "sets": ["always"],
                    "summary": f"Yours. {own.summary}",
                }
            except InputError as fault:
                entries[name] = {"summary": f"FAULTY. {fault}", "applies_to": "", "status": ""}
    return entries
