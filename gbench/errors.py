"""The errors that gbench reports as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


class DamagedFileError(InputError):
    """A file that gbench stored is missing, truncated or damaged."""


class StopRequested(Exception):
    """A job was asked to stop, and has saved what it had."""


def require(condition: object, message: str) -> None:
    """Raises InputError unless the condition holds."""
    if not condition:
        raise InputError(message)


def suggest(word: str, valid: Iterable[str]) -> str:
    """Returns a sentence with the valid words nearest to `word`, or with all if none is near."""
    options = sorted(set(valid))
    if near := _nearest(word, options, 0.55):
        return f"Did you mean {' or '.join(near[:3])}?"
    return f"Choose from: {', '.join(options)}." if options else ""


def suggest_key(key: str, valid: Iterable[str]) -> str:
    """Returns a sentence with the valid key nearest to `key`. There are too many to list."""
    near = _nearest(key, sorted(set(valid)), 0)
    return f"Did you mean {near[0]}?" if near else ""


def _nearest(word: str, options: list[str], least: float) -> list[str]:
    """Returns the options whose last part is `word`, or else the most alike, if `least` alike."""
    word = word.lower()
    if ending := [each for each in options if each.lower().rpartition(".")[2] == word]:
        return ending
    likeness = {each: difflib.SequenceMatcher(None, each.lower(), word).ratio() for each in options}
    best = max([least, *likeness.values()])
    return [each for each in options if likeness[each] == best]
