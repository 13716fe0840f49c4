"""One command runs the papers' sweeps. `.ci/run` runs all of them, and these run parts."""

import csv
from pathlib import Path

import pytest
from support import gbench, job_folders, rows_of, times_trained, write

from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.experiments import with_experiment
from gbench.runner.planning.papers import plan_papers


def plans(*words):
    arguments = with_experiment(Arguments.parse(["scale=smoke", *words]))
    return {plan.name: plan for plan in plan_papers(arguments)}


def test_the_networks_of_a_smoke_run_learn_and_get_no_verdict():
    out = gbench("reproduce cnn-1 cnn-2 scale=smoke").out
    rows = rows_of("conv-epochs") + rows_of("conv-width")
    assert all(float(row["test_error"]) < 0.3 < float(row["certificate"]) for row in rows)
    assert "5 jobs" not in out and {times_trained(folder) for folder in job_folders()} == {1}
    assert out.count("Estimated time") == 1 and "done" not in out
    with Path("runs/report/verdicts.csv").open(encoding="utf-8") as file:
        verdicts = list(csv.DictReader(file))
    assert {row["verdict"].split(":")[0] for row in verdicts} == {"no verdict"}
    assert all(row["claim"] in out for row in verdicts if row["figure"])
    assert max(map(len, out[out.index("No verdict") : out.index("Figures:")].splitlines())) <= 100
    figures = {path.name for path in Path("runs/report/figures").glob("cnn-*.pdf")}
    assert figures == {f"cnn-{n}{kind}.pdf" for n in "12" for kind in ("", "-companion")}


def test_one_sweep_reports_to_its_own_folder_and_runs_only_once():
    line = "reproduce T scale=smoke code=hamming seeds=1 launcher=serial"
    assert "3 jobs, 0 finished" in gbench(line).out
    out = gbench(line).out
    assert "3 finished, 0 to run" in out and "Not violated" in out and "tight" not in out
    assert "nnms-nbp-T-bound" in Path("runs/nnms-T/report.html").read_text()


@pytest.mark.parametrize(
    ("words", "notice"),
    [
        ("T code=hamming seeds=1", "The runs of scale=smoke are small"),
        ("short-codes 'codes=[\"LDPC(49,24)\"]' channel.ebn0_db=4", "do not quote these numbers"),
    ],
)
def test_the_scale_and_the_name_follow_an_experiment_file(words, notice):
    write("experiment/small.yaml", "defaults:\n  - override /scale: smoke\nname: mine\n")
    assert notice in gbench(f"reproduce {words} +experiment=small launcher=serial").out
    assert Path("runs/mine/tables").exists()


def test_a_failed_job_is_named_and_the_others_are_reported():
    first = plans("snr", "code=hamming", "seeds=1")["nnms-snr"].sweep.jobs[0]
    Path("runs/jobs", first.job_id, "weights.safetensors").mkdir(parents=True)
    out = gbench("reproduce snr scale=smoke code=hamming seeds=1 launcher=serial", status=1).out
    assert (
        "1 of 3 jobs failed" in out and "status nnms-snr" in out and len(rows_of("nnms-snr")) == 2
    )
    assert Path("runs/nnms-snr/report.html").exists()


def test_a_figures_axis_wins_over_an_experiment_files_value():
    write("experiment/e.yaml", "decoder: {T: 7}\nseeds: 1\n")
    found = plans("T", "m", "+experiment=e")
    assert [job.columns["T"] for job in found["nnms-T"].sweep.jobs] == [1, 2, 3]
    assert {job.columns["T"] for job in found["nnms-m"].sweep.jobs} == {7}


def test_an_override_goes_to_the_task_that_has_its_key():
    found = plans("m", "cnn-3", "train.steps=7", "cnn.kernel=3", "seeds=4")
    assert list(found) == ["nnms-m", "nnms-nbp-m-bound", "conv-depth"]
    decoder, _, network = (plan.sweep.jobs[-1].config for plan in found.values())
    assert (decoder["train"]["steps"], network["cnn"]["kernel"]) == (7, 3)
    assert decoder["seed"] == network["seed"] == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cnn2", "Did you mean cnn-2?"),
        ("cnn-2 train.steps=5", "needs task=decoder"),
        ("sweep=T", "Name a figure"),
        ("decoder-2 cnn-4 cnn.width=0", "cnn.width must be"),
        ("T name=jobs", "reserved"),
    ],
)
def test_bad_input_is_refused_before_any_work(words, message):
    assert message in gbench(f"reproduce {words} scale=smoke", status=2).err
    assert not Path("runs").exists()
