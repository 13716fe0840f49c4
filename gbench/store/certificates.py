"""Finds the certificates that a job or a sweep holds, and what speaks against each."""

from dataclasses import dataclass
from pathlib import Path

from gbench.core.files import Json
from gbench.core.shell import command_for
from gbench.core.words import upper_figure
from gbench.decoding.columns import ordered_limits
from gbench.errors import require
from gbench.networks.columns import DEVELOPMENT_NOTE, is_development_data
from gbench.plugins.components import forget_inputs
from gbench.store import violations
from gbench.store.folder import JobFolder
from gbench.store.review import withdrawal
from gbench.store.stored import StoredSweep
from gbench.store.sweep import MANIFEST
from gbench.tasks import TASKS


@dataclass(frozen=True)
class StoredCertificate:
    """A certificate that a job's folder holds."""

    job: JobFolder
    record: Json
    withheld: str = ""  # why its sweep withdraws it

    @property
    def method(self) -> str:
        return str(self.record["settings"]["method"])

    @property
    def statement(self) -> str:
        """What the certificate guarantees, in a few sentences."""
        settings, config = self.record["settings"], self.job.result()["config"]
        columns = self.record["columns"] | ordered_limits(self.record["columns"])
        task, row = TASKS[config["task"]], config.get("channel", {}) | columns
        row |= {key: config[key].get("_name_") for key in ("cnn", "dataset") if key in config}
        where = task.setting(row | {"ebn0_db": row.get("certified_ebn0_db", row.get("ebn0_db"))})
        if (seen := columns.get("certified_train_error")) is not None:
            measured = f"train error is {seen:.6g}"
        else:
            measured = f"error on the unseen samples is {columns['certified_holdout_error']:.6g}"
        text = (
            f"With probability {1 - settings['delta']:.12g}, the certified predictor's true "
            f"{task.error}{where} is at most {upper_figure(columns['certificate'], 5)} "
            f"(its {measured})."
        )
        if (trained := columns.get("certificate_trained")) is not None:
            text += f" The trained model's limit is {upper_figure(trained, 5)}."
        if (fer := columns.get("certificate_fer")) is not None:
            text += f" The limit on its FER is {upper_figure(fer, 5)}."
        if trained is not None or fer is not None:
            text += " Each takes a δ of its own."
        if risks := ", ".join(settings.get("risks", ())):
            text += f" Any limits on {risks} stand in the sweep's results.csv."
        return f"{text} {DEVELOPMENT_NOTE}" if is_development_data(row) else text

    @property
    def objection(self) -> str:
        """Why the certificate should not be quoted, or "" if nothing speaks against it.

        The reason is a test error that contradicts it, a decisive violation of another certificate
        of the job on the same test set, or its sweep's withdrawal of it.
        """
        siblings = self.job.certificates_tested_on(self.record["settings"].get("test"))
        if decisive := violations.first_decisive(siblings):
            return withdrawal(decisive)
        own = next(violations.of_certificate(self.record), None)
        return self.withheld or (f"it is violated: {own}" if own else "")


def stored_certificates(word: str, root: Path) -> list[StoredCertificate]:
    """Returns the certificates of the sweep or the job that `word` names, and refuses if none.

    `word` is a sweep's name under `root`, a job's id or the start of it, or the folder of either.
    """
    forget_inputs()
    folder = next((path for path in (root / word, Path(word)) if (path / MANIFEST).exists()), None)
    if folder is not None:
        found, reasons = certificates_of_sweep(folder)
        require(found, rescore_advice(folder, reasons))
        return found
    require(
        Path(word).is_dir() or any(job.name.startswith(word) for job in root.glob("jobs/*")),
        f"{root} has no sweep or job named {word}. If it is stored elsewhere, give root=.",
    )
    job = JobFolder.find(word, root)
    outcome = job.result()["columns"]["outcome"]
    advice = "Rescore its sweep with certify=true" if outcome == "ok" else f"The run {outcome}"
    require(job.certificates(), f"{word} has no certificate. {advice}.")
    return [StoredCertificate(job, record) for record in job.certificates()]


def certificates_of_sweep(folder: Path) -> tuple[list[StoredCertificate], list[str]]:
    """Returns the certificates of the sweep in `folder`, and a reason for each row that has none.

    A reason is "" if none is known, as when no certificate was asked for. Withdrawn certificates
    are included, with `withheld` set. It refuses a sweep with no trained jobs.
    """
    stored, found, reasons = StoredSweep.open(folder), [], []
    sweep = stored.with_jobs("has bounds alone, and no trained model to certify")
    rows = {(row["job_id"], row["score_id"]): row for row in stored.rows()}
    for spec in sweep.jobs:
        job, row = JobFolder.of(folder.parent, spec), rows.get(spec.key, {})
        record = job.stored_records(spec)[0].get("certificate", {})
        if "evidence" in record:
            found.append(StoredCertificate(job, record, row.get("withheld") or ""))
        elif not row:
            command = command_for("resume", folder)
            reasons.append(f"its jobs are unfinished. This runs them: {command}")
        elif row["outcome"] != "ok":
            reasons.append(f"the run {row['outcome']}. Train again with another train.lr.")
        else:
            reason = record.get("reason") or row.get("withheld")
            reasons.append(f"{reason}." if reason else "")
    return found, reasons


def rescore_advice(folder: Path, reasons: list[str], method: str = "true") -> str:
    """Returns the error message for a sweep that lacks a certificate.

    `reasons` are those that `certificates_of_sweep` gives. If none is empty, it gives the first.
    Otherwise it gives the `gbench rescore` command that adds a certificate by `method`.
    """
    if reasons and all(reasons):
        return f"{folder.name} has no certificate: {reasons[0]}"
    command = command_for("rescore", folder, f"certify={method}")
    return f"{folder.name} has no such certificate. This adds one: {command}"
