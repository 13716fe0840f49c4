"""A stored decoder's curve, and its baselines' on the same frames, kept in the job's folder."""

import functools
import time
import timeit

import numpy as np

from gbench.core import progress
from gbench.core.files import Arrays, Json, digest, write_arrays, write_json
from gbench.decoding.curves.counts import osd_key, point_key, read_counts, write_counts
from gbench.decoding.curves.entrants import entrants
from gbench.decoding.curves.failures import joined
from gbench.decoding.curves.formulas import FORMULAS, formula_at
from gbench.decoding.curves.rare import RarePoint, rare_point
from gbench.decoding.curves.settings import RATES, Curve
from gbench.decoding.curves.simulation import Judge, Tally, simulate
from gbench.decoding.floors.patterns import described, patterns
from gbench.decoding.frames import FrameStream
from gbench.decoding.iterations import mean_iterations
from gbench.decoding.job import DecoderJob
from gbench.decoding.measure import outputs_on
from gbench.decoding.osd.counts import OsdJudge, share_run
from gbench.job.evaluators import Score
from gbench.job.files import LIVE_CURVE

_SAVE_EVERY_S = 1.0
_MOST_WATCHED = 100_000  # frames, of which a row says how many went to OSD
_COUNTED_FRAMES = 4096  # on which iterations are counted, and decoders timed
_PLAIN_SHARE = 0.2  # of the time of a point with a rare-event estimate
_NO_BER = dict.fromkeys(("bit_errors", "ber", "ber_lo", "ber_hi"))
# The columns of a row in their order. Those that do not apply to it stay empty.
_COLUMNS = (
    *("code", "n", "d_v", "T", "role", "decoder", "channel", "ebn0_db", "early_stop", "baselines"),
    *("frames", "frame_errors", "bit_errors", *RATES, "k", "n_sent", "schedule", "bits", "scale"),
    *("offset", "estimator"),
)

# All jobs get the same frames, so a worker simulates a baseline that several share only once.
_known_baselines: dict[str, Tally] = {}
_known_estimates: dict[str, RarePoint] = {}


