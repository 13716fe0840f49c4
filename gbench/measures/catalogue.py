"""Finds measures by their YAML files, gbench's and a user's alike, and evaluates them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from gbench.bounds import NotApplicable
from gbench.errors import require, suggest
from gbench.measures.subject import Subject
from gbench.plugins.functions import FunctionComponent
from gbench.plugins.sources import blamed


@dataclass(frozen=True)
class MeasureScore:
    """A measure's value for one model, or None and the reason that it declines."""

    value: float | None
    reason: str = ""


class Measure(FunctionComponent):
    """A number that may predict the gap. Its column is `measure_<name>`."""

    config_group = "measure"

    sets: tuple[str, ...] = ()  # the values of `measures` that choose it, besides `all`
    # How `gbench rank` compares runs of different m: by √(value/m), (value - ln m)/2, or as it is.
    scaling: Literal["root", "log", "none"] = "none"

    def score(self, subject: Subject) -> MeasureScore:
        """Evaluates the measure, and returns its value or the reason that it declines.

        A value of NaN declines too. The global random generators are seeded for the call, and a
        user's measure gets a copy of the subject.
        """
        from gbench.core.generators import seeded

        function, is_users = self.function, self.origin.source is not None
        with blamed(function if is_users else None), seeded(subject.seed, "measure"):
            try:
                answer = function(subject.detached() if is_users else subject, **self.arguments)
            except NotApplicable as declined:
                return MeasureScore(None, str(declined))
            value = float(answer.detach() if hasattr(answer, "detach") else answer)
        return MeasureScore(None, "it gave NaN") if math.isnan(value) else MeasureScore(value)


def chosen_measures(words: Iterable[str], users: Iterable[Measure] = ()) -> list[Measure]:
    """Returns the built-in measures that `words` name, singly or by set, and all of the `users`.

    A user's measure replaces a built-in one of the same name. An unknown word raises InputError.
    """
    known, own = Measure.builtin(), {measure.name: measure for measure in users}
    sets = {"none", "all", *(name for measure in known.values() for name in measure.sets)}
    words, valid = set(words), [*sets, *known, *own]
    for word in words:
        require(word in valid, f"measures={word} is not valid. {suggest(word, valid)}")
    chosen = {k: m for k, m in known.items() if words & {"all", m.name, *m.sets}}
    return list((chosen | own).values())
