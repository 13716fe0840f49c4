"""Writes each decoder of a sweep to runs/<name>/export/<job_id>/, for use without gbench.

You get H, the weights at each edge, and a short table with a row for each shared parameter. A
fixed-point decoder comes as integers, with test vectors. certified=true exports the decoder that
each row's certificate describes, and certified=holdout those of one method.

Example: gbench export nnms-T"""

import collections
from pathlib import Path

from gbench.certificates.catalogue import method_named
from gbench.cli.output import say
from gbench.decoding.export import export_decoder
from gbench.decoding.frames import FrameStream
from gbench.errors import require
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.decoders import trained_decoders
from gbench.store.certificates import StoredCertificate, certificates_of_sweep, rescore_advice
from gbench.store.folder import JobFolder
from gbench.store.models import certificate_name, stored_model

_OF_ONE_ROW = ("certify=", "holdout=", "delta=")


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, names=True)
    arguments.only("root", "certified")
    certified = (arguments.text("certified") or "false").lower()  # true, false or a method's name
    folder, decoders = trained_decoders(arguments, "export NAME", say)
    jobs = {spec.job_id: JobFolder.of(folder.parent, spec) for spec, _ in decoders}
    chosen = {} if certified == "false" else _certificates(folder, jobs, certified)
    for spec, config in decoders:
        job, target = jobs[spec.job_id], folder / "export" / spec.job_id
        stream = FrameStream(config.job_code(job.path), config.channel, config.seed, "export")
        label = " ".join(x for x in spec.label.split(" ") if not x.startswith(_OF_ONE_ROW))
        if certified == "false":
            export_decoder(stored_model(job), stream, target)
            say(f"{label}: {target}")
        own = chosen.get(spec.job_id, {})
        for name, each in own.items():
            suffix = name if len(own) > 1 else "certified" if certified == "true" else certified
            place = target.with_name(f"{spec.job_id}-{suffix}")
            export_decoder(stored_model(job, each.record), stream, place)
            (place / "certificate.txt").write_text(f"By {name}. {each.statement}\n", "utf-8")
            say(f"{label}, certified by {name}: {place}")
    return 0


def _certificates(
    folder: Path, jobs: dict[str, JobFolder], certified: str
) -> dict[str, dict[str, StoredCertificate]]:
    """Returns the certificates to export, by job id and then by name.

    They are those of the sweep's rows if `certified` is "true", or else all with that method or
    name. Any with an objection is left out, with a printed line. It refuses if none remains.
    """
    shown, reasons = certificates_of_sweep(folder)
    method = "true"
    if certified != "true":
        method = method_named(certified.partition("-")[0]).name
        withheld = {each.job.path.name: each.withheld for each in shown}
        stored = ((job, record) for job in jobs.values() for record in job.certificates())
        every = (
            StoredCertificate(job, record, withheld.get(job.path.name, ""))
            for job, record in stored
        )
        shown = [x for x in every if certified in (x.method, certificate_name(x.record))]
    require(shown, rescore_advice(folder, reasons, method))
    chosen: dict[str, dict[str, StoredCertificate]] = collections.defaultdict(dict)
    for each in shown:
        if objection := each.objection:
            say(f"{each.job.path.name} is left out: {objection}.")
        else:
            chosen[each.job.path.name][certificate_name(each.record)] = each
    require(chosen, f"No certificate of {folder.name} stands, so nothing is exported.")
    return chosen
