"""Lays out one figure for each sweep."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gbench.bounds.catalogue import Bound
from gbench.networks.columns import CNN
from gbench.report.analysis.results import Frame, Results, grouped, sound_bounds, theorems_in
from gbench.report.plots.look import current_look
from gbench.report.plots.panels import Panel, shown_bounds
from gbench.report.plots.sheet import Picture, Sheet
from gbench.report.plots.style import MARKERS, SERIES, literal
from gbench.report.text.names import column_title, decoder_title, settings_title

_PRESET_KEYS = {"width": "cnn.width", "depth": "cnn.depth", "sharing": "cnn"}
_DECODER_COLOURS = {"nnms": 0, "nbp": 1, "minsum": 2, "noms": 3, "bp": 4}
_THEOREM_INPUTS = ["n", "d_v", "T", "m", "w", "b_lambda", "delta"]
_ERRORS = {
    "test_error": ("-", "o"),
    "train_error": ("--", "x"),
    "val_error": ("-.", "+"),
    "baseline_error": (":", "."),
    "tuned_error": ((0, (5, 1, 1, 1, 1, 1)), "+"),
    "margin_error": (":", "."),
}
# The settings that a caption names.
CAPTIONED = {
    "decoder": ["code", "channel", "modulation", "ebn0_db", "p", *_THEOREM_INPUTS],
    "cnn": ["dataset", "cnn", "depth", "width", "weight_decay", "epochs", "m"],
}


def sweep_figure(results: Results, partner: Results | None, slug: str) -> Picture | None:
    """Draws a sweep as the figure `slug`, or returns None with no usable run or only one point.

    A network with nothing swept is drawn through its epochs, if it has a history. `partner` is a
    sweep of `gbench bound` to take the bounds from.
    """
    if results.frame.empty:
        return None
    through_training = results.preset == "epochs" or not results.swept or results.trials
    if through_training and (lines := training_lines(results)) is not None:
        return _cnn_figure(results, lines, "epoch", slug)
    if results.everything[key := x_key(results)].nunique() < 2:
        return None
    if results.task == "decoder":
        return _decoder_figure(results, partner, slug)
    return _cnn_figure(results, results.frame, key, slug)


def training_lines(results: Results) -> Frame | None:
    """Returns the networks' history after epoch 0, or None if it has fewer than two epochs."""
    if results.task != "cnn" or not results.history_rows:
        return None
    lines = results.history.query("epoch > 0")
    return lines if lines["epoch"].nunique() > 1 else None


def x_key(results: Results) -> str:
    """Returns the swept key that goes along the x axis, or "task" if nothing is swept.

    That is the preset's own key, or else the one with the most values, preferring numeric keys.
    """
    if _PRESET_KEYS.get(results.preset or "") in results.swept:
        return _PRESET_KEYS[results.preset or ""]
    keys = results.swept or ["task"]
    counts = {key: results.everything[key].nunique() for key in reversed(keys)}
    is_numeric = results.frame.dtypes.map(pd.api.types.is_numeric_dtype)
    return max(counts, key=lambda key: (counts[key] > 1, is_numeric[key], counts[key]))


def bound_sweep_for(results: Results, sweeps: Sequence[Results]) -> Results | None:
    """Returns the first sweep of `gbench bound` that covers a measured decoder sweep's points.

    It must sweep the same keys, apart from `decoder`. Returns None if there is no such sweep.
    """

    def settings(sweep: Results) -> set[tuple[Any, ...]]:
        return set(sweep.frame[["decoder", *_THEOREM_INPUTS]].itertuples(index=False))

    if results.task != "decoder" or not results.is_measured:
        return None
    for other in sweeps:
        same_axes = set(other.swept) - {"decoder"} == set(results.swept) - {"decoder"}
        is_bounds = other.task == "decoder" and not other.is_measured
        if is_bounds and same_axes and settings(other) >= settings(results):
            return other
    return None


