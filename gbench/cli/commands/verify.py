"""Computes each certificate again from its stored evidence and the training data.

NAME is a sweep's name, for all its jobs. For one job, give its id, the start of its id, or its
folder. If the data has moved, give dataset.path=. A job that holds Python which you have not run
needs --config-dir DIR with the same code, or trust=true. The exit status is 1 if a certificate
does not come out as stored, or if a stored test error contradicts it.

NAME may also be a certificate.json of `gbench certify`, which needs no model and no data.

Example: gbench verify digits"""

import math
from pathlib import Path

from gbench.certificates.catalogue import method_named
from gbench.certificates.certifier import TRAINED
from gbench.cli.commands.certify import show
from gbench.cli.output import say
from gbench.core.files import Json, read_json
from gbench.errors import DamagedFileError
from gbench.job.config import ASSERTIONS, JobConfig, Placement
from gbench.job.files import WEIGHTS
from gbench.networks.predictions.certificate import Certificate as OfPredictions
from gbench.plugins import trust
from gbench.plugins.dependencies import check_unchanged
from gbench.runner.planning.arguments import Arguments
from gbench.store import upgrade
from gbench.store.certificates import StoredCertificate, stored_certificates
from gbench.store.folder import RESULT, SCORES, JobFolder
from gbench.store.sweep import CERTIFICATE, MANIFEST
from gbench.tasks import job_of


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, names=True)
    arguments.only("root", "dataset.path")
    word, status = arguments.one_word("verify NAME"), 0
    if path := _certificate_file(word, arguments.root):
        return _verify_file(path)
    for each in stored_certificates(word, arguments.root):
        if fault := verify(each, arguments.text("dataset.path")):
            say(f"{each.job.path.name}: FAILED by {each.method}. {fault}")
            status = 1
        else:
            say(f"{each.job.path.name}: verified by {each.method}. {each.statement}")
    return status


def _certificate_file(word: str, root: Path) -> Path | None:
    """Returns the file of `gbench certify` that a path or a name under `root` means, or None."""
    folders = [place for place in (root / word, Path(word)) if not (place / MANIFEST).exists()]
    files = [Path(word)] if word.lower().endswith(".json") else [x / CERTIFICATE for x in folders]
    return next(filter(Path.is_file, files), None)


def _verify_file(path: Path) -> int:
    found = OfPredictions.read(path)
    if fault := found.fault():
        say(f"{path}: FAILED. {fault}")
        return 1
    say(f"{path}: verified. Every limit follows from its counts.")
    show(found)
    return 0


def verify(certificate: StoredCertificate, data_path: str | None = None) -> str | None:
    """Computes a certificate again, and returns what is wrong with it, or None if nothing is.

    It also counts as wrong if the training data has changed or a test error contradicts it.
    `data_path` replaces the job's `dataset.path`, for data that has moved.
    """
    folder, record = certificate.job, certificate.record
    config = _as_certified(folder, record["settings"], data_path)
    check_unchanged(config.reads or {}, f"job {folder.path.name}")
    content, stored = config.content(folder.path), read_json(folder.path / RESULT)["content"]
    if any(content[part] != stored[part] for part in stored if part != "test"):
        notes = config.notes(folder.path)
        return " ".join(["The training data is not what the job was trained on.", *notes])
    method = method_named(certificate.method)
    if doubt := config.doubts(folder.path).against(method, config.kind):
        return f"It has no ground: {doubt}."
    job = job_of(config, Placement(folder.path))
    certifier, evidence = job.certifier(method, record["settings"]["own"])
    covers_trained = record["columns"].get("certified_disagreement") is not None
    if covers_trained and (lack := _lacking_for_trained(certificate, content)):
        say(f"{folder.path.name}: {lack}, so {TRAINED} is not checked.")
        covers_trained = False
    try:
        if not folder.supports(record):
            return f"{evidence} is not the file from which the certificate was computed."
        certifier.check_evidence(evidence)
        found = certifier.conclude(evidence, with_test_inputs=covers_trained)
    except DamagedFileError as error:
        return str(error)
    limits = {name: vars(limit) for name, limit in found.limits.items()}
    columns = found.at(record["settings"]["delta"])
    for name, value in upgrade.certified_columns(record, columns, limits).items():
        expected = record["columns"].get(name, value)
        if not math.isclose(value, expected, rel_tol=1e-9):
            return f"{name} is {value}, not {expected}."
    checked = StoredCertificate(
        folder, record | {"details": {"limits": limits}}, certificate.withheld
    )
    objection = checked.objection
    return f"Do not quote it: {objection}." if objection else None


def _lacking_for_trained(certificate: StoredCertificate, content: Json) -> str:
    """Says why the limit on the trained model cannot be checked, or returns "" if it can."""
    if (unlabelled := certificate.record["settings"].get("unlabelled")) and not Path(
        unlabelled[0]
    ).exists():
        return f"{unlabelled[0]} is missing"
    if content.get("test") != certificate.record["settings"].get("test"):
        return "the test set has changed"
    return "" if (certificate.job.path / WEIGHTS).exists() else "the trained weights are missing"


def _as_certified(folder: JobFolder, settings: Json, data_path: str | None) -> JobConfig:
    """Returns the job's config for the CPU, with the certificate's own risks and assertions.

    A data set gets the certificate's file of unlabelled inputs, and `data_path` if that is given.
    """
    config, parts = folder.config(), {}
    for part in config.components:
        changes: Json = {
            key: key in settings for key in ASSERTIONS if key in type(part).model_fields
        }
        if part.config_group == "dataset":
            changes["unlabelled"] = settings.get("unlabelled", [None])[0]
            changes |= {"path": data_path} if data_path else {}
        parts[part.config_group] = part.changed(**changes) if changes else part
    own = list(map(upgrade.function, settings.get("own_risks", [])))
    risks = {"risks": settings.get("risks", []), "own_risks": own}
    with trust.stored(folder.path / SCORES):
        config = config.changed(**risks)
    return config.changed(device="cpu", **parts)
