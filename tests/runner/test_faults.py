import json
import resource
import shutil
from pathlib import Path

import pytest
import torch
from support import SMALL, gbench, job_folders, rows_of, start, times_trained, untimed

import gbench as api
from gbench.cli.expand import expand

FIXTURE = Path(__file__).parent.parent / "fixtures" / "format-1"


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_a_failed_job_is_shown_keeps_its_traceback_and_stops_no_other():
    Path("mine/bound").mkdir(parents=True)
    Path("mine/bound/own.yaml").write_text("applies_to: decoder\nfunction: own:bound\n")
    Path("mine/bound/own.py").write_text("def bound(facts):\n    return 1 / (facts.T - 2)\n")
    line = f"{SMALL} decoder.T=1,2,3 --config-dir mine"
    lines = gbench(line, status=1).out.splitlines()
    assert "FAILED decoder.T=2 seed=0: ZeroDivisionError" in lines[2]
    assert "Traceback" in Path(lines[2].split("See ")[1]).read_text()
    assert [row["T"] for row in rows_of("nnms-T")] == ["1", "3"]
    assert "ZeroDivisionError" in gbench("status nnms-T", status=1).out

    Path("mine/bound/own.py").write_text("def bound(facts):\n    return 1 / (facts.T + 2)\n")
    gbench(line)
    assert [float(row["bound_own"]) for row in rows_of("nnms-T")] == [1 / 3, 1 / 4, 1 / 5]
    assert [times_trained(folder) for folder in job_folders()] == [1, 1, 1]


def test_truncated_files_are_named_and_only_they_are_made_again():
    line = f"{SMALL} seeds=5"
    gbench(line)
    before, folders = untimed(rows_of("nnms")), job_folders()
    truncate(folders[0] / "result.json")
    truncate(next(folders[1].glob("scores/*")))
    truncate(folders[2] / "weights.safetensors")
    shutil.rmtree(folders[3])
    folders[3].mkdir()
    (folders[3] / "checkpoint.safetensors").write_bytes(b"cut sh")
    assert gbench("status nnms", status=1).out.count("truncated") == 3
    output = gbench(line).out
    assert output.count("truncated or damaged") >= 4 and "checkpoint.safetensors" in output
    assert [times_trained(folder) for folder in folders] == [1, 1, 2, 1, 1]
    assert untimed(rows_of("nnms")) == before


def test_a_full_disk_fails_only_the_job_that_does_not_fit():
    line = f"{SMALL} code=tanner decoder.T=200,2"
    gbench(f"{SMALL} root=warm")  # so that compiled kernels need not be written

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    process = start(line, preexec_fn=limit)
    output = process.communicate()[0]
    assert process.returncode == 1 and "No room to write" in output and "Traceback" not in output
    assert len(rows_of("nnms-T")) == 1 and not list(Path("runs").rglob("*.partial"))
    assert "1 to run" in gbench(line).out


def test_an_unwritable_root_or_job_folder_gets_a_message(caplog):
    Path("file").touch()
    assert "Cannot use" in gbench(f"{SMALL} root=file/runs", status=2).err
    first = expand(SMALL.split()).sweep.orders[0]
    Path("runs/jobs").mkdir(parents=True)
    Path("runs/jobs", first.job_id).touch()
    gbench(f"{SMALL} seeds=2", status=1)
    assert "Cannot use" in caplog.text and len(rows_of("nnms")) == 1


def test_a_newer_format_is_refused_and_left_alone():
    shutil.copytree(FIXTURE, "runs")
    for folder in job_folders():
        content = json.loads((folder / "result.json").read_text()) | {"format_version": 99}
        (folder / "result.json").write_text(json.dumps(content))
    assert "upgrade gbench" in gbench("status decoder", status=2).err


@pytest.mark.parametrize("name", ["decoder", "network"])
def test_format_1_opens_whole(name):
    shutil.copytree(FIXTURE, "runs")
    (stored,) = rows_of(name)
    command = json.loads(Path("runs", name, "sweep.json").read_text())["command"]
    assert "1 finished, 0 new" in gbench(command.replace("gbench", "plan", 1)).out
    Path("runs", name, "results.csv").unlink()
    gbench(f"status {name}")
    assert stored.items() <= rows_of(name)[0].items()
    assert "verified" in gbench(f"verify {name}").out
    assert isinstance(api.load_job(stored["job_id"]), torch.nn.Module)
    gbench(f"rescore {name} delta=0.01 name=again")
    for column in ("train_error", "test_error", "certified_test_error"):
        assert float(rows_of("again")[0][column]) == pytest.approx(float(stored[column]), abs=1e-9)