def facets_of(rows: Frame, keys: list[str], most: int = 4) -> tuple[list[tuple[str, Frame]], str]:
    """Returns up to `most` evenly spread groups of the rows by `keys`, and a note for the caption.

    Each group is a label and its rows. The note says how many are drawn, or is "" if all are.
    """
    facets = grouped(rows, keys)
    if len(facets) <= most:
        return facets, ""
    chosen = np.linspace(0, len(facets) - 1, most).round().astype(int)
    note = f" {most} of {len(facets)} settings are drawn; the table has all."
    return [facets[index] for index in chosen], note


def fixed_settings(rows: Frame, columns: Sequence[str]) -> str:
    """Writes out those of `columns` that have one value in all rows, as in "m = 100, T = 5"."""
    constant = [name for name in columns if rows[name].nunique(dropna=False) == 1]
    return settings_title(rows[constant].iloc[0].dropna().items())


def decoder_places(kinds: Frame) -> dict[str, int]:
    """Returns each decoder's index in the palette. Unusual ones take the indices that are left."""
    usual = {kind: _DECODER_COLOURS[kind] for kind in kinds if kind in _DECODER_COLOURS}
    free = [place for place in (5, 6, 4, 3, 2, 1, 0) if place not in usual.values()]
    others = sorted(set(kinds) - set(usual))
    return usual | dict(zip(others, itertools.cycle(free), strict=False))


def _scored_apart(history: Frame) -> list[str]:
    """The scoring keys in which jobs' histories differ, since other commands trained them.

    With gamma=auto, a job's gamma is a result that changes as it trains.
    """
    return [
        key
        for key in ("delta", "gamma")
        if history[key].nunique() > 1 and history.groupby("job_id")[key].nunique().max() == 1
    ]


def _decoder_figure(results: Results, partner: Results | None, slug: str) -> Picture:
    key, theory = x_key(results), (partner or results).frame
    others = [other for other in results.swept if other not in (key, "decoder")]
    facets, note = facets_of(results.frame, others)
    columns = 3 if results.is_measured else 1
    sheet = Sheet.flowing(columns * len(facets), 2.4, most=columns)
    values = np.unique((partner or results).everything[key])
    every, certified = (dict(grouped(f, others)) for f in (results.everything, results.certified))
    places = decoder_places(theory["decoder"])
    markers = {kind: MARKERS[place] for kind, place in places.items() if key != "decoder"}
    axes = iter(sheet.figure.axes)
    for label, rows in facets:
        panels = [Panel(next(axes), key, values) for _ in range(columns)]
        limits = dict(grouped(theory, others))[label]
        # The light-cone bound is tighter once the train error is known.
        if partner and "bound_light_cone" in rows:
            own = rows[list({key, "decoder", "bound_light_cone", "status_light_cone"})]
            limits = pd.concat([limits.assign(bound_light_cone=np.nan), own])
        panels[0].bounds(limits, markers=markers)
        panels[0].vacuity(limits)
        panels[-1].marks(every[label])
        for kind, part in rows.groupby("decoder") if results.is_measured else []:
            index, name = places[kind], literal(decoder_title(kind), 20)
            pairing = " (paired)" if part["w"].notna().any() else ""
            panels[1].gap(part, f"{name} gap{pairing}", SERIES[index], MARKERS[index])
            for column, (line, marker) in _ERRORS.items():
                if column in part:
                    style = {"color": SERIES[index], "linestyle": line, "marker": marker}
                    # Tuned min-sum is a baseline beside the decoder, and no state of it.
                    whose = "" if column == "tuned_error" else f"{name} "
                    style |= {} if whose else {"color": "#000000"}
                    panels[2].line(part, column, label=whose + column_title(column), **style)
            if label in certified:
                own = certified[label][certified[label]["decoder"] == kind]
                panels[2].certificates(own, SERIES[index], name)
        names = ("bound on the gap", "measured gap", "BER")
        for panel, name in zip(panels, names, strict=False):
            panel.finish(name, fixed_settings(rows, others))

    caption = f"{results.name}: {fixed_settings(results.frame, CAPTIONED['decoder'])}."
    caption += f" The theorems are those of {partner.name}." if partner else ""
    if results.is_measured:
        caption += " Bands span the seeds. A paired gap has the untrained decoder's subtracted."
    return sheet.picture(slug, caption + note)


