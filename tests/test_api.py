import sys
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir
from support import SMALL, job_folders, write
from support import gbench as command

import gbench


def test_run_gives_the_rows_of_the_csv_and_so_does_load_results():
    frame = gbench.run(*SMALL.split(), "decoder.T=1,2")
    stored = pd.read_csv("runs/nnms-T/results.csv")
    assert list(frame) == list(stored) and frame["decoder.T"].tolist() == [1, 2]
    assert frame["gap"].tolist() == pytest.approx(stored["gap"].tolist(), rel=1e-12)
    assert frame["p"].isna().all()
    pd.testing.assert_frame_equal(gbench.load_results("nnms-T"), frame)


def test_it_runs_in_a_thread_beside_a_notebooks_own_hydra(tmp_path):
    write("conf/own.yaml", "a: 1")
    frames = []
    with initialize_config_dir(str(tmp_path / "conf"), version_base="1.3"):
        thread = threading.Thread(target=lambda: frames.append(gbench.run(*SMALL.split())))
        thread.start()
        thread.join()
        assert compose("own").a == 1
    assert len(frames[0]) == 1


def test_an_edited_file_is_read_again():
    sizes = []
    for matrix in ("110\n011\n", "1101\n0111\n"):
        write("h.txt", matrix)
        sizes += gbench.run(*SMALL.split(), "code=file", "code.path=h.txt")["n"].tolist()
    assert sizes == [3, 4]


def test_a_root_in_the_home_folder_serves_every_function(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    frame = gbench.run(*SMALL.split(), root="~/kept", name="x")
    assert gbench.load_results("x", "~/kept")["job_id"].equals(frame["job_id"])
    assert list(gbench.load_job(frame["job_id"][0], "~/kept").parameters())


def test_bad_input_raises():
    with pytest.raises(gbench.InputError, match=r"decoder\.T"):
        gbench.run("decoder.t=3")
    with pytest.raises(gbench.InputError, match="no sweep"):
        gbench.load_results("absent")


def test_keywords_and_lists_give_the_jobs_of_the_command():
    command(f"{SMALL} m=20,30 decoder.T=3 'train.milestones=[2],[2,4]'")
    settings = {"decoder.T": 3, "train.milestones": [[2], [2, 4]]}
    rows = gbench.run(*SMALL.split(), m=np.array([20, 30]), overrides=settings)
    assert sorted(rows["job_id"]) == [folder.name for folder in job_folders()] and len(rows) == 4


def test_a_function_from_a_notebook_is_shown_its_way_into_a_file():
    def hinge(outputs, labels):
        return outputs.sum()

    with pytest.raises(gbench.InputError, match=r"%%writefile.*mine/loss/hinge\.yaml"):
        gbench.run(overrides={"train.loss": hinge})


def test_a_notebook_gets_one_output_that_is_updated(monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda content, raw: shown.append(content["text/plain"]))
    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    module = SimpleNamespace(display=lambda content, **options: handle)
    monkeypatch.setitem(sys.modules, "IPython.display", module)
    gbench.run(code="hamming", scale="smoke", report=False)
    assert any(text.startswith("█" * 15 + "░" * 15 + " 1 of 2 jobs") for text in shown)
    assert shown[-1] == ""
