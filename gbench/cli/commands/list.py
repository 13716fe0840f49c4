"""Lists the options of every group. With a GROUP, it says what each of that group's options is.

With --config-dir DIR it adds yours. A bound has its status in brackets, and a measure has `norms`
there if measures=norms computes it.

Example: gbench list decoder"""

import textwrap
from pathlib import Path

from gbench.core.files import CONF_DIR
from gbench.errors import InputError, require, suggest
from gbench.plugins.options import option_files, read_option
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.groups import GROUPS, group_files

# What is typed before an option of each group. No key chooses a bound, since all are computed.
_PREFIXES = {group: f"{group}=" for group in GROUPS} | {
    "optimizer": "train.optimizer=",
    "loss": "train.loss=",
    "augment": "train.augment=",
    "logger": "logger=",
    "risk": "risks=",
    "certificate": "certify=",
    "bound": "",
    "measure": "measures=",
}
_COUNTED = ("bound", "measure")  # too many to name on one screen
_WIDTH, _INDENT = 100, 18


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, names=True)
    arguments.only()
    for group in arguments.words:
        require(group in _PREFIXES, f"{group} is not a group. {suggest(group, _PREFIXES)}")
        files = _files(group, arguments.config_dir)
        width = len(_PREFIXES[group]) + max(map(len, files)) + 4
        for name, path in files.items():
            text = _first_comment(path) if group in GROUPS else _summary(path)
            _print_wrapped(f"  {_PREFIXES[group]}{name}".ljust(width), text or "-")
    if not arguments.words:
        _overview(arguments.config_dir)
    return 0


def _files(group: str, config_dir: Path | None) -> dict[str, Path]:
    if group in GROUPS:
        return group_files(group, config_dir)
    own = option_files(group, config_dir) if config_dir and group != "certificate" else {}
    return option_files(group) | own


def _overview(config_dir: Path | None) -> None:
    for group, prefix in _PREFIXES.items():
        names = list(files := _files(group, config_dir))
        if group in _COUNTED:
            own = [name for name in names if not files[name].is_relative_to(CONF_DIR)]
            names = [f"{len(names) - len(own)} built in", *own]
        _print_wrapped((prefix or group).ljust(_INDENT), ", ".join(names))
    print("\nTo see what each option of a group is:   gbench list decoder")
    print("To see an option's keys and defaults:    gbench code=nr --cfg job")


def _first_comment(path: Path) -> str:
    """Returns the first line of the comment at the top of a file, other than @package, or ""."""
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if "@package" not in line:
            return line.removeprefix("#").strip() if line.startswith("#") else ""
    return ""


def _summary(path: Path) -> str:
    """Describes a function's file, with the models, status and sets of measures that it names.

    A user's file gives its summary alone, since its status is only a claim, or else its YAML error.
    """
    try:
        keys = read_option(path)
    except InputError as fault:
        return str(fault)
    if not path.is_relative_to(CONF_DIR):
        return f"Yours. {keys.get('summary', '')}"
    marks = [keys[key] for key in ("applies_to", "status", "sets") if key in keys]
    text = "; ".join(mark if isinstance(mark, str) else ", ".join(mark) for mark in marks)
    return f"{keys['summary']} ({text})" if text else str(keys["summary"])


def _print_wrapped(start: str, text: str) -> None:
    print(textwrap.fill(text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start)))
