import pytest
import torch

from gbench.core.checkpoint import seeded
from gbench.runner.worker_slot import WorkerSlot
from tests import warm_workers

torch.set_num_threads(1)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """What a test module draws on import, as for its parameters, is the same in every run."""
    with seeded(0, "collection"):
        return (yield)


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
