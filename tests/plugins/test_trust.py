"""A stored job runs no Python that this user has not run before."""

import json
import shutil
from pathlib import Path

import pytest
from support import SMALL, gbench, job_folders, write

import gbench as api

MARKER = Path("marker")
SOURCE = "import torch\nopen('marker', 'w')\nbuild = lambda H: torch.nn.Identity()\n"
COMMANDS = [
    "verify x",
    "export x",
    "resume x",
    "rescore x",
    "curve x max_frames=9 channel.ebn0_db=1",
]


@pytest.fixture
def as_colleague(monkeypatch):
    def switch():
        monkeypatch.setenv("XDG_DATA_HOME", str(Path("colleague").absolute()))
        MARKER.unlink(missing_ok=True)

    return switch


@pytest.fixture
def stored():
    write("mine/decoder/own.yaml", "_target_: own.build\n")
    write("mine/decoder/own.py", SOURCE)
    gbench(f"{SMALL} decoder=own certify=holdout name=x --config-dir mine")
    shutil.move("mine", "copy")
    return job_folders()[0]


def test_no_command_runs_a_colleagues_code_until_it_is_trusted(stored, as_colleague):
    assert "verified" in gbench("verify x").out  # one's own needs nothing
    as_colleague()
    for command in COMMANDS:
        error = gbench(command, status=2).err
        assert "own.py" in error and "trust=true" in error and "runs/" in error
    with pytest.raises(api.InputError, match="trust=True"):
        api.load_job(stored)
    for command in ("status x", "report x"):
        gbench(command)
    assert not MARKER.exists()

    assert "verified" in gbench("verify x trust=true").out and MARKER.exists()
    assert "verified" in gbench("verify x").out


def test_load_job_takes_trust(stored, as_colleague):
    as_colleague()
    assert api.load_job(stored, trust=True) is not None and MARKER.exists()


def test_a_named_folder_vouches_for_its_own_text_alone(stored, as_colleague):
    as_colleague()
    write("other/decoder/own.yaml", "_target_: own.build\n")
    write("other/decoder/own.py", "build = None")
    gbench("verify x --config-dir other", status=2)
    assert not MARKER.exists()
    assert "verified" in gbench("verify x --config-dir copy").out


def test_changed_text_under_a_known_digest_is_not_trusted(stored):
    path = stored / "result.json"
    path.write_text(path.read_text().replace("'marker'", "'changed'"))
    assert "trust=true" in gbench("verify x", status=2).err and not Path("changed").exists()


@pytest.mark.parametrize(
    "code",
    [
        {"_target_": "os.mkdir", "path": "marker"},
        {"__target": "os.mkdir", "path": "marker"},
        {"_target_": "gbench.core.files.write_atomically", "path": "marker", "content": ""},
        {"kind": "hamming", "_target_": "this.s"},
    ],
)
def test_any_stored_target_that_is_no_option_of_gbench_counts_as_code(code):
    gbench(f"{SMALL} certify=holdout name=x")
    path = job_folders()[0] / "result.json"
    result = json.loads(path.read_text())
    result["config"]["code"] = code
    path.write_text(json.dumps(result))
    assert "trust=true" in gbench("verify x", status=2).err and not MARKER.exists()


def test_a_stored_bound_is_code_and_its_folder_is_not_read_again(as_colleague):
    source = "def bound(facts):\n    return 1\n"
    for folder in ("mine", "copy"):
        write(f"{folder}/bound/b.yaml", "_target_: b.bound\napplies_to: decoder\n")
        write(f"{folder}/bound/b.py", source)
    gbench(f"{SMALL} certify=holdout name=x --config-dir mine")
    as_colleague()
    write("mine/bound/b.py", f"open('marker', 'w')\n{source}")
    assert "b.py" in gbench("rescore x delta=0.01", status=2).err
    assert "verified" in gbench("verify x").out  # which runs no bound
    gbench(f"plan {SMALL} --config-dir copy")
    gbench("rescore x delta=0.01 report=false")
    assert not MARKER.exists()


def test_stored_launcher_settings_that_hold_commands_are_code(as_colleague):
    gbench(f"{SMALL} name=x")
    path = Path("runs/x/sweep.json")
    words = ["launcher=slurm", "hydra.launcher.setup=['touch marker']"]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"launcher": words}))
    assert "touch marker" in gbench("resume x", status=2).err
    assert "0 to run" in gbench("resume x launcher=serial report=false").out
