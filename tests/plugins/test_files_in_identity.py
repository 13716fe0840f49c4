"""A job's id covers every file that a user's component reads or imports, and no other."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
from support import EXAMPLES, SMALL, SMALL_CNN, gbench, job_folders, rows_of, write

import gbench as api
from gbench.core.files import digest
from gbench.plugins.dependencies import changed_files
from gbench.plugins.pretrained import Intake
from gbench.runner.planning.plan import plan_sweep

LINE = f"{SMALL} decoder=own name=x --config-dir mine"


def decoder(number, above="", keys=""):
    """One that adds `number` to every LLR."""
    write("mine/decoder/own.yaml", f"_target_: own.build\npretrained_elsewhere: true\n{keys}")
    source = f"""import importlib, os, sys, torch
from pathlib import Path
{above}
class build(torch.nn.Module):
    def __init__(self, H, **keys):
        super().__init__()
        self.shift = float({number})
    def forward(self, llr):
        return llr + self.shift
"""
    Path("mine/decoder/own.py").write_text(source)


def job_id(line=LINE):
    return plan_sweep(line.split()).sweep.jobs[0].job_id


BESIDE = "Path(__file__).with_name('n.txt').read_text()"
USES = {
    "beside": ("mine/decoder/n.txt", BESIDE, "", ""),
    "on import": ("mine/decoder/n.txt", "N", f"N = {BESIDE}", ""),
    "in a list": ("n.txt", "open(keys['paths'][0]).read()", "", "paths: [n.txt]"),
    "in a folder": ("d/n.txt", "next(Path(keys['d']).iterdir()).read_text()", "", "d: d"),
    "on the path": ("lib/aid.py", "aid.N", "import aid", ""),
    "of a helper": ("n.txt", "reader.N", "import reader", ""),
    "by name": ("lib/aid.py", "importlib.import_module('a' + 'id').N", "", ""),
    "own path": ("far/away.py", "away.N", "sys.path.append('far'); import away", ""),
    "package": ("mine/decoder/parts/inner.py", "parts.N", "import parts", ""),
    "no __init__": ("mine/decoder/loose/inner.py", "inner.N", "from loose import inner", ""),
}


@pytest.mark.parametrize("kind", USES)
def test_editing_a_file_that_is_used_gives_another_job(kind, monkeypatch):
    path, *source = USES[kind]
    write("lib/reader.py", "N = open('n.txt').read()")
    write("mine/decoder/parts/__init__.py", "from .inner import N")
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path("lib").absolute())])
    monkeypatch.setattr(sys, "dont_write_bytecode", kind == "on the path")
    decoder(*source)
    ids = []
    for value in ("0", "0", "0.5", "0"):
        write(path, f"N = {value}" if path.endswith(".py") else value)
        ids.append(job_id())
    assert ids[0] == ids[1] == ids[3] != ids[2]


@pytest.mark.parametrize("new", ["d/b", "d/b/inner"])
def test_a_new_file_or_subfolder_in_a_listed_folder_gives_another_job(new):
    decoder("len(os.listdir('d'))")
    write("d/a", "")
    before = job_id()
    write(new, "")
    assert job_id() != before


def test_a_listed_folder_with_no_subfolder_enters_the_id_as_stored_jobs_have_it():
    decoder("len(os.listdir('d'))")
    write("d/a", "")
    (job,) = plan_sweep(LINE.split()).sweep.jobs
    assert job.typed_config().decoder.inputs == [["d", digest(["a"])]]
    write("d/b/inner", "")
    assert not changed_files({f"{Path('d').absolute()}/": digest(["a"])})


@pytest.mark.parametrize("listing", ["os.listdir()", "Path().rglob('*')"])
def test_the_results_and_caches_that_appear_in_a_listed_folder_are_no_input(listing):
    decoder(f"'absent' in {listing}")
    gbench(LINE)
    write("__pycache__/own.pyc", "")
    write(".git/HEAD", "")
    assert "1 finished" in gbench(LINE).out


@pytest.mark.parametrize(
    ("listing", "new"),
    [
        ("os.listdir('d')", "d/new/a.txt"),
        ("glob.glob('d/*/*.txt')", "d/new/a.txt"),
        ("glob.glob('d/*.txt')", "d/b.txt"),
        ("Path('d').rglob('*.txt')", "d/deep/deeper/b.txt"),
        ("[x for _, _, files in os.walk('d') for x in files]", "d/deep/deeper/b.txt"),
    ],
)
def test_a_bound_is_computed_again_however_it_lists_a_folder_that_has_grown(listing, new):
    write("mine/bound/own.yaml", "_target_: own.bound\napplies_to: decoder\n")
    source = f"""
        import glob, os
        from pathlib import Path
        def bound(facts):
            return float(len(list({listing})))
    """
    write("mine/bound/own.py", source)
    counts = []
    for path in ("d/deep/deeper/a.txt", new):
        write(path, "")
        gbench(f"{SMALL} name=x --config-dir mine")
        counts.append(float(rows_of("x")[0]["bound_own"]))
    assert counts[1] == counts[0] + 1


def test_an_edit_trains_again_and_a_stored_job_refuses_the_new_content():
    decoder(BESIDE)
    errors = []
    for value in ("0", "50"):
        write("mine/decoder/n.txt", value)
        assert "1 to run" in gbench(LINE).out
        errors.append(float(rows_of("x")[0]["test_error"]))
    assert errors[0] < 0.2 < errors[1]
    assert "n.txt, which the job" in gbench("rescore x.1 test.frames=50", status=2).err
    with pytest.raises(api.InputError, match="has changed"):
        api.load_job(rows_of("x.1")[0]["job_id"])


def test_weights_that_are_read_outside_python_from_a_computed_path_are_covered():
    write("mine/decoder/own.yaml", "_target_: own.build\nnumber: 3\n")
    source = """
        import safetensors.torch, torch
        class build(torch.nn.Module):
            def __init__(self, H, number):
                super().__init__()
                stored = safetensors.torch.load_file(f"shift{number}.safetensors")
                self.register_buffer("shift", stored["shift"])
            def forward(self, llr):
                return llr + self.shift
    """
    write("mine/decoder/own.py", source)
    ids = []
    for size in (0.01, 0.01, 50):
        safetensors.torch.save_file({"shift": size * torch.arange(7.0)}, "shift3.safetensors")
        gbench(LINE)
        ids.append(rows_of("x")[0]["job_id"])
    assert ids[0] == ids[1] != ids[2]
    assert float(rows_of("x.1")[0]["test_error"]) < 0.2 < float(rows_of("x")[0]["test_error"])
    with pytest.raises(api.InputError, match="decoder=own loads have changed"):
        api.load_job(ids[0])


def test_what_a_component_writes_and_where_it_lies_are_no_part_of_it():
    above = "import scipy.io\nopen('/proc/uptime').read()"
    logs = "print(1, file=open(keys['log'], 'a')) or Path(keys['log']).read_text() and 0"
    decoder(f"({logs}) + float({BESIDE})", above, "log: own.log")
    write("mine/decoder/n.txt", "0")
    gbench(LINE)
    assert "1 finished" in gbench(LINE).out
    shutil.move("mine", "moved")
    assert job_id(LINE.replace("mine", "moved")) == rows_of("x")[0]["job_id"]


def test_a_helper_package_travels_with_the_job():
    write("mine/decoder/parts/__init__.py", "")
    write("mine/decoder/parts/deep/__init__.py", "from ..plain import N")
    write("mine/decoder/parts/plain.py", "import sibling\nN = sibling.N")
    write("mine/decoder/sibling.py", "N = 0.25")
    decoder("parts.deep.N", "import parts.deep")
    gbench(LINE)
    shutil.rmtree("mine")
    assert api.load_job(job_folders()[0]).shift == 0.25


def test_a_file_that_is_first_read_under_way_fails_the_job():
    decoder("0")
    late = "llr + (float(open('late.txt').read()) if len(llr) > 8 else 0) + "
    write("mine/decoder/own.py", Path("mine/decoder/own.py").read_text().replace("llr + ", late))
    write("late.txt", "1")
    assert "late.txt only once the job is under way" in gbench(LINE, status=1).out


def test_editing_a_file_that_a_bound_reads_computes_it_again():
    write("mine/bound/own.yaml", "_target_: own.bound\napplies_to: decoder\n")
    write("mine/bound/own.py", "def bound(facts):\n    return float(open('c.txt').read())\n")
    for value in ("1.0", "2.0"):
        write("c.txt", value)
        gbench(f"{SMALL} name=x --config-dir mine")
        assert rows_of("x")[0]["bound_own"] == value


def test_a_new_file_in_a_folder_that_a_bound_lists_computes_it_again():
    write("mine/bound/own.yaml", "_target_: own.bound\napplies_to: decoder\n")
    source = """
        from pathlib import Path
        def bound(facts):
            Path("d/own.log").write_text("no input")
            return sum(float(path.read_text()) for path in Path("d").glob("*.txt"))
    """
    write("mine/bound/own.py", source)
    for name, total in (("a", "1.0"), ("b", "2.0")):
        write(f"d/{name}.txt", "1")
        gbench(f"{SMALL} name=x --config-dir mine")
        assert rows_of("x")[0]["bound_own"] == total
    assert "1 finished" in gbench(f"plan {SMALL} name=x --config-dir mine").out


def test_a_stored_job_refuses_a_new_file_in_a_folder_that_its_model_lists():
    decoder("len(os.listdir('d'))")
    write("d/a", "")
    gbench(LINE)
    write("d/b", "")
    assert "d/, which the job" in gbench("rescore x test.frames=50", status=2).err
    Path("d/b").unlink()
    assert api.load_job(rows_of("x")[0]["job_id"]).shift == 1


def test_what_a_library_opens_for_itself_is_no_part_of_the_id(monkeypatch):
    """This one lies where `pip install --target` puts it, and keeps a token and a cache."""
    source = """
        import os
        def fetch(name):
            open("hub/token").read(), os.listdir("hub"), open("hub/lock", "w")
            return 0
    """
    write("target/hub.py", source)
    write("target/hub-1.dist-info/RECORD", "hub.py,,\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path("target").absolute())])
    monkeypatch.delitem(sys.modules, "hub", raising=False)
    decoder("hub.fetch('model')", "import hub")
    ids = []
    for secret in ("one", "two"):
        write("hub/token", secret)
        write(f"hub/{secret}.cached", "")
        (job,) = plan_sweep(LINE.split()).sweep.jobs
        assert job.config["decoder"]["_reads_"] == {}
        ids.append(job.job_id)
    assert ids[0] == ids[1]


def test_loaded_statistics_enter_the_id_as_they_were_saved_and_not_as_a_trial_leaves_them():
    """A trial's sums differ with the thread count, so a worker would see other weights."""
    seen = []
    for spread in (1, 2):
        norm = torch.nn.BatchNorm1d(3)  # unwatched, as when a library loads it in another thread
        with (intake := Intake()).recording():
            norm(spread * torch.arange(12.0).view(4, 3))
        seen.append(intake.loaded)
    assert seen[0] and seen[0] == seen[1]


@pytest.mark.parametrize("option", ["loss/focal", "optimizer/signum"])
def test_an_example_alone_in_a_folder_gets_its_certificate_from_a_real_command(option):
    group, name = option.split("/")
    Path("mine", group).mkdir(parents=True)
    for suffix in (".py", ".yaml"):
        shutil.copy(EXAMPLES / f"{option}{suffix}", Path("mine", group))
    line = f"{SMALL_CNN} cnn=mlp train.{group}={name} certify=holdout name=x --config-dir mine"
    command = [Path(sys.executable).with_name("gbench"), "plan", *line.split()]
    planned = subprocess.check_output(command, text=True)
    assert job_id(line) in planned and "withheld" not in planned
