"""What figures and tables call bounds, columns and keys, for a reader who has never run gbench."""

from collections.abc import Iterable
from typing import Any

from gbench.report.analysis.results import show

_BOUNDS = {
    "adiga_nnms": "Adiga et al., Theorem 1",
    "adiga_nbp": "Adiga et al., for NBP",
    "light_cone": "Light-cone bound",
    "hoeffding": "Hoeffding's inequality",
    "galanti": "Galanti et al., Theorem 3.2",
    "galanti_corrected": "Theorem 3.2, corrected",
    "golowich": "CNN paper's extension of Golowich",
    "golowich_corrected": "Extension of Golowich, corrected",
    "long_sedghi": "Long and Sedghi",
    "graf": "Graf et al.",
    "graf_counting": "Graf et al., by counting",
    "ledent": "Ledent et al.",
    "bartlett": "Bartlett et al.",
    "golowich_as_plotted": "CNN paper's extension of Golowich, as plotted",
    "long_sedghi_as_plotted": "Long and Sedghi, as plotted",
    "graf_as_plotted": "Graf et al., as plotted",
    "ledent_as_plotted": "Ledent et al., as plotted",
}
_DECODERS = {name: name.upper() for name in ("nnms", "nbp", "noms", "nnoms", "bp")}
_DECODERS |= {"minsum": "min-sum", "tuned_minsum": "tuned min-sum"}
_METHODS = {
    "holdout": "hold-out",
    "laplace": "Laplace",
    "fresh": "fresh samples",
    "pac_bayes": "PAC-Bayes",
    "pick_to_learn": "Pick-to-Learn",
    "pick_to_learn_warm": "Pick-to-Learn, warm",
}
# A key, with its column where it has one; its name in words; and its symbol.
_SETTINGS = (
    (("m",), "training set size", "m"),
    (("decoder.T", "T"), "iterations", "T"),
    (("code.n", "n"), "block length", "n"),
    (("code.d_v", "d_v"), "column weight", "dᵥ"),
    (("code.d_c", "d_c"), "row weight", ""),
    (("code.k", "k"), "message length", "k"),
    (("decoder.w", "w"), "limit on the weights", "w"),
    (("channel.llr_max", "b_lambda"), "limit on the LLRs", ""),
    (("channel.ebn0_db", "ebn0_db"), "Eb/N0 (dB)", ""),
    (("channel.esn0_db", "esn0_db"), "Es/N0 (dB)", ""),
    (("channel.modulation", "modulation"), "modulation", ""),
    (("channel.p", "p"), "channel's probability", "p"),
    (("decoder.share",), "weight sharing", ""),
    (("decoder.bits",), "bits", ""),
    (("decoder.checks", "checks"), "parity checks", ""),
    (("decoder.schedule",), "schedule", ""),
    (("decoder.channel_weights",), "channel weights", ""),
    (("decoder.step",), "step", ""),
    (("train.floor_db",), "floor's Eb/N0 (dB)", ""),
    (("post",), "after the decoder", ""),
    (("post.order", "osd_order"), "OSD's order", ""),
    (("cnn",), "network", ""),
    (("cnn.dropout",), "dropout", ""),
    (("cnn.bias",), "biases", ""),
    (("dataset",), "data set", ""),
    (("dataset.label_noise",), "label noise", ""),
    (("cnn.width", "width"), "width", "H"),
    (("cnn.depth", "depth"), "layers", "L"),
    (("train.weight_decay", "weight_decay"), "weight decay", "λ"),
    (("train.lr",), "learning rate", ""),
    (("train.batch_size",), "batch size", ""),
    (("train.steps", "steps"), "training steps", ""),
    (("train.epochs", "epochs"), "epochs", ""),
    (("test.frames",), "test frames", ""),
    (("gamma",), "margin", "γ"),
    (("delta",), "failure probability", "δ"),
)
_KEYS = {key: (words, symbol) for keys, words, symbol in _SETTINGS for key in keys}
_COLUMNS = {
    "train_error": "train error",
    "train_loss": "training loss",
    "val_error": "validation error",
    "test_error": "test error",
    "clean_test_error": "test error on clean labels",
    "baseline_error": "untrained",
    "tuned_error": "tuned min-sum",
    "test_fer": "test FER",
    "tuned_fer": "tuned min-sum's FER",
    "post_share": "share left to OSD",
    "margin_error": "margin error",
    "gap_paired": "paired gap",
}


def bound_title(name: str, status: str = "") -> str:
    """Returns a bound's title, followed by any status. A user's bound keeps its name.

    >>> bound_title("galanti", "refuted"), bound_title("mine")
    ('Galanti et al., Theorem 3.2 (refuted)', 'mine')
    """
    return _BOUNDS.get(name, name) + (f" ({status})" if status else "")


def decoder_title(name: Any) -> str:
    """Returns a decoder's title. A user's decoder keeps its name."""
    return _DECODERS.get(name, str(name))


def method_title(name: str) -> str:
    """Returns the title of a method of certification."""
    return _METHODS.get(name, name)


def column_title(name: str) -> str:
    """Returns the title of a column or key, for an axis or a header, or else its name.

    >>> column_title("cnn.width"), column_title("test_error"), column_title("bound_graf")
    ('width H', 'test error', 'Graf et al.')
    """
    if name.startswith("bound_"):
        return bound_title(name.removeprefix("bound_"))
    return " ".join(_KEYS[name]).strip() if name in _KEYS else _COLUMNS.get(name, name)


def settings_title(settings: Iterable[tuple[str, Any]]) -> str:
    """Writes out pairs of a key and its value, for a panel's title or a caption.

    >>> settings_title([("cnn.depth", 3.0), ("train.lr", 0.01), ("cnn.heads", 4)])
    'L = 3, learning rate = 0.01, cnn.heads = 4'
    """
    named = ((_KEYS.get(key, (key, "")), value) for key, value in settings)
    return ", ".join(f"{symbol or words} = {show(value)}" for (words, symbol), value in named)
