import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from support import EXAMPLES, SMALL, SMALL_CNN, gbench, job_folders, rows_of, run_here, write
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gbench as api
from gbench.core import progress
from gbench.core.files import read_arrays
from gbench.errors import StopRequested
from gbench.networks.datasets.dataset import Dataset, Split
from gbench.networks.training import augmentations
from gbench.runner.planning.plan import plan_sweep
from gbench.store.table import read_csv

# On noisy labels, the validation error falls and then rises.
OVERFITS = (
    "cnn=mlp scale=smoke dataset.label_noise=0.5 validation=0.1 train.epochs=25 report=false name=x"
)


def history(name="x"):
    return api.load_history(name)


def test_the_best_weights_are_kept_and_their_error_is_that_of_the_stored_network():
    gbench(f"{OVERFITS} train.keep=last,best")
    (last, best), lines = rows_of("x"), history().query("`train.keep` == 'best'")
    assert float(best["val_error"]) == lines["val_error"].min() < float(last["val_error"])
    assert float(last["val_error"]) == lines["val_error"].iloc[-1]
    assert "test_error" not in lines and lines["train_loss"].idxmin() > lines["val_error"].idxmin()

    config = plan_sweep(shlex.split(OVERFITS)).sweep.jobs[0].typed_config()
    part = config.dataset.sample(config.m, 0).aside["validation"]
    answers = api.load_job(best["job_id"])(torch.from_numpy(part.images)).argmax(1).numpy()
    assert len(answers) == 400 and (answers != part.labels).mean() == float(best["val_error"])


def test_patience_stops_that_many_checks_after_the_best():
    gbench(f"{OVERFITS} train.patience=3")
    errors = history()["val_error"]
    assert len(errors) == errors.idxmin() + 1 + 3 < 26
    assert int(rows_of("x")[0]["updates"]) == 4 * (len(errors) - 1)


def test_a_decoder_keeps_its_best_weights_and_stops():
    line = f"{SMALL} m=10 train.steps=400 train.lr=0.1 validation=0.1 name=x"
    gbench(f"{line} train.keep=best train.patience=2")
    (row,), lines = rows_of("x"), history()
    assert float(row["val_error"]) == lines["val_error"].min() < lines["val_error"].iloc[-1]
    assert int(row["steps"]) == lines["step"].max() == int(row["best_step"]) + 40 < 400


@pytest.mark.parametrize(
    "line", [f"{OVERFITS} train.augment=shift", f"{SMALL} train.steps=100 train.lr=0.1"]
)
def test_a_resumed_run_keeps_the_same_weights(line):
    line += " validation=0.1 train.keep=best"
    (whole,), asked = run_here(line, "whole"), iter(range(10**6))
    with pytest.raises(StopRequested), progress.watched(lambda: next(asked) == 130):
        run_here(line, "parts")
    assert list(Path("parts").glob("jobs/*/checkpoint.safetensors"))
    (parts,) = run_here(line, "parts")
    found = [read_arrays(job_folders(x)[0] / "weights.safetensors")[1] for x in ("whole", "parts")]
    assert found[0]["weights"] == found[1]["weights"] and found[0]["history"] == found[1]["history"]
    assert whole["best_step"] == parts["best_step"]


def test_parts_are_disjoint_whole_groups_and_validation_ignores_the_hold_out():
    rows = np.arange(600)
    whole = Split(rows[:, None].astype(np.float32), rows % 2, rows // 3)
    data = Dataset("made", whole, whole, 2)
    parted = data.setting_aside(0.1, 0.25)
    groups = [set(x.groups) for x in (parted.train, *parted.aside.values())]
    assert list(map(len, groups)) == [130, 20, 50] and len(set.union(*groups)) == 200
    assert sum(len(x.labels) for x in (parted.train, *parted.aside.values())) == 600
    assert (
        data.setting_aside(0.1, 0).aside["validation"].digest == parted.aside["validation"].digest
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train.keep=best", "Add validation=0.1"),
        ("train.patience=2", "Add validation=0.1"),
        ("validation=0.00001", "leave a part empty"),
        ("validation=0.5 m=3000", "above the 2,000"),
        ("train.augment=shfit", "shift"),
        ("train.augment=shift augment.pixels=-1", "augment.pixels"),
        ("history=sharpnes", "sharpness"),
        ("logger=tensorbored", "tensorboard"),
        ("certify=fresh dataset.split=random", "may train on any"),
    ],
)
def test_refusals(words, cause):
    assert cause in gbench(f"{SMALL_CNN} {words}", status=2).err
    assert not job_folders()


