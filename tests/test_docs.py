import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import REPOSITORY, gbench, job_folders, rows_of, times_trained, write

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.S)


def follow(page):
    """Saves the files that a page gives, and runs its commands at smoke scale."""
    text = (REPOSITORY / "docs" / page).read_text()
    for path, content in re.findall(r"in `(mine/\S+)`[^\n]*\n\n```\w+\n(.*?)```", text, re.S):
        write(path, content)
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        command, *rest = shlex.split(line)[1:]
        if "examples" in rest or command == "audit":  # these have tests of their own
            continue
        small = {"curve": ["max_frames=2000"], "plan": ["scale=smoke"]}.get(command, [])
        if command == "code=nr":
            rest += ["code.k=40", "code.n=100"]
        if "train.floor_db=5" in rest:
            rest += ["train.steps=2", "test.frames=100"]
        if "estimator=rare" in rest:
            rest += ["channel.ebn0_db=4", "frame_errors=10", "baselines=none"]
        gbench(command, *rest, *(["scale=smoke"] if "=" in command else small))


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("reproduce", "nnms-m/tables/sample-size.md"),
        ("decoder", "nr/export/*/test_vectors.csv"),
        ("own-network", "wide/figures/wide.png"),
    ],
)
def test_a_tutorial(page, made):
    follow(f"tutorials/{page}.md")
    assert list(Path("runs").glob(made))


def test_the_tutorial_from_a_table_to_a_certified_model(capsys):
    first, last = blocks("tutorials/table.md", "python")
    exec(first)
    for line in "".join(blocks("tutorials/table.md", "sh")).replace("\\\n", " ").splitlines():
        gbench(line.removeprefix("gbench "))
    exec(last)
    assert capsys.readouterr().out.endswith("tensor([0, 0, 0, 0, 0])\n")
    assert float(rows_of("tumours")[0]["certificate"]) < 0.2
    assert Path("runs/tumours/figures/plot.png").exists()


def test_the_example_of_a_users_bound():
    follow("extending.md")
    assert all(float(row["bound_norm_product"]) > 0 for row in rows_of("conv-width"))
    page = Path("runs/conv-width/report.html").read_text()
    assert "norm_product (approximate, by your own claim)" in page
    assert {times_trained(folder) for folder in job_folders()} == {1}


def test_the_examples_of_the_python_api():
    program = "\n".join(blocks("python.md", "python"))
    out = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "galanti_corrected proved" in out and "The true error is at most 0." in out


def test_the_example_of_a_users_sweep():
    write("mine/sweep/limits.yaml", blocks("configuration.md", "yaml")[0])
    assert "nnms-limits: 9 jobs" in gbench("plan sweep=limits --config-dir mine").out


def test_the_example_of_a_built_in_network_needs_no_other_edit():
    write("mine/cnn/linear.py", blocks("development.md", "python")[0])
    settings = blocks("development.md", "yaml")[0].replace("gbench.networks.models.", "")
    write("mine/cnn/linear.yaml", settings)
    gbench("cnn=linear cnn.bias=true,false scale=smoke report=false name=x --config-dir mine")
    assert [row["n_params"] for row in rows_of("x")] == ["7850", "7840"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_example_of_an_experiment_file():
    write("mine/experiment/short.yaml", blocks("configuration.md", "yaml")[1])
    assert "short: 6 jobs" in gbench("plan +experiment=short --config-dir mine").out


def test_the_workflow_calls_targets_that_exist():
    steps = yaml.safe_load((REPOSITORY / "docs" / "ci.yml").read_text())["jobs"]["check"]["steps"]
    commands = [step["run"].split() for step in steps if "run" in step]
    assert commands and all(command[0] == "make" for command in commands)
    for command in commands:
        subprocess.run([*command, "--dry-run"], cwd=REPOSITORY, check=True, capture_output=True)


def test_the_reference_is_what_the_settings_give_and_explains_every_key():
    text = runpy.run_path(str(REPOSITORY / "docs" / "make_reference.py"))["reference"]()
    assert text == (REPOSITORY / "docs" / "reference.md").read_text(), "run make docs"
    assert "|  |" not in text and "| `decoder.checks` | null (bp, " in text


@pytest.mark.parametrize("page", ["codes", "decoders", "export", "short-codes"])
def test_the_commands_of_a_page_can_be_planned(page):
    write("published.csv", "".join(blocks("export.md", "csv")))
    lines = "".join(blocks(f"{page}.md", "sh")).splitlines()
    runs = [x[7:] for x in lines if re.match(r"gbench \S+=", x) and not re.search("file|auto", x)]
    assert runs and all(" job" in gbench(f"plan {line}").out for line in runs)
