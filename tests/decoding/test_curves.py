import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import torch
from scipy import optimize, stats
from support import channel_of, decoder_of, gbench, job_folders, rows_of, slow_decode, tanner

import gbench as api
from gbench.core import progress
from gbench.decoding.curves.older import upgraded_row
from gbench.decoding.curves.simulation import Tally, simulate
from gbench.decoding.frames import FrameStream
from gbench.errors import StopRequested
from gbench.job.config import Placement
from gbench.report.analysis.gains import crossing_at, gains
from gbench.report.plots.waterfall import waterfalls
from gbench.report.text.curve_names import lines_of
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.curves import plan_curves
from gbench.store.table import read_csv
from gbench.tasks import job_of

BCH = "code=bch code.n=15 code.k=7 decoder.T=3 m=200 train.steps=100 test.frames=100 seeds=1"
CURVE_FILES = ("curve.csv", "gains.csv")


def test_a_point_stops_at_exactly_the_wanted_error_or_the_cap():
    decoder = decoder_of(tanner(), "minsum")
    stream = FrameStream(tanner(), channel_of("awgn", 4.0), 0, "curve")
    frames = stream.take(6000)
    wrong = (decoder(frames.llr) * frames.symbols < 0).sum(dim=1)
    tally = list(simulate({"x": decoder}, stream, 100, 10**6))[-1]["x"]
    assert tally.frames == wrong.nonzero()[99].item() + 1 > 1024
    assert tally.rates(155)["bit_errors"] == wrong[: tally.frames].sum()
    assert tally.groups[1][5] == 2 * wrong[: tally.frames][5::32].sum()
    capped = list(simulate({"x": decoder}, stream, 10**6, 1500))[-1]["x"]
    assert (capped.frames, capped.frame_errors) == (1500, (wrong[:1500] > 0).sum())


@pytest.mark.parametrize(("fer", "cap"), [(0.3, 10**9), (0.001, 10**9), (0.002, 3000)])
def test_intervals_cover_under_the_stopping_rule(fer, cap):
    rng, n, misses = np.random.default_rng(0), 100, np.zeros(2)
    for _ in range(1000):
        times = np.cumsum(rng.geometric(fer, 10))
        sizes = 2 * rng.choice([1, 50], (times <= cap).sum(), p=[0.95, 0.05])
        tally = Tally(int(min(times[-1], cap)), len(sizes), sizes.sum(), np.square(sizes).sum())
        rates, ber = tally.rates(n), fer * (0.95 + 0.05 * 50) / n
        misses += [
            not rates["fer_lo"] <= fer <= rates["fer_hi"],
            not rates["ber_lo"] <= ber <= rates["ber_hi"],
        ]
    assert (misses <= 65).all()  # 5%, and two standard errors


@pytest.mark.parametrize(
    ("fer", "wanted", "cap", "sizes", "chances"),
    [
        (1.0, 100, 10**9, [45, 100], [0.967, 0.033]),  # every frame fails, and a few wholly
        (1.0, 3, 10**9, [80, 100], [0.35, 0.65]),
        (0.9, 30, 10**9, [60, 100], [0.87, 0.13]),
        (0.01, 100, 10**9, [1, 4, 100], [0.7, 0.26, 0.04]),
        (0.01, 1, 10**9, [2, 90], [0.5, 0.5]),
        (0.002, 100, 2500, [10, 100], [0.2, 0.8]),  # the cap comes first, after about 5 failures
    ],
)
def test_each_end_of_the_ber_interval_misses_at_most_one_time_in_40(
    fer, wanted, cap, sizes, chances
):
    rng, runs, misses = np.random.default_rng(0), 6000, np.zeros(2)
    ber = fer * np.dot(sizes, chances) / 100
    for _ in range(runs):
        times = np.cumsum(rng.geometric(fer, wanted))
        halves = 2 * rng.choice(sizes, (times <= cap).sum(), p=chances)
        tally = Tally(int(min(times[-1], cap)), len(halves), halves.sum(), (halves**2).sum())
        rates = tally.rates(100)
        misses += [rates["ber_lo"] > ber, rates["ber_hi"] < ber]
        assert rates["ber_hi"] <= rates["fer_hi"]
    assert (misses <= stats.binom.ppf(0.999, runs, 0.025)).all()


def test_gain_is_read_off_a_log_axis():
    points = [(x, 10.0**-x) for x in (1, 2, 4)]
    assert crossing_at(points, 1e-3) == pytest.approx(3)
    assert crossing_at(points, 1e-5) is None


def test_a_gains_interval_covers_the_truth_and_uses_the_pairing():
    """The decoder fails on 80% of the frames that its baseline fails on, and on no others."""
    rng, covered, widths = np.random.default_rng(0), 0, {True: [], False: []}
    for is_paired in (True, False) * 100:
        rows = []
        for ebn0_db, fer in ((0, 1), (1, 0.1), (2, 0.01)):
            luck = rng.random(40_000)
            for role, share in (("job", 0.8), ("minsum", 1.0)):
                luck = luck if is_paired else rng.random(40_000)
                tally = Tally().after(1.0 * (luck < share * fer), 1, 10**9)
                place = {"job_id": "a", "job": "a", "role": role, "ebn0_db": ebn0_db}
                rows.append(place | tally.rates(1) | {"groups": tally.groups})
        found = gains(rows, "fer", 0.03)
        low, high = (found[f"gain_over_minsum_db_{end}"] for end in ("lo", "hi"))
        covered += low <= -np.log10(0.8) <= high
        widths[is_paired].append(high - low)
    assert covered >= 0.95 * 200 and np.mean(widths[True]) < 0.8 * np.mean(widths[False])