class CurveRun:
    """Simulates the error-rate curve of one job's decoder and its baselines, on the same frames.

    Counts are kept in the job's folder, so a run can go on. It runs on the CPU, whose kernels are
    the fastest.
    """

    def __init__(self, job: DecoderJob, curve: Curve) -> None:
        self.job, self.curve = job, curve
        self.code = curve.code.code if curve.code else job.code
        self.entrants = entrants(job, self.code, curve)
        self.rows: dict[tuple[str, str], Json] = {}  # by the stream's name, and the role
        self._failures: list[Arrays] = []
        self._patterns: list[Json] = []
        self._speeds: dict[str, int] = {}  # in frames a second, by the role

    def score(self) -> Score:
        """Simulates each point, from wherever an earlier run stopped, and returns the results.

        The score's details are "rows", one for each point and decoder; "speeds", in frames a second
        if the curve is timed; and, if it keeps failed frames, their "patterns" and in "failures"
        the name of the file that it writes them to in the job's folder.
        """
        curve, count = self.curve, len(self.curve.points)
        for index, point in enumerate(curve.points):
            with progress.portion(index / count, (index + 1) / count):
                self._point(FrameStream(self.code, curve.at(point), curve.seed, f"curve/{point}"))
        (self.job.folder / LIVE_CURVE).unlink(missing_ok=True)
        file = None
        if curve.failures:
            file = f"curves/failures-{digest(curve.decisive())}.safetensors"
            write_arrays(self.job.folder / file, joined(self._failures))
        rows = list(self.rows.values())
        details = {"rows": rows, "patterns": self._patterns, "failures": file}
        return Score(details=details | {"speeds": self._speeds})

    def _point(self, stream: FrameStream) -> None:
        curve, keys = self.curve, {role: self._key(role, stream) for role in self.entrants}
        share = _PLAIN_SHARE if curve.estimator == "rare" else 1.0
        with progress.portion(0, share):
            tallies = self._simulate(stream, keys)
            if curve.post:
                own, frames = self.entrants["job"].inner, min(tallies["job"].frames, _MOST_WATCHED)
                found = share_run(own, stream, frames, curve.early_stop)
                self.rows[stream.name, "job"]["post_share"] = found
            self._watch(stream, tallies["job"].frames)
        with progress.portion(share, 1):
            estimates = self._estimate(stream, keys, tallies) if curve.estimator == "rare" else {}
        if curve.failures:
            self._keep_failures(stream, tallies["job"], estimates.get("job"))
        for role in (role for role in curve.baselines if role in FORMULAS):
            row = self._row(role, stream, {"decoder": role, "estimator": "formula"})
            row |= formula_at(row, row[curve.axis])

    def _watch(self, stream: FrameStream, frames: int) -> None:
        """Adds "mean_iterations" to this point's rows if decoders stop early, and times if asked.

        Each decoder's speed replaces that of any earlier point.
        """
        curve = self.curve
        llr = stream.take(_COUNTED_FRAMES if curve.early_stop or curve.timed else 0).llr
        few = llr[:frames]  # counting should not cost more than the point itself
        for role, entrant in self.entrants.items():
            if curve.early_stop and (mean := mean_iterations(entrant.inner, few)) is not None:
                self.rows[stream.name, role]["mean_iterations"] = mean
            if curve.timed:
                run = functools.partial(
                    outputs_on, entrant.decoder, self.code, llr, curve.early_stop
                )
                self._speeds[role] = round(len(llr) / min(timeit.repeat(run, number=1, repeat=3)))

    def _key(self, role: str, stream: FrameStream) -> str:
        entrant, spec, curve = self.entrants[role], self.job.spec, self.curve
        if entrant.post is None:
            return point_key(entrant.inner, spec, stream, curve)
        # The OSD baselines have no decoder before them.
        inner = point_key(entrant.inner, spec, stream, curve) if role == "job" else None
        return osd_key(inner, role, entrant.post.order, stream, curve)

    def _simulate(self, stream: FrameStream, keys: dict[str, str]) -> dict[str, Tally]:
        curve, folder = self.curve, self.job.folder
        stored = {role: read_counts(folder, key) for role, key in keys.items()}
        tallies = {
            role: max(stored[role], _known_baselines.get(key, Tally()), key=lambda t: t.frames)
            for role, key in keys.items()
        }
        if curve.failures and tallies["job"].failed is None:
            tallies["job"] = Tally()

        def save() -> None:
            for role, tally in tallies.items():
                if tally != stored[role]:
                    write_counts(folder, keys[role], tally)
                    stored[role] = tally
                if tally.frames:
                    rates = tally.rates(len(self.code.counted)) | {"groups": tally.groups}
                    rates |= _NO_BER if role == "ml_lower" else {}
                    self._row(role, stream, self.entrants[role].columns | rates)

        decoders = {role: entrant.decoder for role, entrant in self.entrants.items()}
        judges: dict[str, Judge] = {}
        if "ml_lower" in decoders:
            judge = OsdJudge(decoders["ml_lower"], self.code, stream.channel.llr_max)
            judges = {"osd": judge.errors, "ml_lower": judge.ml_errors}
        saved_at, errors, frames = time.monotonic(), curve.frame_errors, curve.max_frames
        try:
            for latest in simulate(
                decoders, stream, errors, frames, curve.early_stop, tallies, judges
            ):
                tallies.update(latest)
                if time.monotonic() - saved_at > _SAVE_EVERY_S:
                    save()
                    self._show()
                    saved_at = time.monotonic()
                done = (max(t.frame_errors / errors, t.frames / frames) for t in tallies.values())
                progress.advance(min(done))
        finally:
            save()
        _known_baselines.update({keys[role]: tallies[role] for role in keys if role != "job"})
        return tallies

    def _estimate(
        self, stream: FrameStream, keys: dict[str, str], tallies: dict[str, Tally]
    ) -> dict[str, RarePoint]:
        """Returns, by role, a rare-event estimate for each decoder that has too few errors.

        It also puts each estimate in the decoder's row, and skips `ml_lower`. The job's decoder
        goes last, so that its search tries the others' kinds of failure too.
        """
        curve, folder, found = self.curve, self.job.folder, dict[str, RarePoint]()
        short = (role for role in keys if tallies[role].frame_errors < curve.frame_errors)
        roles = [role for role in short if role != "ml_lower"]
        for done, role in enumerate(reversed(roles)):
            decoder, earlier = self.entrants[role].decoder, list(found.values())
            with progress.portion(done / len(roles), (done + 1) / len(roles)):
                known = {} if role == "job" else _known_estimates
                point = rare_point(decoder, stream, curve, keys[role], earlier, folder, known)
            self.rows[stream.name, role] |= point.rates(tallies[role])
            found[role] = point
            self._show()
        return found

    def _keep_failures(self, stream: FrameStream, tally: Tally, estimate: RarePoint | None) -> None:
        row, axis = self.rows[stream.name, "job"], self.curve.axis
        point = {key: row[key] for key in (axis, "axis") if key in row}
        point["estimator"] = "monte_carlo"
        if estimate and not row.get("withheld"):
            (frames, shares), point["estimator"] = estimate.failures(), "rare"
        else:
            frames = stream.pick(tally.failed or [])
            shares = np.ones(len(frames)) / max(1, len(frames))
        found = described(self.entrants["job"].decoder, self.code, frames, self.curve.early_stop)
        found |= {"share": shares, axis: np.full(len(frames), row[axis])}
        self._failures.append(found)
        self._patterns += [point | pattern for pattern in patterns(self.code, found)]

    def _show(self) -> None:
        write_json(self.job.folder / LIVE_CURVE, {"rows": list(self.rows.values())})

    def _row(self, role: str, stream: FrameStream, own: Json) -> Json:
        """Stores and returns the row of `role` at the stream's point, in place of any earlier one.

        It has the `own` columns, and those that describe the code and the channel.
        """
        code, curve = self.code, self.curve
        row = self.rows[stream.name, role] = dict.fromkeys(_COLUMNS) | own
        row |= {
            "code": code.name,
            "n": code.n,
            "d_v": code.d_v,
            "role": role,
            **{key: x for key, x in stream.channel.columns(code.rate).items() if x is not None},
            **({"axis": curve.axis} if curve.esn0_db else {}),
            "early_stop": curve.early_stop,
            "baselines": curve.setting(code),
            "k": code.k,
            "n_sent": len(code.sent),
            "errors": "information" if code.information_only else "all",
            "llr_max": stream.channel.llr_max,
        }
        return row
