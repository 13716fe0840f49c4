"""Writes a decoder to files that need no gbench to read. docs/export.md describes them."""

import io
import json
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import scipy.io
import torch

from gbench.core.files import Arrays, Json, write_arrays, write_atomically
from gbench.core.modules import module_arrays
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.code import Code
from gbench.decoding.decoders.algorithm import OUTPUT_LAYER, PLACES
from gbench.decoding.decoders.ensemble_module import EnsembleDecoder
from gbench.decoding.decoders.min_sum import MinSumRule
from gbench.decoding.decoders.module import Core
from gbench.decoding.decoders.protocol import as_decoder
from gbench.decoding.decoders.sharing import SCHEMES, grouping
from gbench.decoding.decoders.sum_product import Bp
from gbench.decoding.formats.alist import format_alist
from gbench.decoding.frames import FrameStream
from gbench.decoding.kernels.saturation import BP_LIMIT, FRACTION_BITS, MIN_SUM_LIMIT
from gbench.decoding.testbench import testbench

Files = dict[str, str | bytes]  # contents, by their paths within the export's folder

COLUMNS = ("iteration", "check", "variable", "source_check", "value")


@torch.no_grad()
def weight_tables(decoder: Core) -> Arrays:
    """Returns an array for each kind of weight, with a row for each place where one is used.

    The columns are iteration, check, variable, source_check and value, so a shared weight has many
    rows. Indices start at 1, as in alist files, and 0 means that an index does not apply.
    """
    code, spec = decoder.code, decoder.config
    weights = {k: w.numpy() for k, w in decoder.at_places(decoder.effective_weights()).items()}
    if spec.quantiser.bits is None:
        fixed = {name: np.full((1, 1), x, np.float32) for name, x in spec.constants().items()}
        weights = fixed | weights
        weights |= {name: weights.get(name, np.ones(1)) for name in OUTPUT_LAYER}
    tables = {}
    for name, values in weights.items():
        iterations = range(1, spec.T + 1) if values.ndim == 2 else range(1)
        places = grouping(code, "none", PLACES.get(name, "edges")).labels
        tables[name] = _rows(iterations, places, values)
    return tables


@torch.no_grad()
def parameter_table(decoder: Core) -> pd.DataFrame:
    """Returns the table of parameters.csv: a row for each parameter, however many places share it.

    It is indexed by the kind of weight. Its columns give the iteration, the place and the value.
    """
    spec, tables = decoder.config, {}
    for name, weight in decoder.effective_weights().items():
        is_apart = weight.ndim == 2 and spec.iterations_apart > 1
        iterations = range(1, spec.T + 1) if is_apart else range(1)
        tables[name] = _rows(iterations, spec.grouping(decoder.code, name).labels, weight.numpy())
    check, variable = SCHEMES[spec.sharing].names
    return _long(decoder, tables, ("iteration", check, variable, f"source_{check}", "value"))


def _rows(iterations: range, indices: np.typing.NDArray[np.int64], values: object) -> np.ndarray:
    spread = np.broadcast_to(np.asarray(values), (len(iterations), len(indices))).ravel()
    repeated = np.tile(indices, (len(iterations), 1))
    return np.column_stack([np.repeat(iterations, len(indices)), repeated, spread])


def _long(decoder: Core, tables: Arrays, columns: tuple[str, ...]) -> pd.DataFrame:
    parts = {name: pd.DataFrame(table, columns=columns) for name, table in tables.items()}
    whole = columns if decoder.config.quantiser.bits else columns[:-1]
    return pd.concat(parts, names=["weight"]).droplevel(1).astype(dict.fromkeys(whole, int))


def _facts(decoder: Core, channel: ChannelSpec) -> Json:
    code, spec = decoder.code, decoder.config
    known: dict[Any, tuple[str, float]] = {
        MinSumRule.check_rule: ("min-sum", MIN_SUM_LIMIT),
        Bp.check_rule: ("sum-product", BP_LIMIT),
    }
    rule, limit = known.get(type(spec).check_rule, (spec.origin.target, np.inf))
    facts = {
        "decoder": spec.family,
        "check_rule": rule,
        "schedule": spec.schedule,
        "T": spec.T,
        "n": code.n,
        "k": code.k,
        "llr_max": channel.llr_max,
        "message_limit": limit,
        "punctured": (code.punctured + 1).tolist(),
        "repeated": (code.repeated + 1).tolist(),
        "bits_per_symbol": channel.symbol_bits(),
        "sent_order": (code.in_symbols(channel.symbol_bits()) + 1).tolist(),
        "information_bits": (code.message_bits + 1).tolist(),
    }
    if code.lifting:
        lift, rows, columns = code.lifting
        facts |= {"Z": lift, "uncut_rows": (rows + 1).tolist()}
        facts["uncut_columns"] = (columns + 1).tolist()
    if len(code.readout):
        facts["readout"] = code.readout.tolist()
    if (sizes := spec.quantiser).bits:
        facts |= {"bits": sizes.bits, "step": sizes.step, "fraction_bits": FRACTION_BITS}
        facts |= {"message_limit": sizes.limit, "sum_limit": sizes.sum_limit}
    return facts


