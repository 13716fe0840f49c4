"""How long a network trains, which images it gets, and what that is said to cost."""

import numpy as np
import pytest
from support import SMALL_CNN, gbench, run_here

from gbench.networks.datasets.spec import DatasetSpec
from gbench.networks.training.settings import Training
from gbench.runner.planning.plan import plan_sweep


def converged(weight_decay, m=60_000):
    return Training(epochs=None, lr=0.01, batch_size=32, weight_decay=weight_decay).schedule(m)


def test_the_converged_schedule_follows_the_weight_decay_but_never_passes_the_papers():
    paper = Training(epochs=500, lr=0.01, batch_size=32, milestones=(60, 100, 300)).schedule(60_000)
    assert converged(0) == paper
    assert converged(1e-3).steps == pytest.approx(3 * converged(3e-3).steps, rel=1e-3)
    assert converged(3e-3).steps == converged(3e-3, m=1000).steps < paper.steps / 15
    assert converged(1e-2).steps == pytest.approx(converged(3e-3).steps, abs=4)
    assert all(converged(decay).steps <= paper.steps for decay in (1e-6, 1e-5, 1e-4))


def test_with_updates_a_sweep_over_m_changes_only_m():
    rows = run_here(f"{SMALL_CNN} seeds=1 m=40,200 train.updates=25")
    assert [row["updates"] for row in rows] == [25, 25]


def test_the_width_sweeps_deeper_networks_are_those_of_the_depth_sweep():
    def jobs(line):
        plan = plan_sweep(f"{line} scale=converged dataset=mnist5k seeds=1 cnn.depth=4".split())
        return {spec.job_id for spec in plan.sweep.jobs}

    assert jobs("sweep=depth cnn.width=16") < jobs("sweep=width")


def test_a_row_says_whether_its_run_had_settled():
    line = f"{SMALL_CNN} seeds=1 m=64 cnn.depth=1 train.lr=0.05 train.weight_decay=0.03"
    short, settled = run_here(f"{line} train.epochs=null train.updates=6,1000")
    assert (short["converged"], settled["converged"]) == (False, True)


def test_a_random_split_is_a_fresh_partition_for_each_seed():
    spec = DatasetSpec.named("mnist5k", split="random")
    first, second = (spec.sample(None, seed) for seed in (0, 1))

    def images(*splits):
        return {image.tobytes() for split in splits for image in split.images}

    assert images(first.train, first.test) == images(second.train, second.test)
    assert not images(first.train) & images(first.test)
    shared = len(images(first.test) & images(second.test))
    assert np.isclose(shared, 1000 * 1000 / 5000, rtol=0.25)


def test_a_sweep_of_years_is_announced_before_any_work():
    out = gbench("plan sweep=width scale=paper dataset=mnist5k").out
    assert "Estimated time" in out and "scale=converged" in out


def test_the_estimate_counts_only_the_pixels_that_the_kernel_computes():
    def arithmetic(scaling):
        words = f"task=cnn cnn.width=200 train.epochs=100 dataset.scaling={scaling}".split()
        return plan_sweep(words).sweep.jobs[0].typed_config().work().divisible_s

    # Under half of a digit's activations can differ from 0, until standardising fills the rest.
    assert 2 < arithmetic("standard") / arithmetic("unit") < 3


def test_the_estimate_says_when_jobs_may_end_sooner():
    assert "end sooner" in gbench("plan cnn=mlp train.stop_loss=0.1").out
    assert "end sooner" not in gbench("plan cnn=mlp train.stop_loss=null").out


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        ({"epochs": 3, "weight_decay": 1e-4}, 2 * 1875),
        ({"epochs": 30, "weight_decay": 3e-3}, 30 * 1875 - 3333 / 2),
        ({"epochs": 30, "weight_decay": 3e-3, "optimizer": "adam"}, 20 * 1875),
        # The last 10 epochs count as one, so the rest of the half constant lies before them.
        ({"epochs": 30, "weight_decay": 1e-3, "milestones": (20,)}, 20 * 1875 - (5000 - 1875)),
    ],
)
def test_settling_is_judged_over_a_third_of_the_run_or_half_a_time_constant(settings, step):
    training = Training(lr=0.01, batch_size=32, **settings)
    schedule = training.schedule(60_000)
    assert training.settling_step(schedule) == pytest.approx(step, abs=schedule.steps / 500)
