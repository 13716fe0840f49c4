"""Each command that a run, `status` or `verify` suggests is pasted into bash, and must work."""

import re
import shutil

import numpy as np
import pytest
from support import SMALL, gbench, job_folders, rows_of, typed, write

from gbench.runner.planning.plan import plan_sweep

NAME, ROOT = """-it's "a" $(touch marker); b=`c`""", "my runs & $HOME"


def paste(text, status=0):
    (command,) = re.findall(r": +(gbench [a-z]+ .*)$", text, re.M)
    (words,) = typed(command)
    return gbench("", *words, status=status)


def test_from_a_failed_run_to_its_status_and_on_to_a_verified_certificate():
    write("mine/bound/b.yaml", "_target_: b.bound\napplies_to: decoder\n")
    write("mine/bound/b.py", "import os\nbound = lambda facts: 1 / os.path.exists('mended')\n")
    run = gbench(f"{SMALL} --config-dir mine", f"name={NAME}", f"root={ROOT}", status=1)
    status = paste(run.out, status=1)
    assert "ZeroDivisionError" in status.out
    write("mended", "")
    paste(status.out)
    assert rows_of(NAME, ROOT)[0]["bound_b"] == "1.0"

    verify = ("verify", f"root={ROOT}", "--", NAME)
    paste(gbench(*verify, status=2).err)
    assert "verified" in gbench(*verify).out
    paste(gbench("export certified=holdout", *verify[1:], status=2).err)
    assert "certified by holdout" in gbench("export certified=holdout", *verify[1:]).out

    shutil.rmtree(job_folders(ROOT)[0])
    paste(gbench("rescore", *verify[1:], status=2).err)
    assert "verified" in gbench(*verify).out


@pytest.mark.parametrize("text", ["a, b's [c]", "null", "1e3"])
def test_a_jobs_own_command_repeats_it(text):
    rows = np.random.default_rng(0).random((30, 2))
    write(
        f"{NAME}.csv", f'x,"{text}",label\n' + "".join(f"{a},{b},{int(a > b)}\n" for a, b in rows)
    )
    write("my conf/cnn/own.yaml", "_target_: own.build\ntitle: x\n")
    write("my conf/cnn/own.py", "import torch\nbuild = lambda **_: torch.nn.Linear(1, 2)\n")
    words = ["cnn=own", f'cnn.title="{text}"', "dataset=file", f"dataset.path={NAME}.csv"]
    words += [f'dataset.ignore=["{text}"]', "seeds=2", "--config-dir", "my conf"]
    job = plan_sweep(words).sweep.jobs[1]
    assert [again.key for again in plan_sweep(*typed(job.command)).sweep.jobs] == [job.key]
