"""What earlier releases stored, and what was written against their docs."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import EXAMPLES, FIXTURES, REPOSITORY, SMALL, gbench, job_folders, rows_of, write

import gbench as api
from gbench.core.files import digest_arrays
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.frames import FrameStream
from gbench.runner.planning.groups import group_files
from gbench.runner.planning.plan import plan_sweep
from gbench.store import upgrade
from gbench.store.table import read_csv

STORED = [
    (path.parent.parent.name, path.parent.name)
    for path in sorted(FIXTURES.glob("*/*/sweep.json"))
    if path.parts[-3].rpartition("-")[2] not in ("stopped", "functions")
]
IDS = json.loads((FIXTURES / "format-1-ids.json").read_text())
PINNED = json.loads((FIXTURES / "format-2-ids.json").read_text())
PINNED |= json.loads((FIXTURES / "format-3-ids.json").read_text())
FRAMES = json.loads((FIXTURES / "format-1-frames.json").read_text())


def weights():
    return {
        path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest())
        for path in Path("runs/jobs").glob("*/weights.safetensors")
    }


def assert_kept(before, after, mended=()):
    """`error_bound` came from a refuted theorem, and now follows from the proved one."""
    for old, new in zip(before, after, strict=True):
        kept = old.keys() - {"error_bound", *mended}
        assert {key: old[key] for key in kept} == {key: new[key] for key in kept}
        for key in old.keys() & set(mended) - {"wall_s"}:
            assert float(new[key] or 0) == pytest.approx(float(old[key] or 0), rel=0.1)


@pytest.mark.parametrize(("store", "name"), STORED)
def test_a_stored_sweep_opens_whole(store, name):
    shutil.copytree(FIXTURES / store, "runs")
    stored, trained = rows_of(name), weights()
    Path("runs", name, "results.csv").unlink()
    if not stored[0]["job_id"]:  # of `gbench bound`
        assert api.load_results(name)["bound"].tolist() == [float(x["bound"]) for x in stored]
        return
    assert f"{len(stored)} done" in gbench(f"status {name}").out
    assert_kept(stored, rows_of(name))
    if stored[0].get("certificate"):
        assert gbench(f"verify {name}").out.count("verified") == len(stored)
    assert isinstance(api.load_job(stored[0]["job_id"]), torch.nn.Module)

    # Whatever later releases have added is computed from the stored weights.
    assert "0 to run" in gbench(f"resume {name} threads=1 report=false trust=true").out
    intervals = ("test_error_lo", "test_error_hi", "certified_test_error_lo")
    # A network's are computed again too, and their last digits depend on the CPU.
    recomputed = intervals if stored[0]["task"] == "decoder" else ("train_loss", intervals[-1])
    if stored[0].get("certificate"):
        assert gbench(f"verify {name}").out.count("verified") == len(stored)
        for old, new in zip(stored, rows_of(name), strict=True):  # smaller, and never larger
            for key in old.keys() & {"certificate", "certificate_bits"}:
                assert float(new[key] or 0) <= float(old.pop(key) or 0)
    assert_kept(stored, rows_of(name), ["wall_s", *recomputed])
    assert weights() == trained


def test_a_store_with_users_functions_and_certificates_that_took_an_allowance_opens_whole():
    shutil.copytree(FIXTURES / "format-2-functions", "runs")
    trained = weights()
    assert "verified" in gbench("verify predictions").out
    for name in ("users", "allowance"):
        stored = rows_of(name)
        gbench(f"status {name}")
        assert_kept(stored, rows_of(name))
        assert gbench(f"verify {name} trust=true").out.count("verified") == len(stored)
        gbench(f"resume {name} threads=1 report=false trust=true")
        assert gbench(f"verify {name}").out.count("verified") == len(stored)
        for old, new in zip(stored, rows_of(name), strict=True):
            assert float(new["certificate"]) <= float(old["certificate"])
            same = old.keys() & {"job_id", "test_top_k", "bound_counting", "measure_input_gradient"}
            assert all(old[key] == new[key] for key in same)
    assert weights() == trained


def test_a_users_optimiser_and_loss_keep_their_jobs_id():
    shutil.copytree(FIXTURES / "format-2-functions", "runs")
    command = json.loads(Path("runs/users/sweep.json").read_text())["command"]
    line = command.removeprefix("gbench").replace("mine", "EXAMPLES")
    assert job_ids(line) == [rows_of("users")[0]["job_id"]]


@pytest.mark.parametrize("name", ["decoder", "network"])
def test_a_released_command_finds_its_jobs_and_their_numbers_come_out_again(name):
    shutil.copytree(FIXTURES / "format-1", "runs")
    (stored,) = rows_of(name)
    command = json.loads(Path("runs", name, "sweep.json").read_text())["command"]
    assert "1 finished, 0 new" in gbench(command.replace("gbench", "plan", 1)).out
    shutil.rmtree(Path("runs/jobs", stored["job_id"], "scores"))
    gbench(f"rescore {name} report=false")
    (row,), same = rows_of(name), ["train_error", "test_error", "certified_test_error"]
    for column in same:
        assert float(row[column]) == pytest.approx(float(stored[column]), abs=1e-9)
    # A decoder's now comes from the betting limit, and a network's pays no allowance.
    assert float(row["certified_test_error"]) < float(row["certificate"])
    assert float(row["certificate"]) <= float(stored["certificate"]) + 1e-9


def test_rescore_fills_in_a_bound_that_a_newer_release_added():
    shutil.copytree(FIXTURES / "format-1", "runs")
    assert "bound_light_cone" in gbench("rescore decoder report=false").out
    assert float(rows_of("decoder")[0]["bound_light_cone"]) > 0


@pytest.mark.parametrize("name", ["resumed-decoder", "resumed-network"])
def test_a_released_checkpoint_resumes(name):
    shutil.copytree(FIXTURES / "format-1-stopped", "runs")
    (expected,) = rows_of(name)
    Path("runs", name, "results.csv").unlink()
    gbench(f"resume {name} report=false")
    assert "Resuming" in Path("runs/jobs", expected["job_id"], "log").read_text()
    for column in ("train_error", "test_error", "bound"):
        assert float(rows_of(name)[0][column]) == pytest.approx(float(expected[column]), rel=1e-4)


@pytest.mark.parametrize("line", [line for line in IDS if ".kind=" not in line])
def test_released_jobs_keep_their_ids(line):
    assert [" ".join(job.key) for job in plan_sweep(shlex.split(line)).sweep.jobs] == IDS[line]


def job_ids(line):
    if "EXAMPLES" in line:  # with the one that was an example then
        for folder in (EXAMPLES, FIXTURES / "format-2-examples"):
            shutil.copytree(folder, "mine", dirs_exist_ok=True)
    words = shlex.split(line.replace("EXAMPLES", "mine"))
    return [job.job_id for job in plan_sweep(words).sweep.jobs][:3]


@pytest.mark.parametrize("line", PINNED)
def test_every_built_in_option_keeps_its_job_id(line):
    assert job_ids(line) == PINNED[line]


@pytest.mark.parametrize("group", ["decoder", "channel", "code", "cnn", "recipe"])
def test_every_built_in_option_is_pinned(group):
    options = group_files(group, None).keys() - {"file"}
    assert {f"{group}={option} seeds=1" for option in options} <= PINNED.keys()


def test_moving_a_built_in_components_file_changes_no_id_and_no_stored_job():
    for folder in ("gbench", "conf"):
        shutil.copytree(REPOSITORY / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    gbench("cnn=lenet scale=smoke threads=1 report=false")
    (module,) = Path("gbench").rglob("lenet.py")
    module.rename("gbench/elsewhere.py")
    option, former = Path("conf/cnn/lenet.yaml"), ".".join(module.with_suffix("").parts)
    option.write_text(option.read_text().replace(former, "gbench.elsewhere"))
    program = f"""import gbench.cli.main as cli, gbench, sys