@pytest.mark.parametrize("step", [0.25, 1, 3])
@pytest.mark.parametrize("points", [2, 3, 6])
def test_a_gains_interval_includes_the_error_of_interpolation(step, points):
    """A steep waterfall against a shallow one, both from closed forms, and so with no noise."""
    curves = {
        "job": lambda x: stats.norm.sf(4 * (10 ** (x / 10) - 1)),
        "bp": lambda x: stats.norm.sf(np.sqrt(2 * 10 ** ((x + 1.5) / 10))),
    }
    at = {role: optimize.brentq(lambda x, f=f: f(x) - 0.02, -9, 9) for role, f in curves.items()}
    rng, given = np.random.default_rng(0), 0
    for start in at["job"] - step * rng.uniform(0, points - 1, 40):
        rows = [
            {"job_id": "a", "job": "a", "role": role, "ebn0_db": x, "estimator": "rare"}
            | dict.fromkeys(("fer", "fer_lo", "fer_hi"), curve(x))
            for role, curve in curves.items()
            for x in start + step * np.arange(points)
        ]
        found = gains(rows, "fer", 0.02)
        if found.get("gain_over_bp_db") is not None:
            low, high = (found[f"gain_over_bp_db_{end}"] for end in ("lo", "hi"))
            assert low <= at["bp"] - at["job"] <= high
            given += 1
    assert given >= 10


def test_an_interrupted_curve_resumes_to_the_same_numbers():
    gbench(f"{BCH} report=false")
    command = "curve nnms channel.ebn0_db=2,7 frame_errors=50 target_ber=1e-2 threads=1"
    shutil.copytree("runs", "again")
    gbench(command)
    whole = Path("runs/nnms/curve.csv").read_text()
    assert read_csv(Path("runs/nnms/gains.csv"))[0]["gain_over_tuned_minsum_db"] is not None
    assert Path("runs/nnms/figures/waterfall.pdf").exists()

    (spec,) = plan_curves(Arguments.parse(f"{command} root=again".split()[1:]), print).jobs
    job = job_of(spec.typed_config(), Placement(job_folders("again")[0]))

    def has_begun_the_second_point():
        return len(list(job.folder.glob("curves/*"))) >= 4 and next(answers)

    answers = iter([False, True])
    with pytest.raises(StopRequested), progress.watched(has_begun_the_second_point):
        job.config.evaluators({})[0].run(job)
    counts = [json.loads(path.read_text()) for path in job.folder.glob("curves/*")]
    assert any(0 < each.get("frame_errors", 0) < 50 for each in counts)
    gbench(f"{command} root=again launcher=local")
    assert Path("again/nnms/curve.csv").read_text() == whole

    figure = Path("runs/nnms/figures/waterfall.png").read_bytes()
    gbench("curve nnms channel.ebn0_db=1 threads=1")
    assert Path("runs/nnms/curve.1.csv").read_text() == whole
    assert Path("runs/nnms/figures/waterfall.1.png").read_bytes() == figure


def test_a_curve_stays_as_long_as_its_decoders_do():
    gbench(f"{BCH} report=false")
    gbench("curve nnms channel.ebn0_db=2,4 frame_errors=20 target_fer=0.1 threads=1")
    files = {path: path.read_text() for path in map(Path("runs/nnms").joinpath, CURVE_FILES)}
    gbench("rescore nnms delta=0.01 report=false")
    assert Path("runs/nnms.1").exists() and {path: path.read_text() for path in files} == files
    gbench(f"{BCH} decoder.T=2 report=false")
    assert not any(path.exists() for path in files)


def test_every_job_of_a_large_sweep_is_plotted():
    gbench(f"{BCH} decoder=minsum decoder.scale=range(0.3,1,0.1) name=x report=false")
    gbench("curve x channel.ebn0_db=1,2 threads=1")
    plots = {path.name for path in Path("runs/x/figures").glob("*.png")}
    (picture,) = waterfalls(rows := read_csv(Path("runs/x/curve.csv")))
    lines = lines_of([upgraded_row(row) for row in rows if row["role"] == "job"])
    assert plots == {f"{picture.name}.png"} and len({line.title(()) for line in lines}) == 7


def test_a_slow_decoder_given_only_the_exported_files_decides_alike():
    gbench(f"{BCH} decoder=nnms,noms,nbp,minsum,bp name=all report=false")
    gbench("export all")
    llr = np.random.default_rng(0).normal(1, 2, (12, 15)).astype(np.float32)
    for row in rows_of("all"):
        folder = Path("runs/all/export", row["job_id"])
        facts = json.loads((folder / "decoder.json").read_text())
        lines = [
            list(map(int, line.split())) for line in (folder / "H.alist").read_text().splitlines()
        ]
        h = np.zeros(lines[0][::-1], int)
        for column, checks in enumerate(lines[4 : 4 + facts["n"]]):
            h[[check - 1 for check in checks if check], column] = 1
        with (folder / "weights.csv").open() as file:
            table = list(csv.reader(file))[1:]
        weights = {(line[0], *map(int, line[1:5])): float(line[5]) for line in table}

        def weight(name, default, *index, weights=weights):
            return weights.get((name, *index), default)

        slow = np.array([slow_decode(h, x, facts["T"], facts["check_rule"], weight) for x in llr])
        ours = api.load_job(row["job_id"])(torch.tensor(llr)).detach().numpy()
        assert np.array_equal(slow < 0, ours < 0)
        assert ours == pytest.approx(slow, abs=1e-3)
        for arrays in (np.load(folder / "weights.npz"), scipy.io.loadmat(folder / "weights.mat")):
            names = {name for name, *_ in weights}
            assert {(n, *line[:4]): line[4] for n in names for line in arrays[n]} == weights
