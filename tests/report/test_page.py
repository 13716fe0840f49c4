import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import REPOSITORY, SMALL, SMALL_CNN, gbench, rows_of, write

from gbench.report.analysis.results import Results
from gbench.report.plots.panels import Panel
from gbench.report.plots.sheet import Picture
from gbench.report.text.table import Table
from gbench.store.table import format_csv, read_csv

REFERENCE = REPOSITORY / "runs" / "reference"
FIGURES = ["decoder-2", "cnn-1", "cnn-2", "cnn-3", "cnn-4"]
ENDS = (".pdf", ".png", "-companion.pdf", "-companion.png")


def report_of(text):
    shutil.rmtree("runs", ignore_errors=True)
    Path("runs/x").mkdir(parents=True)
    Path("runs/x/results.csv").write_bytes(text.encode())
    gbench("report x")
    assert Path("runs/x/results.csv").read_bytes() == text.encode()
    return Path("runs/x/report.html").read_text()


def test_a_spreadsheets_csv_gives_the_same_report():
    clean = (REFERENCE / "nnms-T" / "results.csv").read_text()
    table = list(csv.reader(clean.splitlines()))
    lines = [
        ";".join(re.sub(r"^(-?\d+)\.(\d+(e-\d+)?)$", r"\1,\2", c) for c in row) for row in table
    ]
    lines.insert(3, ";" * len(table[0]))
    assert report_of("\ufeffsep=;\r\n" + "\r\n".join(lines) + "\r\n\r\n") == report_of(clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task;m\ndecoder;1.000\n", "line 2: m is '1.000'"),
        ('task,m,gap\ndecoder,10,"3%"\n', "percent"),
        ("task,m,gap\ndecoder,10\n", "line 2 has 2 cells"),
        ("a,b\n1,2\n", "no header"),
        ("task,m\n", "no finished job"),
        ("task,m\ndecoder,10\ncnn,10\n", "mixes"),
    ],
)
def test_an_unreadable_csv_names_the_cause(text, message):
    Path("table.csv").write_text(text)
    assert message in gbench("report table.csv", status=2).err


def test_users_text_stays_text(final_figures):
    names = ["<b>x", "=1+1", "a_b%", "$a^{$"]
    for name in names:
        Path(f"{name}.txt").write_text(
            "1101100\n1011010\n0111001" + f"\n{'1' * 7}" * names.index(name)
        )
    paths = ",".join(f"{name}.txt" for name in names)
    gbench(SMALL, "code=file", f"code.path={paths}", "name=<b>x", "report=true")
    assert [row["code"] for row in rows_of("<b>x")] == ["<b>x", "'=1+1", "a_b%", "$a^{$"]
    page = Path("runs/<b>x/report.html").read_text()
    assert "&lt;b&gt;x" in page and "<b>x" not in page and "<td>=1+1.txt" in page
    latex = Path("runs/<b>x/tables/means-b-x.tex").read_text()
    assert r"a\_b\%" in latex and r"\textless{}b\textgreater{}x" in latex


def test_tables_escape_and_csv_round_trips():
    table = Table("t", "title", ["a|b"], [["[x](y) *z* \\"]])
    assert r"| a\|b |" in table.markdown() and r"[x\](y) \*z\* \\" in table.markdown()
    assert r"{[}x](y) {*}z{*} \textbackslash{} \\" in table.latex()
    rows = [{"code": text, "gap": -0.1} for text in ("=1+1", "'quoted", "-x", 'a,"b"', "007")]
    Path("t.csv").write_text(format_csv(rows))
    assert read_csv(Path("t.csv")) == rows


def test_gaps_that_are_negative_zero_or_in_noise_are_all_drawn():
    rows = pd.DataFrame(
        {"m": [1, 2, 3, 4, 5], "gap": [0.1, 0.001, -0.05, -0.001, 0], "gap_se": 0.01}
    )
    panel = Panel(Figure().subplots(), "m", rows["m"].to_numpy())
    panel.gap(rows, "gap", "black")
    panel.finish("gap")
    drawn = {line.get_label(): line.get_xdata().tolist() for line in panel.axes.lines[1:]}
    assert drawn == {
        "gap": [1],
        "gap, within noise": [2],
        "gap, negative (size shown)": [3],
        "gap, negative and within noise": [4],
        "exactly 0": [5],
    }


def test_own_sweeps_partial_sweeps_and_certificates_get_a_report():
    gbench(f"{SMALL} decoder.share=none,all train.lr=0.001,0.1 certify=true name=own")
    gbench(f"{SMALL_CNN} name=alone")
    shutil.rmtree(Path("runs/jobs", rows_of("own")[0]["job_id"]))
    Path("runs/own/results.csv").unlink()
    gbench("report own alone")
    page = Path("runs/report/report.html").read_text()
    assert "own is partial: 3 of 4 jobs" in page and "its predictor&#39;s test error" in page
    assert "alone: data set = mnist5k" in page and "gbench code=hamming" in page
    assert {path.name for path in Path("runs/report/figures").iterdir()} == {
        f"{name}.{kind}" for name in ("own", "alone") for kind in ("png", "pdf")
    }  # fmt: skip


@pytest.fixture(scope="module")
def reference_page(tmp_path_factory):
    """All its figures are drawn, and the papers' own are rendered too, which is slow."""
    root, render = tmp_path_factory.mktemp("report"), Picture.of

    def picture(figure, name, caption):
        return render(figure if name in FIGURES else Figure((1, 1)), name, caption)

    sweeps = (str(path.parent) for path in sorted(REFERENCE.glob("*/results.csv")))
    with mock.patch.object(Picture, "of", picture):
        gbench(f"report root={root}", *sweeps)
    return root / "report" / "report.html"


