"""Rebuilds the model that a job's folder holds, or the predictor of one of its certificates."""

from pathlib import Path
from typing import TYPE_CHECKING

from gbench.certificates.catalogue import method_named
from gbench.core.files import Json
from gbench.errors import require
from gbench.job.config import Placement
from gbench.job.files import check_evidence
from gbench.plugins.dependencies import check_unchanged
from gbench.store.folder import JobFolder
from gbench.tasks import job_of

if TYPE_CHECKING:
    from torch import nn


def stored_model(folder: JobFolder, certificate: Json | None = None) -> "nn.Module":
    """Returns a job's trained model, rebuilt from its `folder`, on the CPU and in eval mode.

    Given a `certificate`'s record, it returns the predictor that the certificate is about. It
    refuses untrusted code, damaged evidence, and changes to files that a user's model reads.
    """
    job = job_of(folder.config().changed(device="cpu", backend="auto"), Placement(folder.path))
    check_unchanged(job.spec.origin.reads or {}, f"the model of job {folder.path.name}")
    if certificate is None:
        return job.usable().eval()
    settings = certificate["settings"]
    certifier, evidence = job.certifier(method_named(settings["method"]), settings["own"])
    check_evidence(evidence)
    return certifier.predictor(evidence).eval()


def certificate_name(record: Json) -> str:
    """Names a certificate by its method, with the share that was held out if there is one."""
    return Path(record["evidence"][0]).stem.replace("description", "compression")


def chosen_certificate(folder: JobFolder, certified: bool | str) -> Json:
    """Returns the record of the job's certificate that `certified` names, or for True the only one.

    `certified` is a method or a `certificate_name`. It refuses if none matches, or if several do.
    """
    by_name = {certificate_name(record): record for record in folder.certificates()}
    chosen = [
        x for name, x in by_name.items() if certified in (True, name, x["settings"]["method"])
    ]
    require(
        chosen,
        f"Job {folder.path.name} has no such certificate. Run or rescore its sweep with "
        f"certify={'true' if certified is True else certified}.",
    )
    require(len(chosen) == 1, f"Say which with certified=: {', '.join(map(repr, by_name))}.")
    return chosen[0]
