"""certificate.json, which holds all the counts from which its limits follow."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from gbench.bounds.limits import Limit
from gbench.core.files import Json, read_json, write_json
from gbench.core.stats import Moments
from gbench.errors import DamagedFileError

BALANCED = "balanced_error"


@dataclass(frozen=True)
class Certificate:
    """Limits on a classifier's true risks. Each holds with probability 1 - `delta`.

    The limits on the classes' errors all hold together.
    """

    certificate: float  # on the plain error
    delta: float
    samples: int
    risks: dict[str, float]  # each limit, by its risk's name
    # Each has a `statement`, and a `status` of "checked", "asserted" or "unchecked".
    assumptions: list[dict[str, str]]
    # For each risk, its `samples`, and either how many were `wrong` or a histogram of `losses`.
    # A class's entry also has the name of its `class`.
    counts: dict[str, Json]
    predictions_sha256: str
    tried: int = 1  # the models that were scored on these samples. Each limit takes delta / tried
    notes: list[str] = field(default_factory=list)  # sentences on how the predictions were read
    balanced_by: str = "mean_of_classes"  # the inequality for the balanced error

    def save(self, path: str | Path) -> None:
        """Writes the certificate as JSON, which `gbench verify` checks with no model or data."""
        write_json(Path(path), vars(self))

    @classmethod
    def read(cls, path: Path) -> "Certificate":
        """Reads what `save` wrote, and refuses other keys. Only `fault` checks the values."""
        try:
            return cls(**read_json(path))
        except TypeError as error:
            raise DamagedFileError(f"{path} is not a certificate of `gbench certify`.") from error

    def fault(self) -> str | None:
        """Returns a sentence on what is wrong, or None if every limit follows from the counts."""
        try:
            is_possible = 0 < self.delta < 1 <= self.tried
            if not (is_possible and _are_consistent(self.counts, self.samples)):
                return "Its delta or its counts are impossible."
            limits = limits_from(self.counts, self.delta / self.tried, self.balanced_by)
            for name, stated in (("error", self.certificate), *self.risks.items()):
                if not math.isclose(stated, limits[name], rel_tol=1e-9):
                    return f"The limit on {name} is {limits[name]}, not {stated}."
        except (KeyError, TypeError, ValueError, AttributeError):
            return "A count or a limit is missing, or is no number."
        return None


def limits_from(counts: dict[str, Json], delta: float, balanced_by: str) -> dict[str, float]:
    """Returns the upper confidence limit on each risk in `counts`, by the risk's name.

    Each fails with probability at most `delta`, but the classes' errors share one `delta` equally.
    If there are classes, it adds the balanced error, by the inequality that `balanced_by` names.
    """
    classes = [name for name, own in counts.items() if "class" in own]
    limits = {
        name: _limit(own).at(delta / len(classes) if name in classes else delta)
        for name, own in counts.items()
    }
    if classes:
        wrong, sizes = ([counts[name][key] for name in classes] for key in ("wrong", "samples"))
        limits[BALANCED] = Limit(balanced_by, {"wrong": wrong, "sizes": sizes}).at(delta)
    return limits


def _limit(counts: Json) -> Limit:
    if "losses" in counts and counts["samples"]:
        return Limit("betting", {"losses": counts["losses"], "bits": 0})
    wrong = counts.get("wrong", 0)
    return Limit.binomial(Moments(counts["samples"], wrong, wrong))


def _are_consistent(counts: dict[str, Json], samples: int) -> bool:
    classes = [own for own in counts.values() if "class" in own] or [counts["error"]]
    for own in counts.values():
        wrong = own.get("wrong", 0)
        losses = (
            own["losses"] if "losses" in own else [(1, wrong), (0, own["samples"] - own["wrong"])]
        )
        if sum(times for _, times in losses) != own["samples"] or own["samples"] > samples:
            return False
        if not all(0 <= loss <= 1 and type(times) is int and times >= 0 for loss, times in losses):
            return False
    totals = {key: sum(own[key] for own in classes) for key in ("wrong", "samples")}
    return bool(totals == counts["error"] and totals["samples"] == samples)