def test_the_reference_report_has_every_figure_with_its_fonts(reference_page):
    folder = reference_page.with_name("figures")
    for name in FIGURES:
        assert all((folder / f"{name}{end}").is_file() for end in ENDS)
        content = (folder / f"{name}.pdf").read_bytes()
        assert b"/FontFile2" in content and b"/Type3" not in content


def test_the_report_opens_with_the_verdicts_and_follows_the_papers(reference_page):
    page = reference_page.read_text()
    opening = page[page.index("<h1>") : page.index("<figure")]
    assert sorted(set(re.findall(r'href="#([^"]+)"', opening))) == sorted(FIGURES)
    assert 50 < len(re.sub("<[^>]+>", " ", opening).split()) < 250
    links = re.findall(r'href="#([^"]+)"', page[page.index("<nav") : page.index("</nav>")])
    sections = dict(re.findall(r'<section id="([^"]+)">(.*?)</section>', page, re.DOTALL))
    assert links == list(sections) and links[:5] == FIGURES
    assert {"curves", "certificates", "rankings"} <= set(links)
    assert not {"sweep-nnms-T", "sweep-conv-width"} & set(links)
    notes = re.findall(r'<p class="next">(.*?)</p>', page)
    assert len(notes) == len(set(notes))
    for part in (opening, sections["decoder-2"]):
        assert part.count("The gap of NNMS is O(T)") == 1


def test_lost_runs_are_marked_and_a_useless_result_gets_advice():
    gbench(f"{SMALL_CNN} train.lr=0.01,1e9 name=x report=true")
    page = Path("runs/x/report.html").read_text()
    assert "diverged or collapsed" in page and "certify=holdout gives a guarantee" in page
    results = Results.load(Path("runs/x"))
    panel = Panel(Figure().subplots(), "train.lr", results.everything["train.lr"].unique())
    panel.marks(results.everything)
    assert {line.get_label(): list(line.get_xdata()) for line in panel.axes.lines} == {
        "a run diverged or collapsed": [1e9],
        "a run had not settled": [0.01],
    }


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium")
def test_the_page_opens_with_no_error_and_no_request(reference_page, tmp_path):
    def visit(page):
        command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
        command += [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]
        command += [
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--enable-logging=stderr",
            "--dump-dom",
        ]
        command += [f"--user-data-dir={tmp_path / page.stem}"] + ["--no-sandbox"] * (
            os.geteuid() == 0
        )
        return subprocess.run(
            [*command, page.as_uri()], capture_output=True, text=True, timeout=180
        )

    # Under this policy any request is blocked, and reported on the console.
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'nonce-t'"
    probe = """<script nonce="t">onload = () => { document.title = JSON.stringify(
        [...document.images].map(image => image.naturalWidth > 0)) }</script>"""
    head = f'<head><meta http-equiv="Content-Security-Policy" content="{policy}">{probe}'
    text = reference_page.read_text().replace("<head>", head)
    (tmp_path / "page.html").write_text(text)
    (tmp_path / "control.html").write_text(text.replace("<body>", '<body><img src="absent.png">'))
    assert "CONSOLE" in visit(tmp_path / "control.html").stderr
    result = visit(tmp_path / "page.html")
    assert "CONSOLE" not in result.stderr
    loaded = json.loads(re.search(r"<title>(.*)</title>", result.stdout)[1])
    assert len(loaded) >= 8 and all(loaded)


def test_headers_in_another_letter_case_give_the_same_report():
    clean = (REFERENCE / "nnms-T" / "results.csv").read_text()
    header, rest = clean.split("\n", 1)
    headers = (header, header.upper(), header.lower(), header.title())
    assert len({report_of(f"{each}\n{rest}") for each in headers}) == 1


def test_a_users_option_of_a_built_in_class_gets_a_report():
    write("mine/decoder/light.yaml", "_target_: gbench.decoder.Nnms\nT: 2\nw: 2.0\nshare: all\n")
    gbench(f"{SMALL} decoder=nnms,light m=50,100 report=true name=x --config-dir mine")
    assert "decoder=light" in Path("runs/x/tables/sample-size.md").read_text()


def test_a_job_that_two_sweeps_share_is_counted_once():
    gbench(f"{SMALL} m=50,60 name=a")
    gbench(f"{SMALL} m=60,70 name=b")
    gbench("report a b")
    assert "3 decoders were tested" in Path("runs/report/report.html").read_text()


def test_a_table_too_wide_for_a_page_goes_on_with_its_keys():
    headers = ["m", *(f"the bound number {n}" for n in range(12))]
    latex = Table("t", "title", headers, [["100", *map(str, range(12))]]).latex()
    parts = re.findall(r"tabular}{(.*?)}\n.*?\n(.*?)\n.*?\n(.*?) \\\\", latex)
    assert len(parts) > 1 and all(line.startswith("100 & ") for *_, line in parts)
    assert [cell for *_, line in parts for cell in line.split(" & ")[1:]] == [*map(str, range(12))]
    for columns, *_ in parts:  # 6.5 inches at 10 points are 47 em
        assert sum(float(em) + 1.2 for em in re.findall(r"([\d.]+)em", columns)) <= 47
