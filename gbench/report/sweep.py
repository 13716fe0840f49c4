"""The report that a sweep ends with."""

import importlib
from pathlib import Path

from gbench.core.files import Json
from gbench.store.sweep import Sweep


def import_report() -> None:
    """Imports Matplotlib and all else that a report needs, which takes a second."""
    importlib.import_module("gbench.report.page")


def write_sweep_report(sweep: Sweep, folder: Path, rows: list[Json], history: list[Json]) -> Path:
    """Writes a sweep's report to its `folder`, and returns the path of the page.

    `rows` are those of results.csv, and `history` has a row for each job and recorded epoch.
    """
    from gbench.report.analysis.results import Results
    from gbench.report.page import write_report

    return write_report([Results(folder.name, rows, tuple(history), sweep, folder)], folder).page
