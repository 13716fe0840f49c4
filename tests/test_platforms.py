"""What differs on other machines: wheels, the C library, and the oldest NumPy."""

import tomllib

import numpy as np
from support import REPOSITORY, channel_of, decoder_of, tanner

from gbench.decoding.export import export_decoder
from gbench.decoding.frames import FrameStream
from gbench.runner.workers import HEAP_SETTINGS


def test_a_plain_install_needs_no_rust():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert not any("constriction" in each for each in project["dependencies"])
    sources = (path.read_text() for path in (REPOSITORY / "gbench").rglob("*.py"))
    assert not any("import constriction" in source for source in sources)


def test_the_heap_settings_are_ones_that_an_old_glibc_takes():
    assert int(HEAP_SETTINGS.get("MALLOC_MMAP_THRESHOLD_", 0)) <= 32 * 2**20


def test_an_export_has_no_stray_array_where_numpy_saves_every_keyword(tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(np, "savez_compressed", lambda file, **arrays: saved.extend(arrays))
    stream = FrameStream(tanner(), channel_of("awgn", 2.0), 0, "test")
    export_decoder(decoder_of(tanner(), "nnms"), stream, tmp_path)
    assert "scale" in saved and "allow_pickle" not in saved
