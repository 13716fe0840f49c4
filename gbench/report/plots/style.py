"""How lines look. The colour-blind-safe palettes are Paul Tol's and Okabe and Ito's."""

import zlib
from typing import Any

from gbench.bounds.as_plotted import SUFFIX
from gbench.report.text.names import bound_title

SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^Phv"
GREY = "#555555"
CEILING = 1e200  # matplotlib's log axis overflows beyond

_BOUND_COLOURS = {
    "adiga_nnms": "#0072B2",
    "adiga_nbp": "#D55E00",
    "hoeffding": "#009E73",
    "light_cone": "#CC79A7",
    "galanti": "#CC6677",
    "galanti_corrected": "#882255",
    "golowich": "#88CCEE",
    "golowich_corrected": "#332288",
    "long_sedghi": "#117733",
    "graf": "#999933",
    "graf_counting": "#DDCC77",
    "ledent": "#AA4499",
    "bartlett": "#44AA99",
}
_USERS_COLOURS = ("#000000", "#EE7733", "#666666", "#0077BB", "#CC3311")
_STATUS_LINES = {"proved": ("-", "o"), "published": ("--", "s"), "refuted": ("-.", "x")}


def bound_style(name: str, status: str) -> dict[str, Any]:
    """Returns a bound's keywords for `plot`: label, colour, and its status's dashes and marker."""
    fallback = _USERS_COLOURS[zlib.crc32(name.encode()) % len(_USERS_COLOURS)]
    line, marker = _STATUS_LINES.get(status.split(",")[0], (":", "."))
    style = {"color": _BOUND_COLOURS.get(name.removesuffix(SUFFIX), fallback), "linestyle": line}
    if name.endswith(SUFFIX) and status == "approximate":  # its title says as much
        return style | {"marker": "^", "label": bound_title(name)}
    return style | {"marker": marker, "label": bound_title(name, status)}


def literal(text: str, width: int = 60) -> str:
    """Escapes text for Matplotlib, and cuts its start if it is longer than `width`."""
    return (text if len(text) <= width else f"…{text[1 - width :]}").replace("$", r"\$")
