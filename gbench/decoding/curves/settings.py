"""What one curve of one decoder is to be."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from gbench.core.files import Json
from gbench.core.limits import MAX_FRAMES, MAX_ITERATIONS
from gbench.core.settings import Count, Neutral, Settings
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.codes.spec import CodeSpec

Baseline = Literal["tuned_minsum", "minsum", "bp"]
# Each baseline's name in tables and legends.
BASELINES = dict(zip(get_args(Baseline), ("tuned min-sum", "min-sum", "BP"), strict=True))
RATES = tuple(rate + end for rate in ("ber", "fer") for end in ("", "_lo", "_hi"))
# Frame i is in group i mod GROUPS. Leaving out one group at a time, from every decoder's counts
# alike, gives a gain's interval from paired frames.
GROUPS = 32


class Curve(Settings):
    """A curve's points and when each one stops. The code and T default to the job's."""

    channel: Annotated[ChannelSpec, BeforeValidator(ChannelSpec.load)]
    ebn0_db: tuple[float, ...] = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
    code: Annotated[CodeSpec | None, BeforeValidator(lambda x: x and CodeSpec.load(x))] = None
    code_digest: str | None = None
    T: Annotated[int | None, Field(ge=1, le=MAX_ITERATIONS)] = None
    frame_errors: Count = 100
    max_frames: Annotated[int, Field(ge=1, le=MAX_FRAMES)] = 1_000_000
    early_stop: bool = False
    baselines: tuple[Baseline, ...] = tuple(BASELINES)
    seed: int = 0
    estimator: Annotated[Literal["monte_carlo", "rare"], Neutral("monte_carlo")] = "monte_carlo"
    failures: Annotated[bool, Neutral(False)] = False

    def channels(self) -> list[ChannelSpec]:
        """The channel at each point, by rising Eb/N0."""
        return [self.channel.changed(ebn0_db=point) for point in sorted(set(self.ebn0_db))]

    def decisive(self) -> Json:
        """All that decides its numbers, apart from the decoder."""
        return self.identity() | {"channel": [channel.identity() for channel in self.channels()]}
