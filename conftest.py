import functools
import gc
import os
import pickle

import pytest
import torch

from gbench.core.checkpoint import seeded
from gbench.core.files import CONF_DIR
from gbench.runner.planning import compose
from gbench.runner.worker_slot import HEAP_SETTINGS, WorkerSlot
from tests import warm_workers

torch.set_num_threads(1)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """What a test module draws on import, as for its parameters, is the same in every run."""
    with seeded(0, "collection"):
        return (yield)


def pytest_configure():
    """For every process that starts from here on. The other core has tests of its own."""
    os.environ.update(HEAP_SETTINGS, OMP_NUM_THREADS="1")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all of torch


@pytest.fixture(autouse=True, scope="session")
def remembered_compositions():
    """Hydra takes a tenth of a second, and gbench's own files give the same config each time."""
    afresh, own_files_alone = compose.compose, f"hydra.searchpath=['file://{CONF_DIR}']"

    @functools.cache
    def once(name, *overrides, **options):
        return pickle.dumps(afresh(name, list(overrides), **options))

    def remembered(name, overrides, **options):
        if own_files_alone not in overrides:
            return afresh(name, overrides, **options)
        return pickle.loads(once(name, *overrides, **options))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compose, "compose", remembered)
        yield


@pytest.fixture(autouse=True, scope="session")
def forked_workers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("home")))  # for trusted code
        patch.setattr(WorkerSlot, "_start", warm_workers.start_server())
        yield


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GBENCH_CACHE", str(tmp_path / "cache"))
    with seeded(0, "test"):
        yield
    torch.set_num_threads(1)
