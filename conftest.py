import functools
import gc
import io
import os
import pickle
import warnings

import pytest
import torch
from omegaconf import OmegaConf

from gbench.core.files import CONF_DIR
from gbench.core.generators import seeded
from gbench.report.plots.sheet import Picture
from gbench.runner import workers
from gbench.runner.planning import compose

RENDER = Picture.of

torch.set_num_threads(1)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """What a test module draws on import, as for its parameters, is the same in every run."""
    with seeded(0, "collection"):
        return (yield)


def pytest_configure():
    """For every process that starts from here on. The other core has tests of its own."""
    os.environ.update(workers.HEAP_SETTINGS, OMP_NUM_THREADS="1")


def pytest_collection_modifyitems(items):
    """One process compiles the kernels, which share parts, before any worker has to.

    The other starts from the middle of the list, with tests that need none.
    """
    first = [f"test_{name}.py" for name in ("layered", "integers", "kernels", "decoders")]
    first += ["decoding", "audit", "cli", "core", "networks", "certificates"]

    def place(item):
        return min((first.index(x) for x in item.path.parts[-2:] if x in first), default=len(first))

    items.sort(key=place)


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all of torch
    gc.set_threshold(100_000)  # as the command does


@pytest.fixture(autouse=True, scope="session")
def remembered_compositions():
    """Hydra takes a tenth of a second, and gbench's own files give the same config each time."""
    afresh, own = compose.compose, f"'file://{CONF_DIR}'"
    examples = f"'file://{CONF_DIR.with_name('examples')}'"
    own_files_alone = {f"hydra.searchpath=[{own}]", f"hydra.searchpath=[{examples},{own}]"}

    @functools.cache
    def once(name, *overrides, **options):
        return pickle.dumps(afresh(name, list(overrides), **options))

    def remembered(name, overrides, **options):
        if own_files_alone.isdisjoint(overrides):
            return afresh(name, overrides, **options)
        return pickle.loads(once(name, *overrides, **options))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compose, "compose", remembered)
        yield


@pytest.fixture(autouse=True, scope="session")
def remembered_yaml():
    """With a user's folder Hydra composes afresh, but most files still have the same text."""
    afresh = OmegaConf.load
    parsed = {}

    def remembered(file):
        if not isinstance(file, io.TextIOBase):
            return afresh(file)
        text = file.read()
        if text not in parsed:
            file.seek(0)
            parsed[text] = pickle.dumps(afresh(file))
        return pickle.loads(parsed[text])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OmegaConf, "load", remembered)
        yield


@pytest.fixture(autouse=True)
def draft_figures(monkeypatch):
    """Draws each figure once and small. Layout and fonts take several times as long."""

    def draft(figure, name, caption):
        png = io.BytesIO()
        figure.set_layout_engine("none")
        with warnings.catch_warnings(action="ignore"):  # of missing glyphs
            figure.savefig(png, format="png", dpi=50)
        return Picture(name, caption, png.getvalue(), b"")

    monkeypatch.setattr(Picture, "of", draft)


@pytest.fixture
def final_figures(draft_figures, monkeypatch):
    """Renders figures as users get them."""
    monkeypatch.setattr(Picture, "of", RENDER)


@pytest.fixture(autouse=True, scope="session")
def one_server(tmp_path_factory):
    """Each test has variables of its own, and only those that libraries read need a new server."""
    read = ("PYTHON", "NUMBA_", "TRITON_", "CUDA_", "XDG_CACHE", "XDG_CONFIG", "HOME")

    def variables():
        return {name: value for name, value in os.environ.items() if name.startswith(read)}

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("home")))  # for trusted code
        patch.setattr(workers, "variables", variables)
        yield


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GBENCH_CACHE", str(tmp_path / "cache"))
    with seeded(0, "test"):
        yield
    torch.set_num_threads(1)
