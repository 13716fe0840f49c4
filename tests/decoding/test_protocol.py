"""A step after a decoder keeps what the decoder can do, and no module is bypassed."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support import decoder_of, gbench, tanner, write
from torch import nn

from gbench.core.files import read_arrays
from gbench.decoding.channels.gaussian import Awgn
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.curves.checks import check_curve
from gbench.decoding.curves.settings import Curve
from gbench.decoding.decoders.min_sum import Nnms
from gbench.decoding.decoders.module import Decoder
from gbench.decoding.decoders.protocol import as_decoder, iterations
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.export import export_decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import cpu_kernels, frame_errors
from gbench.decoding.transfer import transferred
from gbench.errors import InputError
from gbench.plugins.components import located
from gbench.store.table import read_csv

SOURCE = '''
from torch import nn

from gbench.decoding.code import Code
from gbench.decoding.decoders.min_sum import MinSum, Nnms
from gbench.decoding.decoders.module import Decoder


class Negated(nn.Module):
    """A step that turns every decision round, so that leaving it out shows."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, llr, early_stop=False):
        return -self.inner(llr, early_stop)

    def core(self):
        return self.inner.core()

    def around(self, core):
        return Negated(self.inner.around(core))

    def steps_after(self):
        return [*self.inner.steps_after(), {"name": "negated"}]

    def clamp_weights(self):
        self.inner.clamp_weights()


class Backwards(Decoder):
    def forward(self, llr, early_stop=False):
        return -super().forward(llr, early_stop)


def wrapped(H, T):
    return Negated(MinSum.named("minsum", T=T).build(Code.from_matrix(H)))


def subclassed(H, T):
    return Backwards(Code.from_matrix(H), MinSum.named("minsum", T=T))


def learned(H, T):
    return Negated(Nnms.named("nnms", T=T, w=1.0).build(Code.from_matrix(H)))


def plain(H, T):
    return nn.Identity()
'''
USERS = {}
exec(SOURCE, USERS)
Negated, Backwards = USERS["Negated"], USERS["Backwards"]
SWEEP = "code=bch code.n=15 code.k=7 m=64 train.steps=5 test.frames=64 seeds=1 threads=1"
SWEEP += " report=false name=x --config-dir mine decoder=own"


def stream():
    return FrameStream(tanner(), Awgn(ebn0_db=2.0), 0, "test")


def option(function):
    write("mine/decoder/own.py", SOURCE)
    write("mine/decoder/own.yaml", f"_target_: own.{function}\nT: 2\n")


@pytest.mark.parametrize("early_stop", [False, True])
def test_steps_and_subclasses_are_run_on_a_core_that_keeps_its_kernels(early_stop, monkeypatch):
    core = decoder_of(tanner(), "nnms", T=8)
    monkeypatch.setattr(Decoder, "reference", None)
    decoders = [core, Negated(core), Backwards(tanner(), core.config), Negated(Negated(core))]
    assert [cpu_kernels(each) is not None for each in decoders] == [True, False, False, False]
    own, *others = frame_errors(decoders, stream(), 0, 512, early_stop=early_stop)
    np.testing.assert_allclose(others, [1 - own, 1 - own, own], atol=1e-5)
    other = frame_errors([core], stream(), 0, 512, early_stop=not early_stop)[0]
    assert not np.allclose(own, other, atol=1e-5)


def test_a_plain_module_is_viewed_and_not_changed():
    module = nn.Sequential(decoder_of(tanner(), "nnms"))
    keys, llr, view = list(module.state_dict()), stream().take(4).llr, as_decoder(module)
    view.clamp_weights()
    assert view.core() is None and iterations(module) is None and view.steps_after() == []
    assert torch.equal(view(llr, early_stop=True), module(llr))
    assert list(module.state_dict()) == keys and transferred(module, tanner()) is module


def test_a_step_moves_to_another_code_with_its_core():
    core, other = decoder_of(tanner(), "nnms", share="all"), CodeSpec.named("hamming").code
    core.weights["scale"].data.fill_(0.7)
    moved, llr = transferred(Negated(core), other, 9), torch.randn(4, other.n)
    assert iterations(moved) == 9 and torch.equal(moved(llr), -transferred(core, other, 9)(llr))


def test_a_subclass_is_never_replaced_by_its_base():
    own = Backwards(tanner(), Nnms())
    assert transferred(own, tanner()) is own
    for decoder in (own, Negated(own)):
        with pytest.raises(InputError, match="Backwards needs a method around"):
            transferred(decoder, tanner(), 9)


def test_a_step_is_exported_with_its_core():
    core = decoder_of(tanner(), "nnms", bits=5)
    for name, decoder in (("core", core), ("step", Negated(core))):
        Path(name).mkdir()
        export_decoder(decoder, stream(), Path(name))
    for name in ("weights.csv", "parameters.csv", "test_vectors.csv"):
        assert Path("step", name).read_text() == Path("core", name).read_text()
    facts = json.loads(Path("core/decoder.json").read_text()) | {
        "steps_after": [{"name": "negated"}]
    }
    assert json.loads(Path("step/decoder.json").read_text()) == facts
    assert list(read_arrays(Path("step/weights.safetensors"))[0]) == ["inner.weights.scale"]


@pytest.mark.parametrize("function", ["wrapped", "subclassed"])
def test_a_curve_does_not_take_the_counts_of_the_baseline_inside(function):
    option(function)
    gbench(SWEEP)
    gbench("curve x channel.ebn0_db=4 frame_errors=10 baselines=minsum threads=1")
    own, baseline = read_csv(Path("runs/x/curve.csv"))
    assert own["ber"] > 0.8 and baseline["ber"] < 0.2


def test_only_a_decoder_with_a_core_may_stop_early_in_a_curve():
    curve = Curve(channel=Awgn(ebn0_db=0.0), early_stop=True, T=7)

    def spec(function):
        return DecoderSpec.load(
            located(
                "decoder", {"_target_": f"own.{function}", "T": 2}, "own", Path("mine").absolute()
            )
        )

    option("wrapped")
    check_curve(spec("wrapped"), tanner(), curve)
    with pytest.raises(InputError, match="stop early"):
        check_curve(spec("plain"), tanner(), curve)


@pytest.mark.parametrize("recipe", ["paper", "practical"])
def test_a_step_is_trained_within_its_limits_and_stops_early_in_a_curve(recipe):
    option("learned")
    gbench(f"{SWEEP} recipe={recipe} train.lr=0.5")
    gbench("curve x channel.ebn0_db=4 frame_errors=10 early_stop=true decoder.T=4 threads=1")
    gbench("export x")
    (weights,) = Path("runs/x/export").glob("*/weights.safetensors")
    assert max(abs(each).max() for each in read_arrays(weights)[0].values()) <= 1
    assert read_csv(Path("runs/x/results.csv"))[0]["backend"] == "fused"
    assert {row["T"] for row in read_csv(Path("runs/x/curve.csv"))} == {4}