cli.main(["plan", "cnn=lenet", "scale=smoke"])
print(gbench.load_job({str(job_folders()[0])!r}) and "gbench.elsewhere" in sys.modules)"""
    out = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "1 finished, 0 new" in out and out.endswith("True\n")


@pytest.mark.parametrize(("code", "channel", "expected"), FRAMES)
def test_the_training_frames_are_the_released_ones(code, channel, expected):
    parts = upgrade.config({"code": code, "channel": channel, "bounds": []})
    code, channel = CodeSpec.load(parts["code"]).code, ChannelSpec.load(parts["channel"])
    stream = FrameStream(code, channel, 1, "train")
    frames = stream.take(600)
    assert digest_arrays(frames.llr.numpy(), frames.symbols.numpy()) == expected


@pytest.mark.parametrize(("store", "name"), STORED)
def test_a_read_only_store_opens_and_no_file_changes(store, name):
    shutil.copytree(FIXTURES / store, "runs")
    paths, stored = [Path("runs"), *Path("runs").rglob("*")], rows_of(name)
    before = {path: path.read_bytes() for path in paths if path.is_file()}
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    try:
        assert len(api.load_results(name)) == len(stored)
        gbench(f"status {name}")
        if stored[0].get("certificate"):
            gbench(f"verify {name}")
    finally:
        for path in paths:
            path.chmod(0o755)
    if os.geteuid():  # root may write anyway, and `status` then rebuilds results.csv
        assert {p: p.read_bytes() for p in Path("runs").rglob("*") if p.is_file()} == before
    assert all(path.read_bytes() == x for path, x in before.items() if path.name != "results.csv")


@pytest.mark.parametrize("lost", ["result.json", "config.yaml", "code.npz", "history.csv"])
def test_a_format_1_job_is_repaired_and_trains_again_only_for_its_history(lost):
    shutil.copytree(FIXTURES / "format-1", "runs")
    folder, trained = Path("runs/jobs", rows_of("decoder")[0]["job_id"]), weights()
    history = read_csv(folder / "history.csv")
    (folder / lost).write_bytes((folder / lost).read_bytes()[:21])
    assert lost in gbench("status decoder", status=1).out
    gbench("resume decoder report=false")
    assert "verified" in gbench("verify decoder").out
    if lost != "history.csv":
        assert weights() == trained and read_csv(folder / "history.csv") == history


def test_a_format_1_failure_is_shown():
    shutil.copytree(FIXTURES / "format-1-stopped", "runs")
    (row,) = rows_of("resumed-decoder")
    failure = {"format_version": 1, "score_id": row["score_id"], "message": "It broke."}
    Path("runs/jobs", row["job_id"], "failure.json").write_text(json.dumps(failure))
    assert "It broke." in gbench("status resumed-decoder", status=1).out


@pytest.mark.parametrize(
    ("stored", "upgraded"),
    [
        ("launcher=serial launcher.kind=slurm", "launcher=serial"),
        ("launcher=serial hydra/launcher=submitit_local", "launcher=local"),
        ("launcher=serial hydra/launcher=joblib hydra.launcher.n_jobs=-1", "launcher=local"),
        ("launcher=local hydra.launcher.n_jobs=3", "launcher=local launcher.workers=3"),
        ("launcher=local launcher.workers=2", "launcher=local launcher.workers=2"),
        ("launcher=slurm hydra.launcher.qos=a", "launcher=slurm hydra.launcher.qos=a"),
    ],
)
def test_stored_launcher_words(stored, upgraded):
    assert upgrade.manifest({"launcher": stored.split()})["launcher"] == upgraded.split()
    plan_sweep(upgraded.split())


def test_stored_colons_and_unused_keys_are_upgraded_and_still_need_trust(monkeypatch):
    write("mine/decoder/own.yaml", "_target_: own.build\n")
    write("mine/decoder/own.py", "import torch\nbuild = lambda H: torch.nn.Identity()\n")
    gbench(f"{SMALL} decoder=own name=x --config-dir mine")
    before, path = rows_of("x"), Path("runs/x/sweep.json")
    content = json.loads(path.read_text().replace("own.build", "own:build"))
    content["jobs"][0]["config"]["channel"]["_unused_"] = {"p": 0.1}
    path.write_text(json.dumps(content))
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("colleague").absolute()))
    assert "trust=true" in gbench("resume x", status=2).err
    assert "0 to run" in gbench("resume x report=false trust=true").out
    assert rows_of("x") == before


@pytest.mark.parametrize(
    ("k", "n", "graph"),
    [(292, 320, 2), (293, 320, 1), (308, 400, 1), (308, 600, 2), (3840, 7680, 1), (3840, 16000, 2)],
)
def test_a_stored_5g_job_keeps_its_base_graph(k, n, graph):
    stored = json.loads((FIXTURES / "format-2/jobs/12f1f90aecf52e66/result.json").read_text())
    stored["config"]["code"] |= {"k": k, "n": n}
    assert CodeSpec.load(upgrade.config(stored["config"])["code"]).base_graph == graph
    today = stored["config"] | {"code": CodeSpec.named("nr", k=k, n=n).dump()}
    assert CodeSpec.load(upgrade.config(today)["code"]).base_graph == 2


def test_a_newer_format_is_refused_and_left_alone():
    shutil.copytree(FIXTURES / "format-1", "runs")
    for folder in job_folders():
        content = json.loads((folder / "result.json").read_text()) | {"format_version": 99}
        (folder / "result.json").write_text(json.dumps(content))
    for command in ("status", "resume"):
        assert "upgrade gbench" in gbench(f"{command} decoder", status=2).err
    assert all('"format_version": 99' in (x / "result.json").read_text() for x in job_folders())


def test_a_script_and_a_bound_written_against_the_first_releases_docs():
    write("mine/decoder/light.yaml", "_target_: gbench.decoder.Nnms\nT: 2\nw: 2.0\nshare: edges\n")
    write("mine/bound/own.yaml", "applies_to: decoder\nstatus: approximate\n_target_: own.bound\n")
    write(
        "mine/bound/own.py",
        """
        from gbench.bounds import Approximate, DecoderFacts, NotApplicable

        def bound(facts: DecoderFacts):
            if facts.T > 2:
                raise NotApplicable("too deep")
            return Approximate(facts.n * facts.d_v * facts.w / facts.m, facts.decoder)
        """,
    )
    gbench(f"{SMALL} decoder=nnms,light m=50,100 name=x report=true --config-dir mine")
    rows = rows_of("x")
    assert [row["bound_own"] for row in rows] == ["", "", "0.84", "0.42"]
    assert {row["theorem"] for row in rows} == {"adiga_nnms"}
    assert Path("runs/x/report.html").exists()

    decoder = api.load_job(rows[2]["job_id"][:8], root="runs")
    assert decoder(torch.ones(4, 7)).shape == (4, 7)
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 3, bias=False))
    images, labels = torch.rand(20, 1, 2, 2), torch.arange(20) % 3
    score = api.score_network(network, images, labels, gamma=1.0, delta=0.001, config_dir=None)
    assert 0 <= score.train_error <= score.margin_error and score.facts.classes == 3
    assert score.bounds["galanti_corrected"].status == "proved"
    assert (score.bounds["graf"].value, score.bounds["graf"].reason) == (
        None,
        "needs the initial weights",
    )
