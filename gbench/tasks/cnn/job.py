"""Trains, measures and certifies an image classifier."""

import copy
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from gbench.bounds.occam import kl_certificate
from gbench.checkpoint import module_arrays
from gbench.files import Json, read_arrays, read_json, write_json
from gbench.tasks import runtime
from gbench.tasks.cnn.plan import Config, architecture
from gbench.tasks.contract import INITIAL_WEIGHTS, WEIGHTS, Score, Session, Trained
from gbench.vision import compression
from gbench.vision.architecture import Architecture
from gbench.vision.datasets import load_dataset
from gbench.vision.margins import Examples, errors_at, margins_of, outputs_of
from gbench.vision.network import Input, new_network
from gbench.vision.rounded_training import RoundedTrainer
from gbench.vision.scoring import score_bounds
from gbench.vision.training import Schedule, Trainer

_INPUTS_FILE = "inputs.json"


@dataclass(frozen=True)
class _Data:
    train: Examples
    test: Examples
    standardisation: tuple[float, float]

    @classmethod
    def load(cls, config: Config) -> "_Data":
        dataset = load_dataset(config.dataset)
        splits = dataset.sample(config.dataset, config.m, config.seed)
        train, test = (Examples(*map(torch.from_numpy, (s.images, s.labels))) for s in splits)
        return cls(train, test, dataset.standardisation(config.dataset, splits[0]))

    def as_network_sees(self, device: torch.device) -> "_Data":
        train, test = (x.standardised(*self.standardisation) for x in (self.train, self.test))
        return _Data(train.to(device), test.to(device), (0.0, 1.0))


def train(config: Config, session: Session) -> Trained:
    device = runtime.use_device(config, session)
    checkpoints = runtime.checkpointer(config, session)
    data, shape = _Data.load(config), architecture(config)
    inputs = {"shape": shape.input_shape, "classes": shape.classes}
    write_json(session.folder / _INPUTS_FILE, inputs | {"standardisation": data.standardisation})
    data = data.as_network_sees(device)
    network = new_network(shape, config.seed, rounded=config.cnn.kind == "tiny").to(device)
    initial = copy.deepcopy(network)

    def record(epoch: int) -> None:
        if epoch.bit_count() <= 1 or epoch % 25 == 0 or epoch == config.train.epochs:
            # gbench's own bounds only: a fault in a user's must not cost the training.
            columns = _measure(config, network, initial, data, with_users_bounds=False).columns
            checkpoints.notes.setdefault("history", []).append({"epoch": epoch, **columns})

    schedule = Schedule(**vars(config.train))
    if config.cnn.kind == "tiny":
        trainer: Trainer = RoundedTrainer(
            network, data.train, schedule, config.seed, config.cnn.bit_cost
        )
    else:
        trainer = Trainer(network, data.train, schedule, config.seed)
    outcome = _outcome(network, data.train) if trainer.run(checkpoints, record) else "diverged"
    return Trained(
        module_arrays(network),
        module_arrays(initial),
        checkpoints.notes["history"],
        runtime.training_columns(outcome, device, "torch", checkpoints),
        runtime.device_name(device),
    )


def _outcome(network: nn.Sequential, train: Examples) -> str:
    some = slice(None, None, max(1, len(train) // 2000))
    outputs, labels = outputs_of(network, train.images[some]), train.labels[some]
    # Targets are 0 and 1: outputs this far off are on their way to overflow.
    if not outputs.isfinite().all() or outputs.abs().mean() > 1e4:
        return "diverged"
    answers = outputs[outputs.std(dim=1) > 0].argmax(dim=1)
    return "collapsed" if len(answers.unique()) < min(2, len(labels.unique())) else "ok"


def load(config: Config, folder: Path, file: str = WEIGHTS) -> nn.Sequential:
    inputs = read_json(folder / _INPUTS_FILE)
    shape = Architecture.of(config.cnn, tuple(inputs["shape"]), inputs["classes"])
    network = new_network(shape, config.seed, rounded=config.cnn.kind == "tiny")
    runtime.load_weights(network, folder / file)
    return network


def model(config: Config, folder: Path, certified: bool) -> nn.Sequential:
    inputs = read_json(folder / _INPUTS_FILE)
    if certified:
        description = runtime.certified_description(folder)
        described = compression.decode(description, tuple(inputs["shape"]), inputs["classes"])
        return nn.Sequential(Input(*described.standardisation, torch.float64), *described.network())
    network = load(config, folder)
    if inputs["standardisation"] != [0, 1]:
        network.insert(0, Input(*inputs["standardisation"]))
    return network


def score(config: Config, session: Session) -> Score:
    device, folder = runtime.use_device(config, session), session.folder
    network, initial = (
        load(config, folder, file).to(device) for file in (WEIGHTS, INITIAL_WEIGHTS)
    )
    outcome = read_arrays(folder / WEIGHTS, notes_only=True)[1]["columns"]["outcome"]
    if outcome != "ok":
        return Score({"gamma": config.gamma}, {"all": f"the run {outcome}"})
    data = _Data.load(config)
    result = _measure(config, network, initial, data.as_network_sees(device))
    if config.certify:
        shape = architecture(config)
        description = runtime.stored_description(
            folder,
            lambda: compression.compress(
                shape, network.cpu(), data.train, data.standardisation, session.stop_if_asked
            ),
        )
        certified = compression.decode(description, shape.input_shape, shape.classes)
        result.columns |= certificate(config, folder, description)
        result.columns["certified_test_error"] = certified.errors(data.test).mean
    return result


def _measure(
    config: Config,
    network: nn.Sequential,
    initial: nn.Sequential,
    data: _Data,
    with_users_bounds: bool = True,
) -> Score:
    train, test = (
        margins_of(outputs_of(network, part.images), part.labels)
        for part in (data.train, data.test)
    )
    result = Score()
    result.add_errors(errors_at(train), errors_at(test))
    margin_error = errors_at(train, config.gamma).mean
    caveat = ""
    if config.dataset.scaling == "standard":
        caveat = "the inputs' mean and spread come from the training images"
    extra = config.bounds if with_users_bounds else ()
    facts, scores = score_bounds(
        network, initial, data.train.images, config.gamma, config.delta, extra, caveat
    )
    result.add_bounds(scores, "galanti", margin_error)
    result.columns |= {
        "delta": config.delta,
        "gamma": config.gamma,
        "margin_error": margin_error,
        "margin_gap": errors_at(test).mean - margin_error,
        "rho": facts and facts.rho,
        "pixel_energy": facts and facts.pixel_energy,
    }
    return result


def certificate(config: Config, folder: Path, description: bytes) -> Json:
    dataset = load_dataset(config.dataset)
    certified = compression.decode(description, dataset.shape, dataset.classes)
    errors, bits = certified.errors(_Data.load(config).train), 8 * len(description)
    return {
        "certificate": kl_certificate(errors, bits, config.delta),
        "certificate_bits": bits,
        "certified_train_error": errors.mean,
    }
