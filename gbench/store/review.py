"""What a sweep's rows say of each other: which guarantees stand, and which number to quote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gbench.core.files import Json, digest
from gbench.job.columns import declined_cell
from gbench.store import violations
from gbench.store.folder import Inspection
from gbench.store.job_spec import JobSpec
from gbench.store.violations import Violation
from gbench.tasks import TASKS

_GUARANTEES = re.compile(r"(error_)?bound|bound_.*|certificate|certificate_(?!(bits|method)$).*")


@dataclass(frozen=True)
class Entry:
    """One row of a sweep's results, with its planned job and what that job's folder holds."""

    spec: JobSpec
    found: Inspection
    row: Json

    @cached_property
    def violated(self) -> list[Violation]:
        records, base = self.found.records, TASKS[self.spec.config["task"]].base
        own = violations.of_certificate(records.get("certificate", {}))
        return [*violations.of_bounds(records, self.row, base), *own]

    @property
    def decisive(self) -> Violation | None:
        """A violation that shows one of the job's assumptions to be false, or else None.

        It is this row's own, or that of any certificate of the job with the same test set.
        """
        own = next((each for each in self.violated if each.is_decisive), None)
        return own or violations.first_decisive(self.found.siblings)

    @property
    def assumptions(self) -> frozenset[str]:
        """Hashes of what the guarantees rely on: the samples' source, and any user's model."""
        config, groups = self.spec.config, TASKS[self.spec.config["task"]].groups
        samples = [self.spec.content, config.get("channel"), config.get("dataset", {}).get("split")]
        model = config[groups[0]]
        own = [[model["_source_"]["digest"], model.get("_reads_")]] if "_source_" in model else []
        return frozenset(map(digest, [samples, *own]))


def withdrawal(violation: Violation) -> str:
    """Words a decisive violation as the reason in the column `withheld`."""
    return (
        f"{violation}, far beyond chance. So the samples are not independent draws from the test "
        "distribution, or the model had seen them before training"
    )


def reviewed(entries: Sequence[Entry]) -> list[Json]:
    """Returns copies of the entries' rows, checked against their own and each other's test errors.

    It fills `declined`, `violated` and `certificate_joint`, the limit at which all certificates
    hold together. If a violation is decisive, every row that makes the same assumptions has its
    bounds and certificates set to None, with the reason in `withheld`. No row is dropped.
    """
    failed = {entry.assumptions: found for entry in entries if (found := entry.decisive)}
    given = {_predictor(entry) for entry in entries if entry.row.get("certificate") is not None}
    has_records = any(entry.found.records for entry in entries)
    rows = []
    for entry in entries:
        row = dict(entry.row)
        if entry.found.records:
            row["declined"] = declined_cell(entry.found.records.values())
            row["violated"] = " ".join(each.name for each in entry.violated) or None
        if has_records and row.get("certificate") is not None:
            row["certificate_joint"] = _joint(entry, len(given))
        # One of the failed job's assumptions is false, so a row that makes them all has no ground.
        if causes := [x for assumed, x in failed.items() if assumed <= entry.assumptions]:
            lost = [name for name in row if _GUARANTEES.fullmatch(name)]
            row |= dict.fromkeys(lost) | {"withheld": withdrawal(entry.decisive or causes[0])}
        rows.append(row)
    return rows


def _predictor(entry: Entry) -> tuple[str, str]:
    evidence = entry.found.records.get("certificate", {}).get("evidence")
    return entry.spec.job_id, evidence[0] if evidence else entry.spec.score_id


def _joint(entry: Entry, count: int) -> float | None:
    """Returns the row's certificate at δ/count, at which `count` certificates hold together.

    It is None if there are several and the record lacks the limit from which to compute it.
    """
    if count == 1:
        return float(entry.row["certificate"])
    record = entry.found.records.get("certificate", {})
    limit = record.get("details", {}).get("limits", {}).get("certificate")
    return violations.limit_at(limit, record["settings"]["delta"] / count) if limit else None
