"""Reads a decoder's weights from the tables that `export` writes.

Each parameter takes the value of one of its places. The decoder must then give the file's value at
every place, which is the one test of its sharing, its limits and its fixed settings.
"""

import json
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from gbench.core.limits import MAX_CODE_FILE_BYTES
from gbench.core.tables import NUMBER, read_table, text_bytes
from gbench.decoding.decoders.algorithm import CHANNEL_WEIGHT, OUTPUT_LAYER, PLACES
from gbench.decoding.decoders.ensemble_module import EnsembleDecoder
from gbench.decoding.decoders.module import Core
from gbench.decoding.decoders.sharing import SCHEMES, grouping
from gbench.decoding.formats import read_code
from gbench.decoding.kernels.saturation import FRACTION
from gbench.decoding.light_checks import on_graph
from gbench.errors import InputError, require

Values = dict[str, NDArray[np.float32]]  # [iterations, places] for each kind of weight

_ALMOST_HALF = 0.499


@torch.no_grad()
def import_weights(decoder: nn.Module, path: Path) -> None:
    """Loads weights that `export` wrote into a built-in decoder, in place.

    `path` is a weights.csv or parameters.csv, or for an ensemble the whole folder. It raises
    InputError if that cannot be read, or if the decoder cannot hold exactly those values.
    """
    try:
        if isinstance(decoder, EnsembleDecoder):
            _import_members(decoder, path)
        else:
            require(not path.is_dir(), "this is a folder. Name its weights.csv or parameters.csv.")
            _assign(cast(Core, decoder), _read(cast(Core, decoder), path))
    except (InputError, OSError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise InputError(f"decoder.weights={path}: {cause}") from error


def _import_members(ensemble: EnsembleDecoder, folder: Path) -> None:
    require(folder.is_dir(), "an ensemble needs the folder that export wrote.")
    try:
        facts = json.loads((folder / "decoder.json").read_bytes())
        count, doubt = facts["members"], float(facts["doubt"])
        feedback = np.array(facts["feedback"], np.float32).reshape(count, 2)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("its decoder.json is not an ensemble's.") from error
    require(count == len(ensemble.members), f"it needs decoder.members={count}.")
    ensemble.doubt.fill_(doubt)
    code = ensemble.code
    for place in range(count):
        own = folder / f"member-{place + 1}"
        h = read_code(own / "H.alist").sparse().toarray()
        graph = on_graph(code, h)
        require(
            h.shape[1] == code.n
            and graph.k == code.k == on_graph(code, np.vstack([h, code.sparse().toarray()])).k,
            f"{own.name} has the checks of another code.",
        )
        ensemble.members[place] = member = ensemble.new_member(graph)
        member.get_buffer("feedback").copy_(torch.from_numpy(feedback[place]))
        _assign(member, _read(member, own / "parameters.csv"))


def _read(decoder: Core, path: Path) -> Values:
    """Reads a table of weights, and returns an array [iterations, places] for each kind in it.

    The places are the edges, the bits or the pairs of edges, as the kind requires.
    """
    limit = MAX_CODE_FILE_BYTES
    require(text_bytes(path) <= limit, f"it is above the limit of {limit >> 20} MiB.")
    table = read_table(path, lambda names: "weight" in names, "weight, iteration and value")
    names = [name.lower() for name in table.names]
    share = next((key for key, x in SCHEMES.items() if set(x.names) <= set(names)), "none")
    check, variable = SCHEMES[share].names
    wanted = ["iteration", check, variable, f"source_{check}", "value"]
    for name in wanted:
        require(name in names, f"it has no column {name}.")
    rows: dict[str, dict[tuple[float, ...], float]] = {}
    kind, places = names.index("weight"), [names.index(name) for name in wanted]
    for line, cells in table.rows:
        texts, name = [table.digits(cells[place]) for place in places], cells[kind].lower()
        require(name in PLACES, f"line {line} has the unknown weight {cells[kind]!r}.")
        require(all(map(NUMBER.fullmatch, texts)), f"line {line} has a cell that is no number.")
        *key, value = map(float, texts)
        own = rows.setdefault(name, {})
        require(tuple(key) not in own, f"line {line} gives a weight that an earlier line gave.")
        own[tuple(key)] = value
    require(rows, "it has no weights.")
    return {name: _at_places(decoder, share, name, own) for name, own in rows.items()}


def _at_places(
    decoder: Core, share: str, name: str, rows: dict[tuple[float, ...], float]
) -> NDArray[np.float32]:
    """Returns one kind of weight as [iterations, places], from its rows in a file.

    `rows` maps (iteration, check, variable, source check) to a value, with places named as by the
    sharing `share`. If all iterations or all places are 0, a row stands for every one. A missing or
    an extra row raises InputError.
    """
    steps = 1 if name in OUTPUT_LAYER else decoder.config.T
    groups = grouping(decoder.code, share if any(any(x[1:]) for x in rows) else "all", PLACES[name])
    iterations = range(1, steps + 1) if any(key[0] for key in rows) else [0]
    keys = [(t, *label) for t in iterations for label in groups.labels.tolist()]
    for fault, odd in (("has", rows.keys() - set(keys)), ("lacks", set(keys) - rows.keys())):
        if odd:
            t, check, variable, _ = min(odd)
            raise InputError(
                f"it {fault} a {name} for iteration {t:g} at ({check:g}, {variable:g}), so it is "
                "for another code or another decoder.T."
            )
    values = np.array([rows[key] for key in keys], np.float32).reshape(len(iterations), -1)
    return np.broadcast_to(values[:, groups.index], (steps, len(groups.index)))


def _assign(decoder: Core, given: Values) -> None:
    spec, is_whole = decoder.config, "multiplier" in given or "bias" in given
    require(
        not is_whole or (spec.quantiser.bits and given.keys() >= {"multiplier", "bias"}),
        "whole numbers need both a multiplier and a bias, and decoder.bits and decoder.step.",
    )
    real = _unrounded(decoder, given) if is_whole else given
    for name, weight in decoder.named_weights().items():
        if name in real:
            groups, first = np.unique(spec.grouping(decoder.code, name).index, return_index=True)
            values = real[name][: len(weight) if weight.ndim == 2 else 1, first]
            weight[..., groups] = torch.tensor(values).view(*weight.shape[:-1], -1)
    decoder.clamp_weights()
    own = decoder.effective_weights() if is_whole else decoder.named_weights()
    found = spec.constants() | {k: x.numpy() for k, x in decoder.at_places(own).items()}
    for name in sorted(given.keys() | (set() if is_whole else spec.constants().keys())):
        default = {"offset": 0, CHANNEL_WEIGHT: FRACTION if is_whole else 1}.get(name, 1)
        wanted, has = np.broadcast_arrays(given.get(name, default), found.get(name, default))
        if (wrong := wanted.astype(np.float32) != has.astype(np.float32)).any():
            raise InputError(
                f"decoder={spec.name} would have a {name} of {has[wrong][0]:g} where the file has "
                f"{wanted[wrong][0]:g}. Choose a decoder that learns it, with the file's "
                "decoder.share, decoder.channel_weights and decoder.schedule, and a large enough "
                "decoder.w."
            )


def _unrounded(decoder: Core, given: Values) -> Values:
    """Returns real scales and offsets that round to the `given` multipliers and biases.

    It keeps to the decoder's fixed settings where it can, and the caller checks the result. Any
    channel weights are returned as real numbers too.
    """
    spec, (multiplier, bias) = decoder.config, (given["multiplier"], given["bias"])
    fixed, product = spec.constants(), bias * spec.quantiser.step / FRACTION  # scale · offset
    scale = np.full_like(bias, fixed["scale"]) if "scale" in fixed else multiplier / FRACTION
    offset = np.minimum(product / np.maximum(scale, 0.25 / FRACTION), spec.weight_limit or np.inf)
    offset = np.full_like(bias, fixed["offset"]) if "offset" in fixed else offset
    low, high = ((multiplier + x) / FRACTION for x in (-_ALMOST_HALF, _ALMOST_HALF))
    fitting = np.clip(product / np.maximum(offset, 1e-9), low, high)
    is_right = np.rint(FRACTION * scale * offset / spec.quantiser.step) == bias
    channel = {name: x / FRACTION for name, x in given.items() if name == CHANNEL_WEIGHT}
    return {"scale": np.where(is_right, scale, fitting), "offset": offset, **channel}
