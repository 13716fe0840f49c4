"""Error rates that others have published."""

import math

import pytest
from scipy import stats
from support import SMALL, channel_of, code_of, decoder_of, gbench, shared_data

from gbench.decoding.formats import read_code
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.store.table import read_csv


def bp_error(code, ebn0_db, frames):
    stream = FrameStream(code, channel_of("awgn", ebn0_db), 0, "test")
    return measure(decoder_of(code, "bp", 5), stream, frames).ber.mean


# -ln(BER) from Table 1 of Choukroun and Wolf, arXiv 2209.13533.
@pytest.mark.parametrize(("ebn0_db", "published"), [(4, 4.08), (5, 4.96), (6, 6.07)])
def test_bp_on_bch_63_45(ebn0_db, published):
    ber = bp_error(code_of("bch", 63, 45), ebn0_db, 100_000)
    assert -math.log(ber) == pytest.approx(published, abs=0.15)


@pytest.mark.parametrize(
    ("ebn0_db", "published", "frames"), [(4, 6.55, 100_000), (5, 9.65, 500_000)]
)
def test_bp_on_ccsds_128_64(ebn0_db, published, frames):
    ber = bp_error(read_code(shared_data("codes") / "CCSDS_N128_K64.alist"), ebn0_db, frames)
    assert -math.log(ber) == pytest.approx(published, abs=0.15)


def test_curve_matches_aff3ct_on_wimax(tmp_path):
    path = shared_data("codes") / "WIMAX_288_576.alist"
    gbench(f"{SMALL} decoder=bp decoder.T=100 code=file code.path={path}")
    gbench("curve bp channel.ebn0_db=1,1.5,2 early_stop=true frame_errors=200 baselines=none")
    ours = [row for row in read_csv(tmp_path / "runs/bp/curve.csv") if row["role"] == "job"]
    for row, published in zip(ours, (0.477, 0.116, 0.0172), strict=True):
        # Their points have about 100 frame errors each, and ours 200.
        spread = math.sqrt((1 - published) * (1 / 100 + 1 / 200))
        assert abs(math.log(row["fer"] / published)) < stats.norm.ppf(0.995) * spread


def test_trained_nbp_beats_bp_by_sionnas_margin(tmp_path):
    training = "decoder.w=1 train.clip=1e-3 'train.milestones=[1500]' channel.ebn0_db=5 m=2e5"
    gbench(f"{SMALL} code=bch decoder=nbp decoder.T=10 {training} train.steps=2000")
    gbench("curve nbp channel.ebn0_db=6 frame_errors=1e9 max_frames=3e5 baselines=bp")
    ber = {row["role"]: row["ber"] for row in read_csv(tmp_path / "runs/nbp/curve.csv")}
    # Sionna's weighted-BP tutorial has 1.04e-3 before training and 4.76e-4 after.
    assert ber["bp"] == pytest.approx(1.04e-3, rel=0.15)
    assert ber["bp"] / ber["job"] >= 1.04e-3 / 4.76e-4
