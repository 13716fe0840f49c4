"""The errors that gbench reports as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


class DamagedFileError(InputError):
    """A file that gbench stored can no longer be read."""


class StopRequested(Exception):
    """A job was asked to stop, and has saved what it had."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence with the valid word nearest to `word`, or with all of them if none is near."""
    by_lower = {option.lower(): option for option in valid}
    nearest = [option for option in by_lower if option.rpartition(".")[2] == word.lower()]
    nearest = nearest or difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.55)
    if nearest:
        return f"Did you mean {by_lower[nearest[0]]}?"
    return f"Choose from: {', '.join(sorted(by_lower.values()))}." if by_lower else ""
