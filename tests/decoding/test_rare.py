"""The rare-event estimate, against closed forms and plain simulation."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from support import channel_of, code_of, decoder_of, gbench, job_folders, write
from torch import nn

from gbench.core import progress
from gbench.decoding.code import Code
from gbench.decoding.curves.rare import RarePoint, rare_point
from gbench.decoding.curves.settings import Curve
from gbench.decoding.curves.simulation import Tally, simulate
from gbench.decoding.floors import estimate
from gbench.decoding.floors.estimate import Run
from gbench.decoding.floors.graph import growing_sets, rotations
from gbench.decoding.floors.trials import Trials
from gbench.decoding.floors.walk import Walk
from gbench.decoding.frames import FrameStream
from gbench.errors import StopRequested
from gbench.job.config import Placement
from gbench.report.analysis.gains import gains
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.curves import plan_curves
from gbench.store.table import read_csv
from gbench.tasks import job_of

Q = stats.norm.sf
PLAIN = "m=64 test.frames=64 seeds=1 threads=1 report=false name=x"
RARE = "estimator=rare max_frames=1000 frame_errors=20 threads=1"


def repetition(n):
    return Code.from_matrix(np.eye(n - 1, n) + np.eye(n - 1, n, 1))


def stream_of(code, ebn0_db):
    return FrameStream(code, channel_of("awgn", ebn0_db, llr_max=1e4), 0, "test")


def rates_of(decoder, stream, frame_errors=30):
    curve = Curve(channel=stream.channel, frame_errors=frame_errors)
    point = rare_point(decoder, stream, curve, "key", [], Path(), {})
    return point.rates(Tally(frames=1))


def assert_covers(rates, rate, truth):
    low, high = rates[f"{rate}_lo"], rates[f"{rate}_hi"]
    assert low <= truth <= high <= 3 * low


def test_a_repetition_code_has_the_closed_form_beyond_the_end_of_plain_noise():
    write("h.txt", "1 1 0\n0 1 1\n")
    gbench(f"{PLAIN} decoder=minsum code=file code.path=h.txt channel.llr_max=1e4")
    out = gbench(f"curve x channel.ebn0_db=0,13.2,14 baselines=none {RARE}").out
    plain, *rare = read_csv(Path("runs/x/curve.csv"))
    assert (plain["estimator"], plain["frame_errors"]) == ("monte_carlo", 20)
    assert [row["estimator"] for row in rare] == ["rare"] * 2 and "never a guarantee" in out
    for row in rare:
        truth = Q(math.sqrt(2 * 10 ** (row["ebn0_db"] / 10)))
        assert truth < 1e-10 and row["fer"] == pytest.approx(truth, rel=0.1)
        assert_covers(row, "ber", truth)


def test_hard_decisions_fail_at_any_one_bit_seven_deviations_out():
    stream = stream_of(code_of("hamming", 15), 15.3)
    p = Q(1 / Trials(nn.Identity(), stream).sigma)
    rates = rates_of(nn.Identity(), stream)
    assert p < Q(7)
    assert_covers(rates, "fer", 15 * p)
    assert_covers(rates, "ber", p)


class Biased(nn.Module):
    """It leans towards 0, so the all-zero codeword would show almost none of its errors."""

    def forward(self, llr):
        return llr.sum(dim=1, keepdim=True).expand_as(llr) + 20


def test_a_decoder_that_is_not_symmetric_is_tried_on_every_codeword():
    mean = 4 * 10**1.4  # of the summed LLR, whose variance is twice that
    truth = (Q((mean - 20) / math.sqrt(2 * mean)) + Q((mean + 20) / math.sqrt(2 * mean))) / 2
    assert_covers(rates_of(Biased(), stream_of(repetition(3), 14)), "fer", truth)


class Overflowing(nn.Module):
    """Its sum wraps round, so it fails on noise that pushes the bits the right way."""

    def __init__(self, limit):
        super().__init__()
        self.limit = limit

    def forward(self, llr):
        total = llr.sum(dim=1, keepdim=True)
        return torch.where(total.abs() > self.limit, -total, total).expand_as(llr)


def test_failures_on_helpful_noise_are_counted():
    mean = 4 * 10**1.35
    decoder = Overflowing(mean + 5 * math.sqrt(2 * mean))
    truth = Q(math.sqrt(mean / 2)) + Q(5)
    assert rates_of(decoder, stream_of(repetition(7), 13.5))["fer"] == pytest.approx(truth, rel=0.3)


class Trap(nn.Module):
    """It fails where the noise is large on average, or on five neighbouring bits."""

    def __init__(self, sigma, broad, narrow):
        super().__init__()
        self.sigma, self.broad, self.narrow = sigma, broad, narrow

    def forward(self, llr):
        sent = llr.sum(dim=1, keepdim=True).sign()
        noise = (1 - llr * sent * self.sigma**2 / 2) / self.sigma
        is_loud = noise[:, 5:].square().sum(dim=1) > self.broad
        is_trapped = noise[:, :5].sum(dim=1) / math.sqrt(5) > self.narrow
        return torch.where((is_loud | is_trapped)[:, None], -sent, sent).expand_as(llr)


@pytest.mark.parametrize(("broad", "narrow"), [(1e-11, 1e-9), (1e-7, 1e-7)])
def test_a_kind_that_is_rare_in_loud_noise_is_found_and_counted_once(broad, narrow):
    stream = stream_of(repetition(100), 23)
    sigma = Trials(nn.Identity(), stream).sigma
    decoder = Trap(sigma, stats.chi2.isf(broad, 95), stats.norm.isf(narrow))
    assert_covers(rates_of(decoder, stream), "fer", broad + narrow)


def test_it_agrees_with_plain_simulation_on_a_punctured_code():
    code = code_of("nr", 100, 40)
    decoder, stream = decoder_of(code, "minsum", schedule="layered"), stream_of(code, 7)
    plain = list(simulate({"x": decoder}, stream, 200, 10**8))[-1]["x"].rates(len(code.counted))
    rates = rates_of(decoder, stream)
    assert plain["fer"] < 1e-3
    assert_covers(rates, "fer", plain["fer"])
    assert_covers(rates, "ber", plain["ber"])


def test_chosen_noise_gives_the_llrs_of_the_channel_with_its_repeats_and_clipping():
    code = code_of("nr", 400, 20)
    stream = FrameStream(code, channel_of("awgn", 10.0, llr_max=4), 0, "test")
    trials = Trials(nn.Identity(), stream)
    ours, theirs = (
        x.llr * x.symbols for x in (trials.frames(trials.draw(4000)), stream.take(4000))
    )
    assert len(code.repeated) and len(code.punctured) and ours.max() == 4
    for moment in (torch.mean, torch.std):
        np.testing.assert_allclose(moment(ours, dim=0), moment(theirs, dim=0), atol=0.2)


def test_a_walk_forgets_its_start_and_keeps_the_law_of_failures():
    trials = Trials(Biased(), stream_of(repetition(3), 10))
    failures = trials.draw(4000)
    failures.noise[:], failures.symbols[:] = 4.0, -1
    walk, threshold = Walk(trials), 20 / math.sqrt(80)
    for _ in range(400):
        walk.move(failures)
    law = stats.truncnorm(threshold, np.inf)
    assert stats.kstest(failures.noise.sum(axis=1) / math.sqrt(3), law.cdf).pvalue > 0.001
    assert stats.kstest(np.diff(failures.noise)[:, 0] / math.sqrt(2), "norm").pvalue > 0.001


def test_rotations_keep_the_graph_and_sets_grow_towards_trapping_sets():
    code = code_of("tanner")
    h = code.sparse().toarray()
    assert all(set(map(bytes, h[:, turn])) == set(map(bytes, h)) for turn in rotations(code))
    *_, sets = growing_sets(code, 500, 5, np.random.default_rng(0))
    assert (sets.sum(axis=1) == 5).all() and (sets @ h.T % 2).sum(axis=1).min() == 3


@pytest.mark.parametrize(
    ("runs", "plain", "reason"),
    [
        ([Run(1e-8, 1e-9, 1e-18)] * 23 + [Run(1e-6, 1e-7, 1e-14)], 0, "runs disagree"),
        ([Run(1e-8, 1e-9, 1e-16)] * 12, 0, "too few kinds"),
        ([Run(1e-8, 1e-9, 1e-18, lag=3)] * 12, 0, "mix too slowly"),
        ([Run(0, 0, 0)] * 24, 0, "no failure"),
        ([Run(1e-200, 1e-201, 0)] * 24, 0, "below 1e-100"),
        ([Run(1e-8, 1e-9, 1e-18)] * 12, 9, "9 errors in 10,000 plain frames"),
    ],
)
def test_a_doubtful_estimate_gives_no_number_and_says_why(runs, plain, reason):
    rates = RarePoint("", runs, {}).rates(Tally(10_000, plain))
    assert reason in rates["withheld"]
    assert {rates[rate + end] for rate in ("ber", "fer") for end in ("", "_lo", "_hi")} == {None}


@pytest.mark.parametrize("sigma", [0.3, 0.8, 1.2])
def test_intervals_cover_the_mean_of_skewed_runs_under_the_stopping_rule(sigma):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        runs = []
        while not estimate.is_enough(runs):
            runs.append(
                Run(fer := 1e-8 * rng.lognormal(-(sigma**2) / 2, sigma), fer, 0.01 * fer**2)
            )
        if "fer" in (rates := estimate.rates(runs)):
            covered.append([rates["fer_lo"] <= 1e-8, rates["fer_hi"] >= 1e-8])
    assert len(covered) > 400 * 2 / 3
    misses = len(covered) - np.sum(covered, axis=0)
    assert (misses <= stats.binom.ppf(0.999, len(covered), 0.025)).all()


def test_a_gain_between_rare_points_has_an_interval_that_covers():
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(400):
        rows = []
        for role, ebn0_db in [(role, x) for role in ("job", "bp") for x in (4, 5, 6, 7)]:
            fer = 10.0 ** -(ebn0_db + 0.3 * (role == "job")) * rng.lognormal(0, 0.2)
            limits = {"fer_lo": fer / math.exp(0.392), "fer_hi": fer * math.exp(0.392)}
            place = {"job_id": "a", "job": "a", "role": role, "ebn0_db": ebn0_db}
            rows.append(place | limits | {"fer": fer, "estimator": "rare"})
        found = gains([*rows, rows[0] | {"ebn0_db": 5.5, "fer": None}], "fer", 2e-6)
        covered += found["gain_over_bp_db_lo"] <= 0.3 <= found["gain_over_bp_db_hi"]
        widths.append(found["gain_over_bp_db_hi"] - found["gain_over_bp_db_lo"])
    assert covered / 400 >= 0.95 and np.mean(widths) < 1


def test_an_interrupted_estimate_resumes_to_the_same_numbers():
    gbench(f"{PLAIN} code=hamming decoder=bp decoder.T=2")
    command = f"curve x channel.ebn0_db=9 baselines=minsum {RARE}"
    shutil.copytree("runs", "again")
    gbench(command)
    (spec,) = plan_curves(Arguments.parse(f"{command} root=again".split()[1:]), print).jobs
    job = job_of(spec.typed_config(), Placement(job_folders("again")[0]))

    def has_begun_the_second_decoder():
        return len(list(job.folder.glob("curves/*.safetensors"))) == 2

    with pytest.raises(StopRequested), progress.watched(has_begun_the_second_decoder):
        job.config.evaluators({})[0].run(job)
    gbench(f"{command} root=again launcher=local")
    assert Path("again/x/curve.csv").read_text() == Path("runs/x/curve.csv").read_text()


@pytest.mark.parametrize("channel", ["channel=rayleigh", "channel.spread_db=1"])
def test_other_channels_are_refused(channel):
    gbench(f"{PLAIN} code=hamming decoder=minsum")
    assert "on channel=awgn" in gbench(f"curve x {RARE} {channel}", status=2).err
    line = f"{PLAIN} recipe=practical train.floor_db=5 {channel}"
    assert "on channel=awgn" in gbench(line, status=2).err
