"""Counts the learned weights on which each output bit depends.

The count follows the graph that the code really computes. An input formed as "total less own"
depends on its own edge's last message through rounding, so it reads every message at its bit.
A message reads its own weights and its check's other inputs.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbench.decoding.code import Code, Indices
from gbench.decoding.decoders.algorithm import CHANNEL_WEIGHT, Algorithm

# For each place, which output bits depend on it: 8 outputs a byte.
Readers = NDArray[np.uint8]

_OUTPUTS_AT_ONCE = 1024
_EXACT_WORK = 2**30  # places × iterations × outputs


def weights_in_view(spec: Algorithm, code: Code) -> NDArray[np.float64]:
    """Returns, for each bit j of `code.counted`, the number W_j of weights that its output uses.

    Only learned weights count, and a shared one counts once. Large codes get an upper limit.

    >>> from gbench.decoding.codes.tanner import Tanner
    >>> from gbench.decoding.decoders.min_sum import Nnms
    >>> float(weights_in_view(Nnms(share="edges"), Tanner().code).mean())
    7.0
    """
    shapes, outputs = spec.weight_shapes(code), code.counted
    places = code.edges + (len(code.pairs[0]) if "pair" in shapes else 0)
    if not shapes:
        return np.zeros(len(outputs))
    if places * min(spec.T, 32) * len(outputs) > _EXACT_WORK:
        return _tree_limit(spec, code)[outputs]
    parts = np.array_split(outputs, -(-len(outputs) // _OUTPUTS_AT_ONCE))
    return np.concatenate([_count(spec, code, part) for part in parts]).astype(float)


def cones(spec: Algorithm, code: Code, outputs: Indices) -> Iterator[tuple[str, int, Readers]]:
    """Yields (a weight's name, an iteration, which `outputs` depend on each of its parameters).

    The third part is a mask [parameters, outputs], packed 8 outputs a byte. Any weights of the
    output layer come first, as iteration 0, and then the others, last iteration first.
    """
    own = np.zeros((code.n, len(outputs)), bool)
    own[outputs, np.arange(len(outputs))] = True
    totals = np.packbits(own, axis=1)
    messages, kinds = totals[code.variable], spec.weight_kinds()
    for name, readers in (("output_channel", totals), ("output_edge", messages)):
        if name in kinds:
            yield name, 0, _by_parameter(spec, code, name, readers)
    earlier: dict[str, Readers] = {}
    for t in range(spec.T - 1, -1, -1):
        # Once every cone has stopped growing, each earlier iteration is read in the same way.
        if not (earlier and np.array_equal(earlier["before"], totals)):
            earlier = {"before": totals}
            sent, inputs, totals = _one_iteration_back(spec, code, totals)
            found = {"channel": inputs, "pair": inputs[code.pairs[0]] if "pair" in kinds else sent}
            found[CHANNEL_WEIGHT] = totals | earlier["before"]  # it is in the totals at both ends
            for name in (name for name, kind in kinds.items() if kind.each_iteration):
                earlier[name] = _by_parameter(spec, code, name, found.get(name, sent))
        yield from ((name, t, earlier[name]) for name in kinds if name in earlier)


def _one_iteration_back(
    spec: Algorithm, code: Code, totals: Readers
) -> tuple[Readers, Readers, Readers]:
    """Finds which outputs depend on an iteration's messages, its inputs, and the totals before it.

    `totals` says which depend on each bit's total after it. The first two results are by edge.
    """
    layered, totals = spec.schedule == "layered", totals.copy()
    sent, inputs = np.zeros((2, code.edges + 1, totals.shape[1]), np.uint8)
    for checks in code.layers[::-1] if layered else [slice(0, code.n_checks)]:
        table = code.edges_of_check[checks]
        edges = table[table < code.edges]
        sent[edges] = totals[code.variable[edges]]
        inputs[table] = _from_others(sent[table])
        inputs[-1] = 0
        if layered:  # a running total keeps a trace of all that was ever added to it
            totals[code.variable[edges]] |= inputs[edges]
    if not layered:
        totals = np.bitwise_or.reduce(inputs[code.edges_of_variable], axis=1)
    return sent[:-1], inputs[:-1], totals


def _from_others(values: Readers) -> Readers:
    """The union over each check's other edges, for [checks, degree, bytes]."""
    result = np.zeros_like(values)
    result[:, 1:] = np.bitwise_or.accumulate(values, axis=1)[:, :-1]
    result[:, :-1] |= np.bitwise_or.accumulate(values[:, ::-1], axis=1)[:, -2::-1]
    return result


def _by_parameter(spec: Algorithm, code: Code, name: str, readers: Readers) -> Readers:
    index = spec.grouping(code, name).index
    if not len(index):
        return readers
    order = np.argsort(index, kind="stable")
    starts = np.flatnonzero(np.diff(index[order], prepend=-1))
    return np.bitwise_or.reduceat(readers[order], starts)


def _count(spec: Algorithm, code: Code, outputs: Indices) -> Indices:
    counts, recurrent = np.zeros(len(outputs), np.int64), dict[str, Readers]()
    last: dict[str, tuple[Readers, Any]] = {}

    def readers_of_each(readers: Readers) -> Any:
        return np.unpackbits(readers, axis=1, count=len(outputs)).sum(axis=0, dtype=np.int32)

    for name, _, readers in cones(spec, code, outputs):
        if spec.iterations_apart == 1:
            recurrent[name] = readers | recurrent.get(name, readers)
        else:
            if name not in last or last[name][0] is not readers:
                last[name] = readers, readers_of_each(readers)
            counts += last[name][1]
    return sum(map(readers_of_each, recurrent.values()), counts)


def _tree_limit(spec: Algorithm, code: Code) -> NDArray[np.float64]:
    """Returns an upper limit [n] on the number of weights on which each output depends.

    It counts the computation tree as if no branch met another, but no more weights than there are.
    A layered decoder gets all of them.
    """
    shapes = spec.weight_shapes(code)
    everything = float(sum(np.prod(shape) for shape in shapes.values()))
    if spec.schedule == "layered":  # one iteration can reach across the whole graph
        return np.full(code.n, everything)
    kinds, counts = spec.weight_kinds(), np.zeros(code.n)
    each_message = {"channel": code.d_c - 1, "pair": (code.d_c - 1) * (code.d_v - 1)}
    messages = code.column_weights.astype(float)  # in view, of the last iteration
    if "output_edge" in kinds:
        counts += np.minimum(messages, shapes["output_edge"]) + 1
    each_message[CHANNEL_WEIGHT] = code.d_c  # its inputs', and that of the bit that it goes to
    counts += CHANNEL_WEIGHT in kinds  # a bit in no check has no message
    for _ in range(spec.T):
        for name in (name for name, kind in kinds.items() if kind.each_iteration):
            counts += np.minimum(messages * each_message.get(name, 1), shapes[name][1])
        by_edge = messages[code.variable]
        from_others = np.bincount(code.check, by_edge, code.n_checks)[code.check] - by_edge
        messages = np.minimum(np.bincount(code.variable, from_others, code.n), code.edges)
    return np.minimum(counts, everything)