def test_the_rate_warms_up_and_clipping_limits_each_step():
    plain = "cnn=mlp train.optimizer=sgd train.momentum=0 train.decay=milestones train.lr=0.5"
    gbench(f"{SMALL_CNN} {plain} train.epochs=4 train.warmup=8 train.clip=0.01 name=x")
    assert list(history()["lr"]) == [0.5 / 8, 0.5 * 5 / 8, 0.5, 0.5]
    start, end = (
        read_arrays(job_folders()[0] / f"{x}.safetensors")[0] for x in ("init", "weights")
    )
    moved = np.sqrt(sum(((end[name] - start[name]) ** 2).sum() for name in start))
    assert 0 < moved <= 0.01 * 0.5 * (4.5 + 8)


def test_shift_moves_each_image_by_its_own_whole_pixels():
    images = torch.zeros(2000, 2, 5, 7)
    images[:, :, 2, 1] = torch.tensor([1.0, 2.0])
    moved = augmentations.shift(1)(images)
    places = {tuple(x) for x in moved[:, 0].nonzero()[:, 1:].tolist()}
    assert places == {(y, x) for y in (1, 2, 3) for x in (0, 1, 2)}
    assert moved[:, 1].equal(2 * moved[:, 0]) and moved.sum() == images.sum()
    mirrored = augmentations.crop_flip(0)(images)[:, 0, 2]
    assert (mirrored[:, 1] + mirrored[:, 5] == 1).all() and 900 < mirrored[:, 5].sum() < 1100


def test_affine_turns_without_stretching_an_oblong_image():
    images = torch.zeros(50, 1, 41, 81)
    images[:, 0, 20, 50] = 1
    assert augmentations.affine(0, 0, 0)(images).allclose(images, atol=1e-4)
    turned = augmentations.affine(90, 0, 0)(images)[:, 0]
    y, x = (
        turned * grid for grid in torch.meshgrid(torch.arange(41), torch.arange(81), indexing="ij")
    )
    y, x = (each.sum((1, 2)) / turned.sum((1, 2)) for each in (y, x))
    assert torch.hypot(y - 20, x - 40).sub(10).abs().max() < 0.3 and y.std() > 3


def test_a_users_augmentation_gets_plain_inputs_and_changes_only_training():
    write("mine/augment/blank.yaml", "_target_: blank.make\nkept: 0.0")
    code = """
        def make(kept: float):
            def blank(batch):
                assert batch.min() > -1e-5 and batch.max() < 1 + 1e-5
                return batch * kept
            return blank
    """
    write("mine/augment/blank.py", code)
    line = f"{SMALL_CNN} cnn=mlp dataset.scaling=standard train.epochs=8 name=x --config-dir mine"
    gbench(f"{line} train.augment=none,blank augment.kept=1,0")
    plain, same, blank = (row["test_error"] for row in rows_of("x"))
    assert float(plain) < 0.3 and float(same) == pytest.approx(float(plain), abs=0.01)
    assert not blank or float(blank) > 0.6


def test_the_history_has_any_measure_or_bound_and_ends_at_the_rows_values():
    names = "history=[param_norm,input_gradient,counting]"
    line = f"{SMALL_CNN} cnn=mlp cnn.dropout=0.2 measures=param_norm --config-dir {EXAMPLES}"
    gbench(f"{line} {names} train.augment=noise name=x")
    gbench(f"{line} train.augment=noise name=plain")
    (row,), lines = rows_of("x"), history()
    for column in ("measure_param_norm", "measure_input_gradient", "bound_counting"):
        assert lines[column].iloc[-1] == pytest.approx(float(row[column]))
    assert lines["measure_param_norm"].nunique() == 3
    assert row["train_loss"] == rows_of("plain")[0]["train_loss"]
    gbench(f"{SMALL} history=bound_light_cone name=d")
    last = history("d")["bound_light_cone"].iloc[-1]
    assert last == pytest.approx(float(rows_of("d")[0]["bound_light_cone"]))


def test_tensorboard_gets_the_history_and_no_logger_changes_an_id():
    gbench(f"{SMALL} logger=tensorboard name=x")
    (folder,) = job_folders()
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("train_loss")
    lines = read_csv(folder / "history.csv")
    assert [x.step for x in events] == [line["step"] for line in lines]
    assert [x.value for x in events] == pytest.approx([line["train_loss"] for line in lines])
    assert "1 finished" in gbench(f"{SMALL} name=x").out


@pytest.mark.parametrize("fails_in", ["start", "call", "close"])
def test_a_logger_that_fails_loses_no_job(fails_in):
    write("mine/logger/flaky.yaml", "_target_: flaky.Flaky\nwhere: start")
    code = """
        class Flaky:
            def __init__(self, folder, settings, where: str):
                self.where = where
                assert where != "start", "no server"
            def __call__(self, step, line):
                assert self.where != "call" or step < 2, "no server"
            def close(self):
                raise SystemExit("no server")
    """
    write("mine/logger/flaky.py", code)
    out = gbench(f"{SMALL} logger=flaky logger.where={fails_in} name=x --config-dir mine").out
    assert out.count("logger=flaky failed") == 1 and "no server" in out
    assert rows_of("x")[0]["outcome"] == "ok" and history()["step"].max() == 10
