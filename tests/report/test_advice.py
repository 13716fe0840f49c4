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


def page():
    gbench("report", f"root={ROOT}", "--", NAME)
    return (FOLDER / "report.html").read_text()


def lose(rows):
    for row in rows:
        shutil.rmtree(Path(ROOT, "jobs", row["job_id"]))
    (FOLDER / "results.csv").unlink()


def test_a_reports_commands_finish_a_sweep_and_a_damaged_curve_is_named():
    gbench(f"{SMALL} m=4,5", f"root={ROOT}", f"name={NAME}")
    lose(rows_of(NAME, ROOT))
    paste(gbench("report", f"root={ROOT}", "--", NAME, status=2).err.partition("its jobs: ")[2])
    assert len(rows_of(NAME, ROOT)) == 2

    lose(rows_of(NAME, ROOT)[:1])
    paste(html.unescape(re.search("runs the rest: (.*?)</p>", page())[1]))
    assert len(rows_of(NAME, ROOT)) == 2

    (FOLDER / "curve.csv").write_text("spoilt")
    assert "cannot be read, so run gbench curve again" in page()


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
    offered = gbench("rank t.csv", status=2).err.partition("out of: ")[2].strip()
    paste(f"gbench rank t.csv {offered}")
    found = pd.read_csv("runs/ranking/ranking.csv", index_col="name")
    assert found.at["a", f"tau_{first}"] == 1  # only one pair differs in one key
