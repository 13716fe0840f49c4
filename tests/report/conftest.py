import pytest

from gbench.report.plots.sheet import Picture


@pytest.fixture
def figures(monkeypatch):
    """The figures that a test draws, by name. They are kept, and not rendered, which is slow."""
    drawn = {}

    def keep(figure, name, caption):
        drawn[name] = figure
        return Picture(name, caption, b"", b"")

    monkeypatch.setattr(Picture, "of", keep)
    return drawn


@pytest.fixture
def few_draws(monkeypatch):
    """For rankings whose random baselines the test does not read."""
    monkeypatch.setattr("gbench.report.analysis.ranking.chance._DRAWS", 2)
