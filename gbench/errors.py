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
    """Returns a hint for a mistyped `word`: "Did you mean …?" with up to three valid words.

    If none is near, it lists all of them. It is "" if `valid` is empty.
    """
    options = sorted(set(valid))
    if near := _nearest(word, options, 0.55):
        return f"Did you mean {' or '.join(near[:3])}?"
    return f"Choose from: {', '.join(options)}." if options else ""


def suggest_key(key: str, valid: Iterable[str]) -> str:
    """Returns "Did you mean …?" with the one valid key nearest to `key`, however far that is.

    It never lists the keys, since there are too many. It is "" if `valid` is empty.
    """
    near = _nearest(key, sorted(set(valid)), 0)
    return f"Did you mean {near[0]}?" if near else ""


def _nearest(word: str, options: list[str], least: float) -> list[str]:
    """Returns the options whose part after the last dot is `word`, or else the most similar.

    Letter case is ignored. The list is empty if no similarity, from 0 to 1, reaches `least`.
    """
    word = word.lower()
    if ending := [each for each in options if each.lower().rpartition(".")[2] == word]:
        return ending
    likeness = {each: difflib.SequenceMatcher(None, each.lower(), word).ratio() for each in options}
    best = max([least, *likeness.values()])
    return [each for each in options if likeness[each] == best]
