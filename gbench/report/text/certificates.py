"""The one view of certificates, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence

from gbench.core.files import Json
from gbench.core.words import upper_figure
from gbench.job.columns import Task, violated_in
from gbench.networks.columns import DEVELOPMENT_NOTE, is_development_data
from gbench.report.text.limits import beats_guessing, is_test_limit_smaller, limit_by_test
from gbench.report.text.table import Table
from gbench.tasks import TASKS


def is_violated(row: Json) -> bool:
    """Whether the row's tests contradict any of its certificates beyond chance."""
    return any(name.startswith("certificate") for name in violated_in(row))


def standing(rows: Sequence[Json]) -> list[Json]:
    """Returns the rows that have a certificate which is not violated."""
    return [row for row in rows if row.get("certificate") is not None and not is_violated(row)]


def as_certified(row: Json) -> Json:
    """Returns a copy of the row with `ebn0_db` set to any other Eb/N0 at which it was certified.

    A row that was not certified elsewhere is returned as it is.
    """
    elsewhere = row.get("certified_ebn0_db")
    return row if elsewhere is None else row | {"ebn0_db": elsewhere}


def certificate_view(
    rows: Sequence[Json], swept: Sequence[str], suffix: str = "", *, brief: bool = False
) -> Table | None:
    """Tabulates each certificate beside its predictor's error, or returns None if none was tried.

    The `swept` keys label the jobs, and `suffix` ends the table's file name. `brief` leaves out the
    errors of the trained model and of one fixed answer.
    """
    if not (tried := attempted(rows)):
        return None
    limits = {
        "certificate": "certificate",
        "certificate_fer": "on the FER",
        "certificate_trained": "for the trained model",
    }
    if all(row.get("certificate_trained") == row.get("certificate") for row in tried):
        del limits["certificate_trained"]
    errors = {
        "certified_ebn0_db": "at Eb/N0",
        "certified_holdout_error": "held-out error",
        "certified_test_error": "its predictor's test error",
    }
    if not brief:
        is_elsewhere = any(row.get("certified_ebn0_db") is not None for row in tried)
        errors["test_error"] = "the trained model's" + ", at its own Eb/N0" * is_elsewhere
        errors["constant_error"] = "one fixed answer's"
    columns = {
        "job": [job_label(row, swept) for row in tried],
        "method": [_method(row) for row in tried],
    }
    for key, header in (limits | errors).items():
        values = [row.get(key) for row in tried]
        if key == "certificate" or any(value is not None for value in values):
            shown, absent = (upper_figure, "none") if key in limits else ("{:.4g}".format, "")
            columns[header] = [absent if value is None else shown(value) for value in values]
    if any(map(is_violated, tried)):
        columns[""] = ["VIOLATED" if is_violated(row) else "" for row in tried]
    lines = [list(line) for line in zip(*columns.values(), strict=True)]
    note = " ".join(certificate_advice(tried, swept))
    return Table(f"certificates{suffix}", "Certificates", list(columns), lines, note, keys=2)


def attempted(rows: Sequence[Json]) -> list[Json]:
    """Returns the rows for which a certificate was asked for, whether or not they got one."""
    return [row for row in rows if row.get("certificate_method") or row.get("certificate")]


def job_label(row: Json, swept: Sequence[str]) -> str:
    """Names a row's model by its swept values and its seed, as in "m=100 seed=0"."""
    keys = (key for key in (*swept, "seed") if key != "certify" and row.get(key) is not None)
    return " ".join(f"{key}={row[key]}" for key in keys)


def _method(row: Json) -> str:
    return row.get("certificate_method") or "compression"


def _is_of_trained(row: Json) -> bool:
    """Whether the certified predictor is the trained model itself."""
    return _method(row) == "fresh" or bool(row.get("look"))


def certificate_advice(rows: Sequence[Json], swept: Sequence[str]) -> Iterator[str]:
    """Yields sentences on what the rows' certificates mean, and which one to quote.

    The `swept` keys label the job that is quoted. It yields nothing if no row has a certificate.
    """
    rows = attempted(rows)
    given = [row for row in rows if row.get("certificate") is not None]
    if (look := max((row.get("look") or 0 for row in given), default=0)) > 1:
        yield (
            f"This is look {look} at the unseen samples, since an earlier winner was scored on "
            f"them, so its certificate takes δ/{look * (look + 1)}. The chance that any of the "
            "looks fails is at most 1.5 δ."
        )
    if any(row.get("certified_disagreement") is not None for row in given):
        yield (
            "A certificate limits the error of its own predictor, and the limit for the trained "
            "model also uses the test inputs (or dataset.unlabelled), but not their labels."
        )
    elif not all(map(_is_of_trained, given)):
        yield "A certificate limits the error of its own predictor, and not the trained model's."
    if not (sound := standing(rows)):
        return
    task = TASKS[rows[0]["task"]]
    if any(map(is_development_data, sound)):
        yield DEVELOPMENT_NOTE
    # Of several δ, the smallest gives the safest statement.
    delta = min(row["delta"] for row in sound)
    count = sum(row["delta"] == delta for row in given)
    alike = [row for row in sound if row["delta"] == delta]
    key = "certificate_joint" if count > 1 or alike[0].get("certificate_joint") else "certificate"
    if not (known := [row for row in alike if row.get(key) is not None]):
        yield (
            f"Each holds with probability {1 - delta:.12g} if it was chosen beforehand, but the "
            "least does not. Rescoring the sweep gives the number to quote."
        )
        return
    useful = [row for row in known if beats_guessing(task, row, row[key])]
    quotable = [row for row in useful if not is_development_data(row)]
    best = min(quotable or useful or known, key=lambda row: row[key])
    if quotable:
        yield _quotation(task, best, best[key], count, job_label(best, swept))
    elif not useful:
        way = "use more samples" if _method(best) in ("holdout", "fresh") else "try certify=holdout"
        yield (
            f"The least certificate is no better than guessing, whose {task.error} is "
            f"{task.guessing(best):.3g}, so it says nothing; {way}."
        )
    # `fresh` is itself a test's limit, and another Eb/N0 has no other test.
    if _method(best) != "fresh" and is_test_limit_smaller(task, best, best[key]):
        clause = limit_by_test(task, [best])
        yield f"{clause[0].upper()}{clause[1:]}."


def _quotation(task: Task, row: Json, limit: float, count: int, job: str) -> str:
    method = _method(row)
    whose = f"the trained {task.noun}" if _is_of_trained(row) else f"the {method} predictor"
    text = (
        f"Quote {upper_figure(limit)}, which limits the true {task.error} of {whose}"
        f"{task.setting(as_certified(row))} with probability {1 - row['delta']:.12g}"
    )
    if count == 1:
        return f"{text}."
    return (
        f"{text} ({job}), and pays for being the least of {count}, as the table's numbers do not."
    )
