"""What a user chooses about a report's figures. It holds for all that is drawn within `applied`."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.font_manager import FontProperties, findfont

from gbench.errors import InputError, require, suggest_key

Scale = Literal["log", "linear"]

_RC = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.handlelength": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@dataclass(frozen=True)
class Look:
    """A user's choices for the figures. Each figure decides for itself what is left empty."""

    bounds: Sequence[str] = ()
    xscale: Scale | None = None
    yscale: Scale | None = None
    width: float = 6.5  # inches: the text of a letter page, with margins of 1
    style: dict[str, Any] = field(default_factory=dict)  # Matplotlib's settings

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Gives this look to the figures that are made within the `with` block."""
        token, settings = _CURRENT.set(self), dict[Any, Any](_RC | self.style)
        try:
            with mpl.rc_context(settings):
                yield
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Look] = ContextVar("look")


def current_look() -> Look:
    """Returns the look that is applied, or else the default."""
    return _CURRENT.get(Look())


def read_style(path: Path) -> dict[str, Any]:
    """Returns the settings in a Matplotlib style file.

    It refuses an empty file, unknown keys, bad values, a font that is missing, and text.usetex.
    """
    with tempfile.TemporaryDirectory() as folder:
        # Matplotlib would take a byte-order mark for a part of the first key.
        plain = Path(folder, path.name)
        try:
            plain.write_text(text := path.read_text(encoding="utf-8-sig"), encoding="utf-8")
            # It would also pass over a key that it does not know.
            for key in re.findall(r"^\s*([^#:\s]+)\s*:", text, re.MULTILINE):
                if key not in mpl.rcParams:
                    raise ValueError(f"{key} is no setting. {suggest_key(key, mpl.rcParams)}")
            style = mpl.rc_params_from_file(plain, fail_on_error=True, use_default_template=False)
        except ValueError as error:
            raise InputError(f"{path} is not a Matplotlib style file: {error}") from error
    require(style, f"{path} has no Matplotlib setting, such as `font.size: 10`.")
    require(not style.get("text.usetex"), f"{path}: labels are plain text, so remove text.usetex.")
    with mpl.rc_context(style):
        try:
            findfont(FontProperties(), fallback_to_default=False)
        except ValueError as error:
            raise InputError(f"{path} names a font that this machine does not have.") from error
    return {str(key): value for key, value in style.items()}