def _base_matrix(code: Code) -> str:
    """Returns the text of a quasi-cyclic code's base matrix, under the header "columns rows Z".

    A zero block is -1, and a sum of circulants reads as 0+7.
    """
    assert code.lifting is not None
    lift, rows, columns = code.lifting
    rows, columns = rows[code.check], columns[code.variable]
    entries = np.unique([rows // lift, columns // lift, (columns - rows) % lift], axis=1)
    cells = [[""] * (entries[1].max() + 1) for _ in range(entries[0].max() + 1)]
    for row, column, shift in entries.T.tolist():
        cells[row][column] += f"+{shift}"
    lines = (" ".join(cell[1:] or "-1" for cell in row) for row in cells)
    return "\n".join([f"{len(cells[0])} {len(cells)} {lift}", *lines, ""])


def export_decoder(decoder: torch.nn.Module, stream: FrameStream, folder: Path) -> None:
    """Writes H.alist and the decoder's weights into `folder`, over any files of the same names.

    A built-in message-passing decoder gives tables of its weights, decoder.json, test vectors and a
    trace. Any other module, even one that wraps such a decoder, has its state written to
    weights.safetensors. An ensemble also gets a folder for each member. `stream` gives the code,
    the channel and the test vectors' frames.
    """
    files: Files = {"H.alist": format_alist(stream.code)}
    decodes = as_decoder(decoder)
    core = decodes.core()
    if core is not decoder:
        write_arrays(folder / "weights.safetensors", module_arrays(decoder))
    if core is not None:
        files |= _core_files(core, decodes.steps_after(), stream)
    for ensemble in (part for part in decoder.modules() if isinstance(part, EnsembleDecoder)):
        for number, member in enumerate(cast(list[Core], ensemble.members), start=1):
            # A member's weights at each place, or its trace, would take millions of rows.
            own = f"member-{number}"
            files[f"{own}/H.alist"] = format_alist(member.code)
            files[f"{own}/decoder.json"] = json.dumps(_facts(member, stream.channel), indent=1)
            files[f"{own}/parameters.csv"] = parameter_table(member).to_csv(lineterminator="\n")
        facts: Json = {"members": len(ensemble.members), "doubt": ensemble.doubt.item()}
        facts["feedback"] = [x.get_buffer("feedback").tolist() for x in ensemble.members]
        facts |= {"decoder": "ensemble", "steps_after": decodes.steps_after()}
        files["decoder.json"] = json.dumps(facts, indent=1)
    for name, content in files.items():
        write_atomically(folder / name, content)


def _core_files(core: Core, steps: list[Json], stream: FrameStream) -> Files:
    tables, facts = weight_tables(core), _facts(core, stream.channel)
    arrays = {**tables, **{name: np.array(value) for name, value in facts.items()}}
    npz, mat = io.BytesIO(), io.BytesIO()
    np.savez_compressed(npz, **arrays)  # type: ignore[arg-type]
    scipy.io.savemat(mat, arrays, do_compression=True)
    files: Files = {
        "weights.csv": _long(core, tables, COLUMNS).to_csv(lineterminator="\n"),
        "weights.npz": npz.getvalue(),
        "weights.mat": mat.getvalue(),
        "decoder.json": json.dumps(facts | ({"steps_after": steps} if steps else {}), indent=1),
    }
    if core.effective_weights():
        files["parameters.csv"] = parameter_table(core).to_csv(lineterminator="\n")
    if core.code.lifting:
        files["base_matrix.txt"] = _base_matrix(core.code)
    for name, table in zip(("test_vectors", "trace"), testbench(core, stream), strict=True):
        files[f"{name}.csv"] = table.to_csv(index=False, lineterminator="\n")
    return files
