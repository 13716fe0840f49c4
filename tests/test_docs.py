import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, gbench, job_folders, rows_of, times_trained

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.S)


def test_the_example_of_a_users_bound():
    Path("mine/bound").mkdir(parents=True)
    Path("mine/bound/norm_product.py").write_text(blocks("extending.md", "python")[0])
    Path("mine/bound/norm_product.yaml").write_text(blocks("extending.md", "yaml")[0])
    for line in blocks("extending.md", "sh")[0].splitlines()[:2]:
        gbench(line.removeprefix("gbench "))
    assert all(float(row["bound_norm_product"]) > 0 for row in rows_of("conv-width"))
    assert "norm_product (approximate)" in Path("runs/conv-width/report.html").read_text()
    assert {times_trained(folder) for folder in job_folders()} == {1}


def test_the_example_of_the_python_api():
    program = blocks("extending.md", "python")[1]
    assert "galanti_corrected proved" in subprocess.check_output(
        [sys.executable, "-c", program], text=True
    )


def test_the_example_of_a_users_sweep():
    Path("mine/sweep").mkdir(parents=True)
    Path("mine/sweep/limits.yaml").write_text(blocks("configuration.md", "yaml")[0])
    assert "nnms-limits: 9 jobs" in gbench("plan sweep=limits --config-dir mine").out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
