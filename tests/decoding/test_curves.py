import csv
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import torch
from support import gbench, rows_of, slow_decode, tanner

import gbench as api
from gbench.decoding.config import ChannelConfig, DecoderConfig
from gbench.decoding.curve import Tally, simulate
from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import FrameStream
from gbench.report.waterfall import ebn0_at
from gbench.runner.table import read_csv
from gbench.tasks.decoder import curves

BCH = "code=bch code.n=15 code.k=7 decoder.T=3 m=200 train.steps=100 test.frames=100 seeds=1"


def test_a_point_stops_at_exactly_the_wanted_error_or_the_cap():
    decoder = Decoder(tanner(), DecoderConfig("minsum"))
    stream = FrameStream(tanner(), ChannelConfig("awgn", 4.0), 0, "curve")
    frames = stream.take(6000)
    wrong = (decoder(frames.llr) * frames.symbols < 0).sum(dim=1)
    *_, tally = simulate(decoder, stream, 100, 10**6)
    assert tally.frames == wrong.nonzero()[99].item() + 1 > 1024
    assert tally.rates(155)["bit_errors"] == wrong[: tally.frames].sum()
    *_, capped = simulate(decoder, stream, 10**6, 1500)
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


def test_gain_is_read_off_a_log_axis():
    points = [{"ebn0_db": x, "ber": 10.0**-x} for x in (1, 2, 4)]
    assert ebn0_at(points, 1e-3) == pytest.approx(3)
    assert ebn0_at(points, 1e-5) is None


def test_an_interrupted_curve_resumes_to_the_same_numbers(monkeypatch):
    gbench(f"{BCH} report=false")
    command = "curve nnms channel.ebn0_db=2,7 frame_errors=50 target_ber=1e-2 threads=1"
    gbench(command)
    whole = Path("runs/nnms/curve.csv").read_text()
    assert read_csv(Path("runs/nnms/gains.csv"))[0]["gain_over_minsum_db"] is not None
    assert Path("runs/nnms/figures/waterfall.pdf").exists()
    for path in Path("runs/jobs").glob("*/curves/*"):
        path.unlink()

    starts = []

    def one_chunk_at_a_time(*arguments):
        for tally in simulate(*arguments):
            starts.append(arguments[-1].frames)
            yield tally
            if len(starts) == 4:
                raise KeyboardInterrupt

    monkeypatch.setattr(curves, "simulate", one_chunk_at_a_time)
    gbench(command, status=130)
    gbench(command)
    assert starts[4] == 1024
    assert Path("runs/nnms/curve.csv").read_text() == whole
    gbench("curve nnms channel.ebn0_db=1 threads=1")
    assert Path("runs/nnms/curve.1.csv").read_text() == whole


def test_every_job_of_a_large_sweep_is_plotted():
    gbench(f"{BCH} decoder=minsum decoder.T=1,2,3,4,5 name=x report=false")
    gbench("curve x channel.ebn0_db=1,2 threads=1")
    plots = {path.name for path in Path("runs/x/figures").glob("*.png")}
    assert plots == {"waterfall.png", "waterfall-2.png"}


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
