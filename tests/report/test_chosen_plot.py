from pathlib import Path

import pytest
from support import REPOSITORY, SMALL, SMALL_CNN, gbench

import gbench as api
from gbench.report.plots.sheet import Picture


@pytest.fixture
def figures(monkeypatch):
    found, draw = {}, Picture.of

    def remember(figure, name, caption):
        found[name] = figure
        return draw(figure, name, caption)

    monkeypatch.setattr(Picture, "of", remember)
    return found


def test_lines_are_means_over_seeds_and_never_over_other_settings(figures):
    gbench(f"{SMALL} m=20,200 decoder.T=1,2 train.lr=0.01,0.1 seeds=2 name=x")
    gbench("report x x=m y=test_error panel=decoder.T")
    means = api.load_results("x").groupby(["decoder.T", "train.lr", "m"])["test_error"].mean()
    drawn = [y for axes in figures["plot"].axes for line in axes.lines for y in line.get_ydata()]
    assert drawn == pytest.approx(list(means)) and Path("runs/x/figures/plot.png").exists()

    gbench("report x x=train_error y=gap hue=m")
    rows = api.load_results("x")
    for line, (_, part) in zip(figures["plot"].axes[0].lines, rows.groupby("m"), strict=True):
        assert line.get_xydata().tolist() == part[["train_error", "gap"]].to_numpy().tolist()

    for words, cause in {
        "x=m": "both x= and y=",
        "x=m y=test_eror": "test_error",
        "x=m y=decoder": "not a column of numbers",
        "x=step y=gap": "do not stand together",
        "x=m y=seed yscale=log": "log axis",
    }.items():
        assert cause in gbench(f"report x {words}", status=2).err


def test_the_history_is_drawn_and_a_report_shows_few_bounds(figures):
    gbench(f"{SMALL_CNN} validation=0.1 train.lr=0.01,0.02 name=x")
    gbench("report x x=epoch y=[train_loss,val_error] hue=train.lr")
    lines, history = figures["plot"].axes[0].lines, api.load_history("x")
    assert list(lines[3].get_ydata()) == list(history["val_error"][history["train.lr"] == 0.02])
    assert lines[3].get_label() == "validation error, learning rate = 0.02"
    bounds = [x for x in figures["x"].axes[0].get_legend_handles_labels()[1] if x.endswith(")")]
    assert (
        2 <= len(bounds) <= 3 and "Long and Sedghi" in Path("runs/x/tables/means-x.md").read_text()
    )
    gbench(f"{SMALL_CNN} validation=0.1 name=one report=true")
    assert "validation error" in figures["one"].axes[0].get_legend_handles_labels()[1]


def test_the_axis_of_a_searched_interval_is_logarithmic_if_the_interval_is(figures):
    gbench("report name=x", str(REPOSITORY / "runs" / "reference" / "mnist-search"))
    scales = {axes.get_xlabel(): axes.get_xscale() for axes in figures["trials"].axes}
    assert scales.pop("learning rate") == "log"  # from 1e-3 to 8e-3
    assert set(scales.values()) == {"linear"}
