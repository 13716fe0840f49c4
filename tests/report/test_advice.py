"""The commands that `report` and `rank` suggest are pasted into a shell."""

import html
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import SMALL, gbench, rows_of, typed

from gbench.runner.planning.plan import plan_sweep

pytestmark = pytest.mark.usefixtures("figures", "few_draws")
ROOT, NAME = "my  $runs", "-it's `a`  <b>;x=1"
FOLDER = Path(ROOT, NAME)


def paste(line):
    for words in typed(line):
        gbench("", *words)


def advice():
    gbench("report", f"root={ROOT}", "--", NAME)
    page = (FOLDER / "report.html").read_text()
    return [html.unescape(each) for each in re.findall("<pre><code>(.*?)</code>", page)]


def lose(rows):
    for row in rows:
        shutil.rmtree(Path(ROOT, "jobs", row["job_id"]))
    (FOLDER / "results.csv").unlink()


def test_a_reports_commands_finish_certify_and_mend_a_sweep():
    gbench(f"{SMALL} m=4,5", f"root={ROOT}", f"name={NAME}")
    lose(rows_of(NAME, ROOT))
    paste(gbench("report", f"root={ROOT}", "--", NAME, status=2).err.partition("its jobs: ")[2])
    assert len(rows_of(NAME, ROOT)) == 2

    lose(rows_of(NAME, ROOT)[:1])
    resume, certify = advice()
    assert typed(resume) == typed(certify)[:1]
    paste(certify)
    assert [bool(row["certificate"]) for row in rows_of(NAME, ROOT)] == [True, True]

    (FOLDER / "curve.csv").write_text("spoilt")
    (words,) = typed(*advice())
    gbench("", words[0], "max_frames=64", *words[1:])  # the default is a million frames a point
    assert advice() == [] and (FOLDER / "tables" / "gains.md").exists()


def test_the_sweep_that_rank_suggests_goes_where_rank_looks():
    (words,) = typed(gbench("rank", f"root={ROOT}", status=2).err.partition("such as: ")[2])
    plan = plan_sweep([*words, "seeds=1"])
    assert (plan.root, plan.sweep.preset) == (Path(ROOT), "measures")


def test_the_keys_that_rank_suggests_are_read_as_meant():
    first, second = "it's $5, net", 'size [in] "x"'
    table = pd.DataFrame(
        {first: [1, 1, 2, 2, 3, 3], second: [4, 4, 4, 4, 8, 8], "seed": [0, 1] * 3}
    )
    table.assign(gap=table[first], measure_a=[1, 1, 2, 2, 0, 0]).to_csv("t.csv", index=False)
    offered = re.findall("add: (.*)", gbench("rank t.csv", status=2).err)
    # It orders one of three pairs rightly; with both as keys, that alone differs in one key.
    for override, tau in zip(offered, (-1 / 3, 1), strict=True):
        paste(f"gbench rank t.csv {override}")
        found = pd.read_csv("runs/ranking/ranking.csv", index_col="name")
        assert found.at["a", f"tau_{first}"] == pytest.approx(tau, abs=1e-6)
