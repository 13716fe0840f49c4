"""The decoders of one curve: the job's and its baselines, and the columns that describe each."""

from dataclasses import dataclass

from torch import nn

from gbench.core import progress
from gbench.core.files import Json
from gbench.decoding.code import Code
from gbench.decoding.curves.counts import scale_and_offset
from gbench.decoding.curves.formulas import FORMULAS
from gbench.decoding.curves.settings import Curve
from gbench.decoding.decoders.protocol import as_decoder
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import FrameStream
from gbench.decoding.job import DecoderJob
from gbench.decoding.osd.settings import OsdSpec
from gbench.decoding.transfer import transferred
from gbench.decoding.tuning import tuned_min_sum

_DESCRIBED = ("T", "schedule", "bits", "step")


@dataclass(frozen=True)
class Entrant:
    """A decoder to simulate for a curve, with the `columns` that describe it in its rows."""

    inner: nn.Module
    post: OsdSpec | None
    decoder: nn.Module  # `inner`, followed by `post`
    columns: Json


def entrants(job: DecoderJob, code: Code, curve: Curve) -> dict[str, Entrant]:
    """Builds the curve's decoders for `code`, under the key "job" or a baseline's name.

    The baselines have the job's T, schedule and bits, as far as they can, and `tuned_minsum` is
    tuned here. Baselines that are formulas are left out.
    """

    def entrant(inner: nn.Module, name: str, own: Json, post: OsdSpec | None = None) -> Entrant:
        columns = {"decoder": name, **{key: own.get(key) for key in _DESCRIBED}}
        columns |= scale_and_offset(inner) | ({"osd_order": post.order} if post else {})
        return Entrant(inner, post, post.after(inner, code) if post else inner, columns)

    decoder = transferred(job.before_post(), code, curve.T)
    core = as_decoder(decoder).core()
    spec = job.spec if core is None else core.config
    like = spec.like_for_like()
    outline = vars(spec.outline(code)) | {"step": like.get("step")}
    found = {"job": entrant(decoder, job.spec.name, outline, curve.post)}
    for name in (name for name in curve.baselines if name not in FORMULAS):
        if name in ("osd", "ml_lower"):
            found[name] = entrant(nn.Identity(), name, {}, OsdSpec(order=curve.osd_order))
            continue
        own = {k: v for k, v in like.items() if name != "bp" or k in ("T", "schedule")}
        if name == "tuned_minsum":
            module = _tuned(job, code, curve, own)
        else:
            # Untuned decoders do badly on many checks, which would flatter the job's.
            given = job.config.code.code if spec.replaces_h else code
            module = DecoderSpec.named(name, **own).build(given)
        found[name] = entrant(module, name, {"schedule": "flooding"} | own)
    return found


def _tuned(job: DecoderJob, code: Code, curve: Curve, like: Json) -> nn.Module:
    """Tunes min-sum at the job's training point, or else at the curve's middle point."""
    training, points = job.stream("train"), sorted(curve.points)
    point = training.channel.columns(job.code.rate).get(curve.axis)
    # An erasure's p says nothing about a flip's.
    if point is None or (curve.p and training.channel.name != curve.channel.name):
        point = points[len(points) // 2]
    with progress.portion(0, 0):
        stream = FrameStream(code, curve.at(point), training.seed, training.name)
        return tuned_min_sum(stream, job.m, like)