def cnn_facet_keys(results: Results, rows: Frame, key: str) -> list[str]:
    """Returns the keys that tell one panel from another, where `key` goes along the x axis."""
    if key == "epoch":
        return list(dict.fromkeys([*results.trained_by, *_scored_apart(rows)]))
    return [other for other in results.swept if other != key]


def runs_in_facet(results: Results, part: Frame, key: str) -> tuple[Frame, Frame]:
    """Returns all runs at one panel's setting, failed ones too, and then the certified ones.

    `part` holds the panel's rows, and `key` is along its x axis. If that is "epoch", the runs are
    placed at the last epoch.
    """
    keys = results.trained_by if key == "epoch" else cnn_facet_keys(results, part, key)
    runs, certified = (
        rows[(rows[keys] == part[keys].iloc[0]).all(axis=1)]
        for rows in (results.everything, results.certified)
    )
    if key != "epoch":
        return runs, certified
    if set(results.swept) - set(keys):  # certificates at several δ are no one line
        certified = certified.iloc[:0]
    return runs.assign(epoch=part[key].max()), certified.assign(epoch=part[key].max())


def cnn_settings(results: Results, rows: Frame) -> str:
    """Writes out the settings that a figure's networks share. `rows` may be their history."""
    training = fixed_settings(results.frame, CAPTIONED["cnn"])
    scoring = fixed_settings(rows, ["gamma", "delta"])
    return ", ".join(filter(None, [training, scoring]))


def _main_bounds(rows: Frame) -> list[str]:
    """Names the CNN paper's bound, its correction, the smallest sound bound, and the user's."""
    least = sorted(sound_bounds(rows), key=lambda name: rows[f"bound_{name}"].median())[:1]
    own = [name for name in theorems_in(rows) if name not in Bound.builtin()]
    return [CNN.theorem({}), CNN.proved({}), *least, *own]


def _cnn_figure(results: Results, rows: Frame, key: str, slug: str) -> Picture:
    others, has_bounds = cnn_facet_keys(results, rows, key), bool(shown_bounds(rows))
    facets, note = facets_of(rows, others, min(4, int(current_look().width // 1.5)))
    main = _main_bounds(rows)
    if len(shown_bounds(rows, main)) < len(shown_bounds(rows)):
        note += " The table has the other bounds, and `gbench report` draws any that bounds= names."
    sheet = Sheet([2.8, 2] if has_bounds else [2.6], len(facets), sharey="row")
    values, finished = np.unique((rows if key == "epoch" else results.everything)[key]), []
    for index, (_, part) in enumerate(facets):
        *above, errors = (Panel(axes, key, values) for axes in sheet.grid[:, index])
        for bounds in above:
            bounds.bounds(part, main)
            bounds.vacuity(part)
        drawn = [column for column in _ERRORS if column in part and part[column].notna().any()]
        for column, colour in zip(drawn, itertools.cycle(SERIES), strict=False):
            style = dict(zip(("linestyle", "marker"), _ERRORS[column], strict=True))
            errors.line(part, column, label=column_title(column), color=colour, **style)
        runs, certified = runs_in_facet(results, part, key)
        errors.certificates(certified, SERIES[len(drawn)])
        errors.gap(part, "gap", "#000000", "s")
        errors.marks(runs)
        title = fixed_settings(part, others)
        finished += [(bounds, "bound on test − margin error", title) for bounds in above]
        finished.append((errors, "error", "" if above else title))
    for index, (panel, name, title) in enumerate(finished):
        panel.finish(name if index < len(sheet.grid) else "", title)
    caption = f"{results.name}: {cnn_settings(results, rows)}. Bands span the seeds.{note}"
    return sheet.picture(slug, caption)
