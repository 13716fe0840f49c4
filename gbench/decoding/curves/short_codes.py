"""The short codes on which papers compare neural decoders, and one paper's figures for them."""

from dataclasses import dataclass

POINTS = (4.0, 5.0, 6.0)  # the Eb/N0 of the table's columns, in dB
SOURCE = "Choukroun and Wolf, arXiv:2209.13533, Table 1"


@dataclass(frozen=True)
class ShortCode:
    """A code of the paper's table, with two decoders' published −ln(BER) at 4, 5 and 6 dB.

    `bp` is flooding belief propagation with T = 5, and `ecct` is the error correction code
    transformer with 6 layers and d = 128.
    """

    name: str
    overrides: str  # that build it, or "" if it must come from a file
    bp: tuple[float, float, float]
    ecct: tuple[float, float, float]


def _polar(n: int, k: int) -> tuple[str, str]:
    return f"Polar({n},{k})", f"code=polar code.n={n} code.k={k}"


def _bch(k: int) -> tuple[str, str]:
    return f"BCH(63,{k})", f"code=bch code.n=63 code.k={k}"


def _array(p: int, rows: int) -> tuple[str, str]:
    return f"LDPC({p * p},{(p - rows) * p + rows - 1})", f"code=array code.p={p} code.rows={rows}"


SHORT_CODES = (
    ShortCode(*_bch(36), (3.72, 4.65, 5.66), (4.86, 6.65, 9.10)),
    ShortCode(*_bch(45), (4.08, 4.96, 6.07), (5.60, 7.79, 10.93)),
    ShortCode(*_bch(51), (4.34, 5.29, 6.35), (5.66, 7.89, 11.01)),
    ShortCode(*_polar(64, 32), (3.52, 4.04, 4.48), (6.99, 9.44, 12.32)),
    ShortCode(*_polar(64, 48), (4.15, 4.68, 5.31), (6.36, 8.46, 11.09)),
    ShortCode(*_polar(128, 64), (3.38, 3.80, 4.15), (5.92, 8.64, 12.18)),
    ShortCode(*_polar(128, 86), (3.80, 4.19, 4.62), (6.31, 9.01, 12.45)),
    ShortCode(*_polar(128, 96), (3.99, 4.41, 4.78), (6.31, 9.12, 12.47)),
    ShortCode(*_array(7, 4), (5.30, 7.28, 9.88), (6.13, 8.71, 12.10)),
    ShortCode(*_array(11, 6), (4.82, 7.21, 10.87), (5.17, 8.31, 13.30)),
    ShortCode(*_array(11, 5), (5.88, 8.76, 13.04), (6.40, 10.21, 16.11)),
    ShortCode(*_array(11, 4), (6.66, 9.82, 13.98), (7.41, 11.51, 16.44)),
    ShortCode("MacKay(96,48)", "", (6.84, 9.40, 12.57), (7.38, 10.72, 14.83)),
    ShortCode("CCSDS(128,64)", "code=ccsds code.n=128", (6.55, 9.65, 13.78), (6.88, 10.90, 15.90)),
)
