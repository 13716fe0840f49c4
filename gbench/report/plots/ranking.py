"""Draws how well each measure follows the gap as each key changes."""

import numpy as np

from gbench.report.plots.look import current_look
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import literal
from gbench.report.text.names import bound_title, column_title
from gbench.report.text.ranking import Ranking


def ranking_figure(ranking: Ranking, name: str = "ranking") -> Picture:
    """Draws a heat map of each predictor's τ with the gap, as the figure `name`.

    It has a row for each predictor, and a column for each key, the granulated τ and Kendall's τ.
    """
    columns = [*(f"tau_{key}" for key in ranking.keys), "granulated_tau", "kendall_tau"]
    taus = np.array([[row[column] for column in columns] for row in ranking.rows], float)
    labels = [_label(row["name"], row["kind"]) for row in ranking.rows]
    caption = (
        "Each cell compares runs that differ in that key alone. Blue follows the gap, and red "
        "predicts it backwards. The random baselines show their means; the table has their ranges."
    )
    with current_look().applied():
        sheet = Sheet([1.4 + 0.18 * len(taus)], 1)
        axes = sheet.grid[0, 0]
        axes.grid(visible=False)
        image = axes.imshow(taus, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
        for (row, column), tau in np.ndenumerate(taus):
            colour = "white" if abs(tau) > 0.6 else "black"
            text = "" if np.isnan(tau) else f"{tau:z.2f}"
            axes.text(column, row, text, color=colour, ha="center", va="center", fontsize=7.5)
        names = [literal(column_title(key), 24) for key in ranking.keys]
        names += ["granulated", "all pairs"]
        axes.set_xticks(range(len(names)), names, rotation=30, ha="left")
        axes.set_yticks(range(len(labels)), labels)
        axes.xaxis.tick_top()
        axes.axvline(len(ranking.keys) - 0.5, color="white", linewidth=4)
        shrink = min(1, 12 / len(taus))
        sheet.figure.colorbar(image, shrink=shrink, label="Kendall's τ with the gap")
        return sheet.picture(name, caption)


def _label(name: str, kind: str) -> str:
    title = literal(bound_title(name) if kind == "bound" else name, 32)
    return title if kind == "measure" else f"{title} ({kind})"
