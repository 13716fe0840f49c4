"""A stored decoder's curve, and its baselines' on the same frames, kept in the job's folder."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
from torch import nn

from gbench.core import progress
from gbench.core.files import Arrays, Json, digest, write_arrays, write_json
from gbench.decoding.code import Code
from gbench.decoding.curves.counts import point_key, read_counts, scale_and_offset, write_counts
from gbench.decoding.curves.failures import joined
from gbench.decoding.curves.rare import Estimate, rare_point
from gbench.decoding.curves.settings import Curve
from gbench.decoding.curves.simulation import Tally, simulate
from gbench.decoding.decoders.protocol import as_decoder
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.floors.patterns import described, patterns
from gbench.decoding.frames import FrameStream
from gbench.decoding.transfer import transferred
from gbench.decoding.tuning import tuned_min_sum
from gbench.job.evaluators import Score
from gbench.job.files import LIVE_CURVE

_SAVE_EVERY_S = 1.0

# All jobs get the same frames, so a worker simulates a baseline that several share only once.
_known_baselines: dict[str, Tally] = {}


class CurveJob(Protocol):
    """What a curve needs of the job whose decoder it tests."""

    @property
    def folder(self) -> Path: ...
    @property
    def code(self) -> Code: ...
    @property
    def spec(self) -> DecoderSpec: ...
    @property
    def m(self) -> int: ...

    def stream(self, name: str) -> FrameStream:
        """The job's frames of this name."""

    def trained(self) -> nn.Module:
        """The decoder after training."""


