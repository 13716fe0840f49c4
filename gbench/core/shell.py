"""Commands and overrides that gbench suggests, written so that they can be pasted into a shell."""

import shlex
from collections.abc import Iterable
from pathlib import Path


def command_line(*words: str) -> str:
    """Returns the gbench command with these arguments, quoted for a shell.

    >>> print(command_line("status", "my sweep"))
    gbench status 'my sweep'
    """
    return shlex.join(["gbench", *words])


def override(key: str, value: object) -> str:
    """Returns key=value quoted for a shell, for a key whose value gbench takes as plain text.

    A path is such a value.

    >>> print(override("dataset.label", "blood group"))
    'dataset.label=blood group'
    """
    return shlex.quote(f"{key}={as_typed(str(value))}")


def list_override(key: str, names: Iterable[str]) -> str:
    """Returns key=[names] for a shell.

    >>> print(list_override("dataset.ignore", ["id", "height, cm"]))
    'dataset.ignore=[id,"height, cm"]'
    """
    return shlex.quote(f"{key}={as_list(names)}")


def as_list(names: Iterable[str]) -> str:
    """Returns the names as the value "[a,b]" of an override, with no quoting for a shell.

    A name with a comma, a bracket or a quote is put in double quotes.
    """
    items = (_quoted(name) if set(name) & set(",[]'\"") else name for name in names)
    return f"[{','.join(items)}]"


def as_typed(text: str) -> str:
    """Spells a text as the value of an override, in quotes if it looks quoted or is "null"."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return f'"{text}"' if is_quoted or text == "null" else text


def _quoted(name: str) -> str:
    """Puts a name in double quotes, and doubles any within it, as CSV does."""
    return '"' + name.replace('"', '""') + '"'


def command_for(command: str, folder: Path, *words: str) -> str:
    """Returns the gbench command that acts on the sweep in `folder`, with any further `words`.

    >>> command_for("status", Path("my runs/-x"))
    "gbench status 'root=my runs' -- -x"
    """
    root = [] if folder.parent == Path("runs") else [f"root={as_typed(str(folder.parent))}"]
    if folder.name.startswith("-") or "=" in folder.name:
        return command_line(command, *root, *words, "--", folder.name)
    return command_line(command, folder.name, *root, *words)
