"""Each method holds as often as δ promises, and stops holding without its complexity term."""

import copy
import functools
import math
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from scipy import stats
from support import channel_of, decoder_of, tanner, trained
from torch import nn

from gbench.bounds import limits
from gbench.certificates.catalogue import method_named
from gbench.certificates.compression import method as compression
from gbench.certificates.compression.modules import ModuleCode
from gbench.certificates.risks import Risk
from gbench.core.modules import load_module_arrays, module_arrays, outputs_of
from gbench.decoding.description import MessagePassingCode
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import measure
from gbench.networks.certificates.laplace import head
from gbench.networks.certificates.laplace import method as laplace
from gbench.networks.certificates.pac_bayes import gibbs, training
from gbench.networks.margins import Examples, errors_at, margins_of
from gbench.networks.risks import ERROR
from gbench.training.checkpoint import Checkpointer

DELTA, FEATURES = 0.1, 60
# Samples are drawn from this population, so a predictor's true error is a finite sum.
generator = torch.Generator().manual_seed(0)
INPUTS = torch.randn(4000, FEATURES, generator=generator) * torch.tensor([3.0] + [1.0] * 59)
POPULATION = Examples(INPUTS, (INPUTS[:, 0] + torch.randn(4000, generator=generator) > 0).long())


@torch.no_grad()
def errors(model, data):
    return errors_at(margins_of(model(data.images), data.labels))


class LinearProblem:
    """Least squares on 100 samples of 60 features, which overfits."""

    m, classes, standardisation, risks, variants = 100, 2, (0.0, 1.0), (ERROR,), 1
    set_aside, samples = 0, SimpleNamespace(shape=(FEATURES,), classes=2)
    config = SimpleNamespace(
        cnn=SimpleNamespace(described_as=lambda *_: None, made_up=lambda *_: [INPUTS[:8]])
    )

    outputs = staticmethod(outputs_of)

    def __init__(self, seed):
        self.seed = seed
        rows = torch.randint(4000, (self.m + 200,), generator=torch.Generator().manual_seed(seed))
        self.examples, self.test_inputs = POPULATION.take(rows[: self.m]), INPUTS[rows[self.m :]]
        self.job = SimpleNamespace(usable=self.trained)

    def part(self, start):
        return self.examples

    def standardisation_from(self, count):
        return self.standardisation

    def before_and_after(self):
        return self.initial(), self.trained()

    def disagreement(self, model):
        return errors(self.trained(), Examples(self.test_inputs, model(self.test_inputs).argmax(1)))

    def initial(self):
        model = nn.Linear(FEATURES, 2, bias=False)
        nn.init.zeros_(model.weight)
        return model

    def trained(self, count=None):
        data, model = self.examples.take(slice(count)), self.initial()
        targets = 2.0 * nn.functional.one_hot(data.labels, 2) - 1
        model.weight.data = (torch.linalg.pinv(data.images) @ targets).T.contiguous()
        return model

    def fit(self, count, checkpoints):
        return module_arrays(self.trained(count)), {}

    def fitted(self, weights, notes):
        load_module_arrays(model := self.initial(), weights)
        return model

    def losses(self, model, start=0, end=None):
        return {"error": errors(model, self.examples.take(slice(start, end)))}

    def description_code(self):
        return ModuleCode(self.trained, self.initial)

    def checkpoints(self, name):
        return Checkpointer()

    def true_error(self, model):
        torch.manual_seed(0)
        return errors(model, POPULATION).mean


class DecoderProblem:
    """NNMS on 100 frames, which it learns by heart."""

    m, code, risks = 100, tanner(), (Risk("error"),)

    def __init__(self, seed):
        self.seed, decoder = seed, decoder_of(self.code, "nnms")
        self.decoder = trained(decoder, self.stream("train").take(self.m), 300, 0.03, self.m)
        self.spec = decoder.config

    def stream(self, name):
        return FrameStream(self.code, channel_of("awgn", 2.0), self.seed, name)

    def trained(self):
        return copy.deepcopy(self.decoder)

    def losses(self, model, start=0):
        return {"error": measure(model, self.stream("train"), self.m).ber}

    def description_code(self):
        return MessagePassingCode(self.spec, self.trained, self.stream("train"), self.m)

    def true_error(self, model):
        return measure(model, self.stream("test"), 20_000).ber.mean


DecoderProblem = functools.cache(DecoderProblem)  # each seed is tried with and without its bits


def without(patch, inequality, **counts):
    whole = limits._INEQUALITIES[inequality]
    patch.setitem(limits._INEQUALITIES, inequality, lambda **given: whole(**given | counts))


def without_bits(patch):
    patch.setattr(compression, "kl_certificate", lambda *_: 0)  # which ends the search early
    for inequality in ("chernoff", "betting"):
        without(patch, inequality, bits=0)


def without_divergence(patch):
    for module in (gibbs, training):
        patch.setattr(module, "divergence", lambda *_: torch.zeros(()))


def without_density(patch):
    patch.setattr(laplace, "Head", lambda features, outputs, m: head.Head(features, outputs, 1e9))
    without(patch, "drawn", divergence=0)


def without_k(patch):
    without(patch, "sample_compression", k=0)


def without_width(patch):
    patch.setattr(limits, "upper_limit", lambda losses, delta: losses.mean)


CASES = {
    "compression": (LinearProblem, 12, without_bits),
    "compression of a decoder": (DecoderProblem, 4, without_bits),
    "holdout": (LinearProblem, 200, without_width),
    "laplace": (LinearProblem, 12, without_density),
    "pac_bayes": (LinearProblem, 12, without_divergence),
    "pick_to_learn": (LinearProblem, 30, without_k),
    "pick_to_learn_warm": (LinearProblem, 30, without_k),
}


def failures(case):
    (kind, trials, _), method, count = CASES[case], method_named(case.split()[0]), 0
    for seed in range(trials):
        problem, evidence = kind(seed), Path("evidence")
        own = dict.fromkeys(method.uses, 0.3)
        certifier = method.function(problem, **own, **method.arguments)
        evidence.write_bytes(certifier.make())
        certificate = certifier.assess(evidence).at(DELTA)["certificate"]
        assert certificate < 1
        count += certificate < problem.true_error(certifier.predictor(evidence))
    return count


@pytest.mark.parametrize("case", CASES)
def test_a_certificate_fails_no_more_often_than_delta_unless_its_term_is_removed(case, monkeypatch):
    _, trials, remove = CASES[case]
    monkeypatch.setattr(head, "_STEPS", 50)
    allowed = stats.binom.ppf(0.99, trials, DELTA)
    assert failures(case) <= math.ceil(DELTA * trials)
    remove(monkeypatch)
    assert failures(case) > allowed


class BetterThanTrained(LinearProblem):
    """Its certified predictor is far better than the model that overfitted."""

    def fit(self, count, checkpoints):
        model = self.initial()
        model.weight.data[1, 0] = 1
        return module_arrays(model), {}


def test_the_trained_models_limit_holds_and_needs_the_disagreement():
    evidence, failed = Path("evidence"), {"certificate": 0, "certificate_trained": 0}
    for seed in range(60):
        certifier = method_named("holdout").function(problem := BetterThanTrained(seed), 0.9)
        evidence.write_bytes(certifier.make())
        found, truth = certifier.conclude(evidence).at(DELTA), problem.true_error(problem.trained())
        assert found["certificate_trained"] < 1
        failed = {key: count + (found[key] < truth) for key, count in failed.items()}
    assert failed["certificate_trained"] <= DELTA * 60 < 30 < failed["certificate"]
