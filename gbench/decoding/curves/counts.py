"""The files in a job's folder that keep each point's counts, so that a curve can go on."""

import dataclasses
from pathlib import Path

from torch import nn

from gbench.core.files import Json, digest, read_json, write_json
from gbench.decoding.curves.older import upgraded_counts
from gbench.decoding.curves.settings import Curve
from gbench.decoding.curves.simulation import Tally
from gbench.decoding.decoders.protocol import as_decoder, bare_core
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import FrameStream
from gbench.errors import DamagedFileError
from gbench.plugins.names import in_ids

# A key names a stored file, so its layout is frozen. These settings have fixed places in it, or
# are decided by the job's folder. Any others follow at its end.
_PLACED = {"_target_", "T", "w", "share", "scale", "offset", "ebn0_db", "llr_max"}


def scale_and_offset(decoder: nn.Module) -> dict[str, float]:
    """Returns a min-sum decoder's "scale" and "offset", where they are fixed or tuned numbers.

    One that training learns is left out. Any other kind of decoder gives an empty dict.
    """
    core = as_decoder(decoder).core()
    if core is None:
        return {}
    if core.config.is_tuned:
        return {name: weight.item() for name, weight in core.weights.items()}
    return core.config.constants()


def osd_key(before: str | None, role: str, order: int, stream: FrameStream, curve: Curve) -> str:
    """Returns the digest that names the file of counts for ordered statistics decoding at a point.

    `before` is the `point_key` of the decoder that runs first, or None if OSD runs alone. `role` is
    "job" or a baseline's name, and `stream` gives the point's code, channel and seed.
    """
    code, sent = stream.code, stream.code.digest_in_symbols(stream.channel.symbol_bits())
    place = [sent, code.information_only, stream.channel.identity(), stream.seed]
    return digest([before, role, order, place, curve.frame_errors, curve.max_frames])


def point_key(decoder: nn.Module, option: DecoderSpec, stream: FrameStream, curve: Curve) -> str:
    """Returns the digest that names the file of one decoder's counts at one point of a curve.

    It covers the decoder's settings, the stream's code, channel and seed, and the curve's rules for
    stopping. Trained weights are left out, since the file lies in the job's folder. `option` is the
    job's decoder option, which identifies a module that has no core or wraps one.
    """
    core, numbers = as_decoder(decoder).core(), scale_and_offset(decoder)
    spec = option if core is None else core.config
    code, channel, outline = stream.code, stream.channel, spec.outline(stream.code)
    of_decoder, of_channel = _unplaced(spec.identity()), _unplaced(channel.identity())
    if code.information_only:
        of_decoder["errors"] = "information"
    # A user's module around a baseline's core must not share that baseline's counts.
    if core is not None and bare_core(decoder) is None and not spec.is_altered:
        of_decoder["within"] = option.identity()
    # Min-sum and BP on light checks must not share counts with those baselines, which run on H.
    if core is not None and option.replaces_h and not option.outline(code).trained:
        of_decoder["graph"] = core.code.digest
    if channel.name not in ("awgn", "rayleigh"):
        of_channel["target"] = in_ids(channel.origin.target)
    parts = [
        [outline.family, outline.T, numbers.get("scale", 1.0), numbers.get("offset", 0.0)],
        code.digest_in_symbols(channel.symbol_bits()),
        [channel.name, channel.number("ebn0_db"), channel.llr_max],
        stream.seed,
        (curve.frame_errors, curve.max_frames, curve.early_stop),
    ]
    return digest([*parts, of_decoder, of_channel] if of_decoder or of_channel else parts)


def _unplaced(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if key not in _PLACED}


def read_counts(job_folder: Path, key: str) -> Tally:
    """Returns the counts in the job's curves/KEY.json, or an empty tally if missing or damaged."""
    try:
        return Tally(**upgraded_counts(read_json(job_folder / "curves" / f"{key}.json")))
    except (FileNotFoundError, DamagedFileError):
        return Tally()


def write_counts(job_folder: Path, key: str, tally: Tally) -> None:
    """Writes the tally to curves/KEY.json in the job's folder, in place of any that is there."""
    write_json(job_folder / "curves" / f"{key}.json", dataclasses.asdict(tally))
