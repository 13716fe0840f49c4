"""Reads workbooks, Parquet and ARFF files as the text of their CSV file, with pandas and SciPy."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

from gbench.errors import InputError, require


def _workbook(path: Path) -> str:
    import pandas as pd

    sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    filled = {name: sheet for name, sheet in sheets.items() if sheet.size}
    require(len(filled) < 2, f"it has the sheets {', '.join(filled)}. Keep only one of them.")
    return "".join(sheet.to_csv(header=False, index=False) for sheet in filled.values())


def _parquet(path: Path) -> str:
    import pandas as pd

    frame = pd.read_parquet(path)
    return str(frame.to_csv(index=any(frame.index.names)))


def _arff(path: Path) -> str:
    import pandas as pd
    from scipy.io import arff

    with path.open(encoding="utf-8-sig") as file:
        frame = pd.DataFrame(arff.loadarff(file)[0])
    cells = frame.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)
    return str(cells.replace("?", "").to_csv(index=False))


# The reader for each suffix, and the library that it needs.
FORMATS: dict[str, tuple[Callable[[Path], str], str]] = {
    ".xlsx": (_workbook, "openpyxl"),
    ".parquet": (_parquet, "pyarrow"),
    ".arff": (_arff, "scipy"),
}


def as_csv(path: Path) -> str:
    """Returns the table in a .xlsx, .parquet or .arff file as comma-separated text.

    It raises InputError if the format's library is missing, the file cannot be parsed, or a
    workbook has several sheets with content.
    """
    read, library = FORMATS[suffix := path.suffix.lower()]
    require(
        importlib.util.find_spec(library),
        f"gbench needs {library} to read {suffix} files. Run: pip install {library}",
    )
    try:
        return read(path)
    except (InputError, FileNotFoundError):
        raise
    except Exception as error:  # each library has errors of its own
        raise InputError(f"it cannot be read as {suffix} ({error}). Save it as CSV.") from error
