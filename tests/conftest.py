import pytest
import torch

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GBENCH_CACHE", str(tmp_path / "cache"))
    yield
    torch.set_num_threads(1)