class CurveRun:
    """The evaluator of one curve. It runs on the CPU, whose kernels are the fastest."""

    def __init__(self, job: CurveJob, curve: Curve) -> None:
        self.job, self.curve = job, curve
        self.code = curve.code.code if curve.code else job.code
        own = transferred(job.trained(), self.code, curve.T)
        core = as_decoder(own).core()
        self.like = (job.spec if core is None else core.config).like_for_like()
        self.decoders: dict[str, nn.Module] = {"job": own}
        self.decoders |= {name: self._baseline(name) for name in curve.baselines}
        self.rows: dict[tuple[float | None, str], Json] = {}
        self._failures: list[Arrays] = []
        self._patterns: list[Json] = []

    def _baseline(self, name: str) -> nn.Module:
        if name != "tuned_minsum":
            like = {
                k: v for k, v in self.like.items() if name == "minsum" or k in ("T", "schedule")
            }
            return DecoderSpec.named(name, **like).build(self.code)
        # It is tuned where the decoder was trained, or at the same Eb/N0 on the curve's channel.
        training = self.job.stream("train")
        trained_at, points = training.channel.number("ebn0_db"), sorted(self.curve.ebn0_db)
        point = points[len(points) // 2] if trained_at is None else trained_at
        stream = FrameStream(
            self.code, self.curve.channel.changed(ebn0_db=point), training.seed, training.name
        )
        with progress.portion(0, 0):
            return tuned_min_sum(stream, self.job.m, self.like)

    def score(self) -> Score:
        """Simulates each point, from wherever an earlier run stopped."""
        channels = self.curve.channels()
        for index, channel in enumerate(channels):
            name = f"curve/{channel.number('ebn0_db')}"
            with progress.portion(index / len(channels), (index + 1) / len(channels)):
                self._point(FrameStream(self.code, channel, self.curve.seed, name))
        (self.job.folder / LIVE_CURVE).unlink(missing_ok=True)
        file = None
        if self.curve.failures:
            file = f"curves/failures-{digest(self.curve.decisive())}.safetensors"
            write_arrays(self.job.folder / file, joined(self._failures))
        rows = list(self.rows.values())
        return Score(details={"rows": rows, "patterns": self._patterns, "failures": file})

    def _point(self, stream: FrameStream) -> None:
        curve, ebn0_db = self.curve, stream.channel.number("ebn0_db")
        keys = {
            role: point_key(each, self.job.spec, stream, curve)
            for role, each in self.decoders.items()
        }
        plain_share = 0.2 if curve.estimator == "rare" else 1.0
        with progress.portion(0, plain_share):
            tallies = self._simulate(stream, keys)
        with progress.portion(plain_share, 1):
            estimates = self._estimate(stream, keys, tallies) if curve.estimator == "rare" else {}
        if not curve.failures:
            return
        if "job" in estimates:
            frames, shares = estimates["job"].failures()
        else:
            frames = stream.pick(tallies["job"].failed or [])
            shares = np.ones(len(frames)) / max(1, len(frames))
        found = described(self.decoders["job"], self.code, frames, curve.early_stop)
        found |= {"share": shares, "ebn0_db": np.full(len(frames), ebn0_db)}
        self._failures.append(found)
        point = {"ebn0_db": ebn0_db, "estimator": self.rows[ebn0_db, "job"]["estimator"]}
        self._patterns += [point | row for row in patterns(self.code, found)]

    def _estimate(
        self, stream: FrameStream, keys: dict[str, str], tallies: dict[str, Tally]
    ) -> dict[str, Estimate]:
        """For each decoder with too few errors. The job's is last, so that it tries all kinds."""
        curve, found = self.curve, dict[str, Estimate]()
        roles = [role for role in keys if tallies[role].frame_errors < curve.frame_errors]
        for done, role in enumerate(reversed(roles)):
            decoder, earlier = self.decoders[role], list(found.values())
            with progress.portion(done / len(roles), (done + 1) / len(roles)):
                point = rare_point(decoder, stream, curve, keys[role], earlier, self.job.folder)
            row = self.rows[stream.channel.number("ebn0_db"), role]
            row |= point.rates(tallies[role], curve.frame_errors)
            found[role] = point
            self._show()
        return found

    def _show(self) -> None:
        write_json(self.job.folder / LIVE_CURVE, {"rows": list(self.rows.values())})

    def _simulate(self, stream: FrameStream, keys: dict[str, str]) -> dict[str, Tally]:
        curve, job = self.curve, self.job
        stored = {role: read_counts(job.folder, key) for role, key in keys.items()}
        tallies = {
            role: max(stored[role], _known_baselines.get(key, Tally()), key=lambda t: t.frames)
            for role, key in keys.items()
        }
        if curve.failures and tallies["job"].failed is None:
            tallies["job"] = Tally()
        saved_at, errors, frames = time.monotonic(), curve.frame_errors, curve.max_frames
        chunks = simulate(self.decoders, stream, errors, frames, curve.early_stop, dict(tallies))
        try:
            for tallies in chunks:
                if time.monotonic() - saved_at > _SAVE_EVERY_S:
                    self._save(stream, keys, tallies, stored)
                    self._show()
                    saved_at = time.monotonic()
                done = (max(t.frame_errors / errors, t.frames / frames) for t in tallies.values())
                progress.advance(min(done))
        finally:
            self._save(stream, keys, tallies, stored)
        _known_baselines.update({keys[role]: tallies[role] for role in curve.baselines})
        return tallies

    def _save(
        self,
        stream: FrameStream,
        keys: dict[str, str],
        tallies: Mapping[str, Tally],
        stored: dict[str, Tally],
    ) -> None:
        for role, tally in tallies.items():
            if tally != stored[role]:
                write_counts(self.job.folder, keys[role], tally)
                stored[role] = tally
            if tally.frames:
                self.rows[stream.channel.number("ebn0_db"), role] = self._row(role, stream, tally)

    def _row(self, role: str, stream: FrameStream, tally: Tally) -> Json:
        code, channel, numbers = self.code, stream.channel, scale_and_offset(self.decoders[role])
        # Jobs that agree in these share min-sum's and BP's curves.
        setting = [
            code.digest,
            code.information_only,
            self.like,
            self.curve.channel.changed(ebn0_db=0).identity(),
        ]
        return {
            "code": code.name,
            "n": code.n,
            "d_v": code.d_v,
            "T": self.like["T"],
            "role": role,
            "decoder": self.job.spec.name if role == "job" else role,
            "channel": channel.name,
            "ebn0_db": channel.number("ebn0_db"),
            "early_stop": self.curve.early_stop,
            "baselines": digest(setting),
            **tally.rates(len(code.counted)),
            "k": code.k,
            "n_sent": len(code.sent),
            "schedule": self.like.get("schedule"),
            "bits": None if role == "bp" else self.like.get("bits"),
            "scale": numbers.get("scale"),
            "offset": numbers.get("offset"),
            "groups": tally.groups,
        }
