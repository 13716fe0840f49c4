"""The settings of one decoder's curve, and the names of its baselines."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from gbench.core.files import Json, digest
from gbench.core.limits import MAX_FRAMES, MAX_ITERATIONS
from gbench.core.settings import Count, Neutral, Settings
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.osd.settings import OsdSpec
from gbench.plugins.components import loading

Baseline = Literal[
    "tuned_minsum", "minsum", "bp", "osd", "ml_lower", "normal_approximation", "uncoded"
]
_TITLES = "tuned min-sum, min-sum, BP, OSD, ML lower bound, normal approximation, uncoded"
# Each baseline's name in tables and legends.
BASELINES = dict(zip(get_args(Baseline), _TITLES.split(", "), strict=True))
DEFAULT_BASELINES: tuple[Baseline, ...] = ("tuned_minsum", "minsum", "bp")
FER_ONLY = ("ml_lower", "normal_approximation")
RATES = tuple(rate + end for rate in ("ber", "fer") for end in ("", "_lo", "_hi"))
# Frame i is in group i mod GROUPS. Leaving out one group at a time, from every decoder's counts
# alike, gives a gain's interval from paired frames.
GROUPS = 32
AXES = {"ebn0_db": "Eb/N0", "esn0_db": "Es/N0", "p": "p"}


def axis_of(row: Mapping[str, Any]) -> str:
    """Returns the column along which a row's curve runs: "ebn0_db", "esn0_db" or "p".

    That is the row's own "axis" if it has one, else "ebn0_db" if it has an Eb/N0, else "p".
    """
    return row.get("axis") or ("p" if row.get("ebn0_db") is None else "ebn0_db")


class Curve(Settings):
    """The settings of an error-rate curve: its channel, its points and its baselines.

    A point stops at `frame_errors` failed frames or at `max_frames`. The code and T default to the
    job's.
    """

    channel: Annotated[ChannelSpec, loading(ChannelSpec)]
    ebn0_db: tuple[float, ...] = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
    p: Annotated[tuple[float, ...], Neutral(())] = ()  # the points, for a channel with no Eb/N0
    esn0_db: Annotated[tuple[float, ...], Neutral(())] = ()  # the points, in place of Eb/N0
    rate: Annotated[float | None, Neutral(None)] = None  # of the code, if Es/N0 needs it
    code: Annotated[CodeSpec | None, loading(CodeSpec)] = None
    code_digest: str | None = None
    T: Annotated[int | None, Field(ge=1, le=MAX_ITERATIONS)] = None
    post: Annotated[OsdSpec | None, Neutral(None)] = None  # what follows the job's decoder
    osd_order: Annotated[int, Neutral(2)] = 2  # of the baselines `osd` and `ml_lower`
    frame_errors: Count = 100
    max_frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)] = 1_000_000
    early_stop: bool = False
    baselines: tuple[Baseline, ...] = DEFAULT_BASELINES
    seed: int = 0
    estimator: Annotated[Literal["monte_carlo", "rare"], Neutral("monte_carlo")] = "monte_carlo"
    failures: Annotated[bool, Neutral(False)] = False
    timed: Annotated[bool, Neutral(False)] = False  # whether it also measures frames a second

    @property
    def axis(self) -> str:
        """The channel's setting that the points vary: "p" or "esn0_db" if given, else "ebn0_db"."""
        return "p" if self.p else "esn0_db" if self.esn0_db else "ebn0_db"

    @property
    def points(self) -> list[float]:
        """The distinct values along the axis, with the noisiest first."""
        return sorted(set(getattr(self, self.axis)), reverse=bool(self.p))

    def at(self, point: float) -> ChannelSpec:
        """Returns the channel at one point: a p, an Es/N0 or an Eb/N0 in dB, as `axis` says."""
        channel = self.channel.changed(**{self.axis: point})
        return channel.for_rate(self.rate) if self.rate else channel

    def channels(self) -> list[ChannelSpec]:
        """Returns the channel at each of `points`."""
        return list(map(self.at, self.points))

    def setting(self, code: Code) -> str:
        """Returns a digest of the code and the channel. Curves that share it are drawn together.

        It leaves out the points and the channel's `llr_max`.
        """
        channel = {k: v for k, v in self.at(0).identity().items() if k != "llr_max"}
        sent = code.digest_in_symbols(self.channel.symbol_bits())
        return digest([sent, code.information_only, channel])

    def decisive(self) -> Json:
        """Returns the settings that decide the curve's numbers, apart from the decoder's."""
        return self.identity() | {"channel": [channel.identity() for channel in self.channels()]}
