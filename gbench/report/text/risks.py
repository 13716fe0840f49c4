"""The one view of the risks that a user asked for, for the terminal and the report alike."""

from collections.abc import Sequence

from gbench.core.files import Json
from gbench.core.words import upper_figure
from gbench.job.columns import violated_in
from gbench.networks.columns import DEVELOPMENT_NOTE, is_development_data
from gbench.report.text.certificates import as_certified, job_label
from gbench.report.text.limits import shared_setting
from gbench.report.text.table import Table
from gbench.tasks import TASKS

_CERTIFIED = (
    "The first two numbers describe the trained model. The classes' certificates hold together "
    "with probability 1 - delta, and each other one does by itself."
)


def risk_view(rows: Sequence[Json], swept: Sequence[str], suffix: str = "") -> Table | None:
    """Tabulates each job's risks with any certificates, or returns None if there is no risk.

    A risk is a tested loss besides the error, such as one class's error. The `swept` keys label the
    jobs, and `suffix` ends the table's file name.
    """
    lines = [_line(row, risk, swept) for row in rows for risk in _risks_in(row)]
    if not lines:
        return None
    headers = ["job", "risk", "test", "95% interval", "certificate", "its predictor's test"]
    is_certified = any(row.get("certificate_method") for row in rows)
    note = _CERTIFIED if is_certified else "certify=holdout would add a guarantee for each risk."
    task, certified = TASKS[rows[0]["task"]], list(map(as_certified, rows))
    if tested_at := shared_setting(task, rows):
        note += f" The test is{tested_at}."
    if certified != list(rows):
        note += f" The last two columns are{shared_setting(task, certified) or ' at other Eb/N0'}."
    if is_certified and any(map(is_development_data, rows)):
        note += f" {DEVELOPMENT_NOTE}"
    if not is_certified:
        headers, lines = headers[:4], [line[:4] for line in lines]
    return Table(f"risks{suffix}", "Other risks", headers, lines, note)


def _risks_in(row: Json) -> list[str]:
    """Returns the names of a row's risks, or none if all are empty, as after a failed run."""
    names = [key[5:-3] for key in row if key.startswith("test_") and key.endswith("_hi")]
    names = [name for name in names if name != "error" and f"test_{name}" in row]
    return names if any(row[f"test_{name}"] is not None for name in names) else []


def _line(row: Json, risk: str, swept: Sequence[str]) -> list[str]:
    test, low, high = (row.get(f"test_{risk}{end}") for end in ("", "_lo", "_hi"))
    limit, own = row.get(f"certificate_{risk}"), row.get(f"certified_test_{risk}")
    flag = " VIOLATED" if f"certificate_{risk}" in violated_in(row) else ""
    return [
        " ".join(filter(None, [job_label(row, swept), row.get("certificate_method")])),
        risk,
        "no test sample" if test is None else f"{test:.4g}",
        "" if low is None or high is None else f"{low:.3g} to {high:.3g}",
        "none" if limit is None else upper_figure(limit) + flag,
        "" if own is None else f"{own:.4g}",
    ]
