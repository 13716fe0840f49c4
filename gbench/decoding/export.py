"""A decoder in files that need no gbench to read. docs/decoders.md describes them."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

from gbench.decoding.decoder import Decoder
from gbench.decoding.formats.alist import format_alist
from gbench.decoding.kernels.rules import BP_LIMIT, MIN_SUM_LIMIT
from gbench.files import Arrays, write_atomically

COLUMNS = ("iteration", "check", "variable", "source_check", "value")


def weight_tables(decoder: Decoder) -> Arrays:
    """For each kind of weight, a row of COLUMNS for each place that it is used in.

    Indices start at 1, as in alist files, and 0 means that an index does not apply.
    """
    code, kernels = decoder.code, decoder.cpu_kernels
    check, variable = code.check + 1, code.variable + 1
    places = dict.fromkeys(kernels.shapes, (check, variable, 0 * check))
    bits = np.arange(1, code.n + 1)
    places["output_channel"] = (0 * bits, bits, 0 * bits)
    if decoder.config.kind == "nbp":
        edge, source = code.pairs
        places["pair"] = (check[edge], variable[edge], check[source])
    tables = {}
    for name, values in zip(places, kernels.unshared(decoder.named_weights()), strict=True):
        iterations = [0] if name.startswith("output") else range(1, decoder.config.T + 1)
        indices = np.tile(np.stack(places[name], axis=1), (len(iterations), 1))
        iteration = np.repeat(iterations, len(places[name][0]))
        if decoder.config.kind != "bp" or name.startswith("output"):
            tables[name] = np.column_stack([iteration, indices, values])
    return tables


def export_decoder(decoder: Decoder, llr_max: float, folder: Path) -> None:
    code, config, tables = decoder.code, decoder.config, weight_tables(decoder)
    is_bp = config.kind in ("bp", "nbp")
    facts = {
        "decoder": config.kind,
        "check_rule": "sum-product" if is_bp else "min-sum",
        "T": config.T,
        "n": code.n,
        "k": code.k,
        "llr_max": llr_max,
        "message_limit": BP_LIMIT if is_bp else MIN_SUM_LIMIT,
        "punctured": (code.punctured + 1).tolist(),
    }
    parts = {name: pd.DataFrame(table, columns=COLUMNS) for name, table in tables.items()}
    long = pd.concat(parts, names=["weight"]).droplevel(1).astype(dict.fromkeys(COLUMNS[:4], int))
    arrays = {**tables, **{name: np.array(value) for name, value in facts.items()}}
    npz, mat = io.BytesIO(), io.BytesIO()
    np.savez_compressed(npz, allow_pickle=False, **arrays)
    scipy.io.savemat(mat, arrays, do_compression=True)
    write_atomically(folder / "weights.csv", long.to_csv(lineterminator="\n"))
    write_atomically(folder / "weights.npz", npz.getvalue())
    write_atomically(folder / "weights.mat", mat.getvalue())
    write_atomically(folder / "H.alist", format_alist(code))
    write_atomically(folder / "decoder.json", json.dumps(facts, indent=1))
