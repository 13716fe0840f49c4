"""What training adds to an ensemble, and how its defaults do on codes outside the table."""

import math

import numpy as np
import torch

from benchmarks.decoders import code_of
from benchmarks.timing import Ratio, report
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.choosing_checks import best_graph, train_ensemble
from gbench.decoding.curves.simulation import simulate
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.frames import FrameStream
from gbench.decoding.light_checks import with_checks
from gbench.decoding.tuning import tuned_min_sum

_SPEC = DecoderSpec.named("ensemble")
_TUNING_FRAMES = 20_000
_OF_THE_TABLE = {
    "BCH(63,36)": ("bch", {"n": 63, "k": 36}),
    "Polar(64,32)": ("polar", {"n": 64, "k": 32}),
    "Polar(128,86)": ("polar", {"n": 128, "k": 86}),
    "LDPC(121,70)": ("array", {"p": 11, "rows": 5}),
}
_OTHERS = {
    "BCH(31,16)": ("bch", {"n": 31, "k": 16}),
    "Reed-Muller(64,42)": ("reed_muller", {"r": 3, "m": 6}),
    "Tanner(155,64)": ("tanner", {}),
}


def _stream(code, ebn0_db, name):
    return FrameStream(code, ChannelSpec.named("awgn", ebn0_db=ebn0_db), 0, name)


def _rates(decoder, code, ebn0_db, name="benchmark", errors=300):
    *_, last = simulate({"": decoder}, _stream(code, ebn0_db, name), errors, 2_000_000, True)
    return last[""].rates(code.n)


def _tuned(code, ebn0_db):
    return tuned_min_sum(_stream(code, ebn0_db, "train"), _TUNING_FRAMES, _SPEC.like_for_like())


def _trained(code, ebn0_db):
    train_ensemble(ensemble := _SPEC.build(code), _stream(code, ebn0_db, "train"))
    return ensemble


@torch.no_grad()
def _untrained(code, ebn0_db):
    """Eight graphs of the size that `checks=auto` takes, with one tuned scale and offset."""
    graph = best_graph(DecoderSpec.named("tuned_minsum", **_SPEC.like_for_like()), code)
    tuned, ensemble = _tuned(graph, ebn0_db), _SPEC.build(code)
    for place in range(len(ensemble.members)):
        member = ensemble.members[place] = ensemble.new_member(
            with_checks(code, graph.n_checks, place)
        )
        for name, weight in tuned.weights.items():
            member.weights[name].fill_(weight.item())
    return ensemble


def _report(work, before, after, **target):
    ends = before["ber_lo"] / after["ber_hi"], before["ber_hi"] / after["ber_lo"]
    logs = " against ".join(f"{-math.log(rates['ber']):.2f}" for rates in (after, before))
    report(work, Ratio(before["ber"] / after["ber"], *ends, 0, 0), f"−ln(BER) {logs}", **target)


def what_training_adds() -> None:
    for title, (name, sizes) in _OF_THE_TABLE.items():
        code = code_of(name, **sizes)
        before, after = (_rates(make(code, 4), code, 4) for make in (_untrained, _trained))
        _report(f"BER of the tuned ensemble / the trained one, {title}, 4 dB", before, after)


def outside_the_table() -> None:
    for title, (name, sizes) in _OTHERS.items():
        code = code_of(name, **sizes)
        ebn0_db = next(
            float(x)
            for x in np.arange(2, 9, 0.25)
            if _rates(_tuned(code, x), code, x, "search")["ber"] < 1.2e-3
        )
        before, after = (_rates(make(code, ebn0_db), code, ebn0_db) for make in (_tuned, _trained))
        work = f"BER of tuned min-sum / the ensemble, {title}, {ebn0_db:g} dB"
        _report(work, before, after, at_least=2)
