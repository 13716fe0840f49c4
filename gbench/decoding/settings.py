"""How a decoder is trained and tested."""

from typing import Annotated

from pydantic import Field

from gbench.core.limits import MAX_FRAMES, MAX_STEPS
from gbench.core.settings import Neutral, Role, Settings
from gbench.training.settings import DescentSettings


class Training(DescentSettings):
    """How a decoder is trained by gradient descent: the settings under `train`."""

    kind = "decoder"

    steps: Annotated[int, Field(ge=0, le=MAX_STEPS)]
    lr: Annotated[float, Field(ge=0, le=1e6)]
    optimizer: Annotated[str, Neutral("adam")] = "adam"
    loss: Annotated[str | None, Neutral(None)] = None  # None is the recipe's own
    # Steps after which the rate drops tenfold.
    milestones: tuple[Annotated[int, Field(ge=0)], ...] = ()
    clip: Annotated[float | None, Field(ge=1e-12)] = None  # the largest norm of a step's gradient
    # The Eb/N0 at which the practical recipe also lowers the error floor.
    floor_db: Annotated[float | None, Field(ge=-100, le=100), Neutral(None)] = None

    @property
    def checks(self) -> set[int]:
        """The steps at which the validation error is measured: 0, and each twentieth of `steps`."""
        return {self.steps * part // 20 for part in range(21)}


class Testing(Settings):
    """How many frames a decoder is tested on: the settings under `test`."""

    frames: Annotated[int, Field(ge=1, le=MAX_FRAMES), Role.SCORING]
