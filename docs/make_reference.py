"""Writes docs/reference.md: the options and keys from the files in conf/, with their comments."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

CONF = Path(__file__).parent.parent / "conf"
INTRODUCTION = """# Reference of options and keys

This page lists what you can type after `gbench`. For example, `gbench decoder=nbp decoder.T=3` \
takes the option `nbp` of the group `decoder`, and sets its key `T`. \
[Configuration](configuration.md) explains overrides, and [Columns](columns.md) the results.

`make docs` writes this page from the files in `conf/`, so change those and not this.
"""
COMMON = {
    "Keys of every job": "primary/gbench.yaml",
    "Keys of decoder jobs": "task/decoder.yaml",
    "Keys of network jobs": "task/cnn.yaml",
}
WITH_KEYS = ("code", "channel", "decoder", "post", "cnn", "dataset", "launcher", "augment")
WITHOUT = (
    "recipe",
    "scale",
    "sweep",
    "optimizer",
    "loss",
    "certificate",
    "risk",
    "bound",
    "measure",
)
_NOT_KEYS = ("_target_", "summary", "applies_to", "task", "defaults", "hydra")


def keys_in(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yields each dotted key of a file, with its default and its comment."""
    parent = ""
    for indent, key, value, comment in re.findall(
        r"^( *)(\w+):([^#\n]*)(?:# (.*))?$", path.read_text(), re.M
    ):
        parent = parent if indent else key
        if value.strip() and parent not in _NOT_KEYS and key not in _NOT_KEYS:
            default = "by scale" if "${" in value else value.strip()
            yield f"{parent}.{key}" if indent else key, default, comment


def summary_of(path: Path) -> str:
    """Returns what `gbench list` says of an option."""
    comments = re.findall(r"^# (?!@)(.*)", text := path.read_text(), re.M)
    return yaml.safe_load(text).get("summary") or comments[0]


def table(headers: list[str], rows: list[list[str]]) -> str:
    """Formats a Markdown table whose first column is code, and whose last starts a sentence."""
    lines = [headers, ["---"] * len(headers)]
    lines += [[f"`{name}`", *middle, capitalised(text)] for name, *middle, text in rows]
    return "".join(f"| {' | '.join(x.replace('|', '&#124;') for x in line)} |\n" for line in lines)


def capitalised(text: str) -> str:
    """Starts a comment with a capital, unless it starts with a value that users type."""
    is_value = re.match(r"(\w+[,;]|\w+ or |(true|false|null|unit) |\w+_)", text)
    return text if is_value else text[0].upper() + text[1:]


def keys_table(group: str, paths: list[Path]) -> str:
    """Tabulates the keys of a group's options, with each default and the options that have it."""
    defaults: dict[str, dict[str, list[str]]] = {}
    meanings: dict[str, str] = {}
    for path in paths:
        for key, default, comment in keys_in(path):
            if (key := key if "." in key else f"{group}.{key}").startswith(group):
                defaults.setdefault(key, {}).setdefault(default, []).append(path.stem)
                meanings[key] = meanings.get(key) or comment
    rows = [
        [key, "; ".join(f"{x} ({', '.join(names)})" for x, names in own.items()), meanings[key]]
        for key, own in defaults.items()
        if key != f"{group}.{group}"
    ]
    return table(["Key", "Default (for these options)", "Meaning"], rows)


def reference() -> str:
    """Returns the text of the page."""
    parts = [INTRODUCTION]
    for title, name in COMMON.items():
        rows = [list(row) for row in keys_in(CONF / name)]
        parts += [f"## {title}\n", table(["Key", "Default", "Meaning"], rows)]
    for group in (*WITH_KEYS, *WITHOUT):
        paths = sorted((CONF / group).glob("*.yaml"))
        options = [[path.stem, summary_of(path)] for path in paths]
        parts += [f"## The group `{group}`\n", table(["Option", "What it is"], options)]
        parts += [keys_table(group, paths)] if group in WITH_KEYS else []
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parent / "reference.md").write_text(reference(), "utf-8")
