"""The five figures, from the committed rows, and what a user may choose about them."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import REPOSITORY, gbench

pytestmark = pytest.mark.usefixtures("figures")
REFERENCE = REPOSITORY / "runs" / "reference"
DECODERS = [str(path) for path in REFERENCE.glob("nnms-*")]
WIDTH = str(REFERENCE / "conv-width")


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def drawn(axes, label):
    (line,) = (line for line in axes.lines if line.get_label().startswith(label))
    return dict(zip(line.get_xdata(), line.get_ydata(), strict=True))


def test_the_decoder_papers_figure_has_four_panels_with_the_rows_values(figures):
    gbench("report", *DECODERS)
    panels = figures["decoder-2"].axes
    labels = ["training set size m", "iterations T", "block length n", "column weight dᵥ"]
    assert [axes.get_xlabel() for axes in panels] == labels
    means = pd.read_csv(REFERENCE / "nnms-T" / "results.csv").groupby("T").mean(numeric_only=True)
    assert drawn(panels[1], "Adiga et al., Theorem 1") == pytest.approx(means["bound"].to_dict())
    assert len(drawn(panels[1], "Adiga et al., for NBP")) == len(means)
    light_cone = drawn(figures["decoder-2-companion"].axes[1], "Light-cone")
    assert light_cone == pytest.approx(means["bound_light_cone"].to_dict())


def test_a_cnn_figure_has_five_bounds_both_errors_and_the_gap_in_each_panel(figures):
    gbench("report", str(REFERENCE / "conv-epochs"), "name=x")
    figure = figures["cnn-1"]
    assert [axes.get_title() for axes in figure.axes] == [f"H = {h}" for h in (16, 32, 64, 200)]
    starts = ("CNN paper's extension of Golowich", "Long", "Graf", "Ledent", "test", "train")
    starts += ("Galanti et al., Theorem 3.2",)
    for axes in figure.axes:
        assert all(len(drawn(axes, start)) >= 12 for start in starts)
    assert sum("as plotted" in label for label in legend(figure)) == 4
    assert "certificate on the error (Laplace, development data)" in legend(
        figures["cnn-1-companion"]
    )


def test_no_figure_or_header_shows_the_name_of_a_column_or_a_key(figures):
    gbench("report", *DECODERS, *(str(path) for path in REFERENCE.glob("conv-*")))
    texts = [text for figure in figures.values() for text in legend(figure)]
    for axes in (axes for figure in figures.values() for axes in figure.axes):
        texts += [axes.get_xlabel(), axes.get_ylabel(), axes.get_title()]
    texts += [path.read_text().splitlines()[2] for path in Path("runs/report/tables").glob("*.md")]
    assert not [text for text in texts if re.search(r"\w_\w|[a-z]\.[a-z]", text)]
    assert {figure.get_figwidth() for figure in figures.values()} == {6.5}


def test_a_user_chooses_the_bounds_scales_width_and_style(figures):
    Path("my.mplstyle").write_bytes(b"\xef\xbb\xbflines.linewidth: 3\r\n")
    choices = "bounds=[bartlett,galanti] xscale=linear yscale=linear width=4 style=my.mplstyle"
    gbench(f"report {choices} name=x", WIDTH)
    figure, axes = figures["cnn-2"], figures["cnn-2"].axes[0]
    assert [label.split()[0] for label in legend(figure)[:3]] == ["Bartlett", "Galanti", "test"]
    assert (axes.get_xscale(), axes.get_yscale(), figure.get_figwidth()) == ("linear", "linear", 4)
    assert axes.lines[0].get_linewidth() == 3
    assert figure.legends[0].get_window_extent().width <= figure.bbox.width
    assert "Ledent" not in Path("runs/x/tables/means-conv-width.tex").read_text()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("bounds=[ledant]", "Did you mean ledent?"),
        ("yscale=lin", "linear"),
        ("width=100", "width must be"),
        ("style=absent", "absent"),
        ("style=typo", "Did you mean font.size?"),
        ("style=font", "does not have"),
        ("style=bad", "not a Matplotlib style"),
    ],
)
def test_a_bad_choice_is_refused(choice, message):
    Path("typo").write_text("# Mine\nfont.sise: 9\n")
    Path("font").write_text("font.family: No Such Font\n")
    Path("bad").write_text("font.size: large ones\n")
    assert message in gbench(f"report {choice} name=x", WIDTH, status=2).err
    assert not Path("runs").exists()


def test_two_sweeps_with_one_name_stay_apart(figures):
    for folder in ("old/conv-width", "new/conv-width"):
        shutil.copytree(WIDTH, folder)
    gbench("report old/conv-width new/conv-width")
    assert {"cnn-2", "new-conv-width"} <= figures.keys()
    assert len(list(Path("runs/report/tables").glob("means-*-conv-width.tex"))) == 2
    sweeps = pd.read_csv("runs/report/verdicts.csv")["sweep"].value_counts()
    assert sweeps["old/conv-width"] == sweeps["new/conv-width"] > 0


def test_a_sweep_never_takes_the_file_name_of_a_page_of_curves(figures):
    shutil.copytree(WIDTH, "waterfall")
    gbench("report waterfall name=x")
    assert "waterfall-2-2" in figures and "waterfall-2" not in figures


def test_a_single_point_gets_no_figure(figures):
    gbench("report name=x", str(REFERENCE / "nnms-certified"))
    assert not figures and Path("runs/x/verdicts.csv").read_text().startswith("paper,figure,claim")


def test_each_reference_folder_records_its_command():
    for folder in REFERENCE.iterdir():
        assert (folder / "command.txt").read_text().startswith("gbench "), folder
