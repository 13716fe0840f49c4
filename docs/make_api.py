"""Writes the API reference to docs/api, from the docstrings."""

from pathlib import Path

import pdoc

import gbench

# The package imports its functions on first use, and pdoc looks only at what is there already.
vars(gbench).update({name: getattr(gbench, name) for name in gbench.__all__})
pdoc.render.configure(docformat="google")
pdoc.pdoc(
    "gbench", "gbench.bounds", "gbench.measures", output_directory=Path(__file__).parent / "api"
)
