"""Reads parity-check matrices as researchers save them."""

import gzip
import tempfile
import zlib
from pathlib import Path

from gbench.core.limits import MAX_CODE_FILE_BYTES
from gbench.decoding.code import Code
from gbench.decoding.formats.alist import looks_like_alist, read_alist
from gbench.decoding.formats.arrays import LOADERS, read_array_file
from gbench.decoding.formats.dense import read_dense
from gbench.decoding.formats.qc import has_header, read_bare_base, read_qc
from gbench.decoding.formats.rows import read_rows
from gbench.decoding.formats.table import table_body
from gbench.decoding.formats.text import read_lines
from gbench.errors import InputError, require


def read_code(
    path: Path,
    lift: int | None = None,
    variable: str | None = None,
    form: str = "auto",
    header: bool | None = None,
    index: bool | None = None,
) -> Code:
    """Reads H from a file, and raises an InputError that names the file if it cannot.

    Args:
        path: The file, which may be gzipped.
        lift: Z, the size of the circulants, if the file holds a base matrix.
        variable: The name of the array to read from an .npz or .mat file.
        form: The value of `code.format`.
        header: Whether a text file's first line is a header. None refuses a doubtful one.
        index: Whether its first column numbers the rows. None refuses a doubtful one.
    """
    try:
        require(not path.is_dir(), "this is a folder. Set code.path to a file in it.")
        require(path.is_file(), "there is no such file. Check its path.")
        with tempfile.TemporaryDirectory() as scratch:
            file = _unzipped(path, Path(scratch))
            suffix = _suffix(file)
            require(
                variable is None or suffix in (".npz", ".mat"),
                "code.variable is for .npz and .mat files.",
            )
            if suffix not in LOADERS:
                return _read_text(file, lift, form, header, index)
            require(
                form in ("auto", "base") and header is None and index is None,
                "code.format, code.header and code.index are for text files.",
            )
            return read_array_file(file, suffix, lift, variable, is_base=form == "base")
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def _unzipped(path: Path, scratch: Path) -> Path:
    if path.suffix.lower() == ".gz":
        try:
            with gzip.open(path) as file:
                content = file.read(MAX_CODE_FILE_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError("it is cut short, or is not gzipped as its name says.") from error
        path = scratch / path.stem
        path.write_bytes(content)
    require(
        path.stat().st_size <= MAX_CODE_FILE_BYTES,
        f"the file is above the limit of {MAX_CODE_FILE_BYTES >> 20} MiB.",
    )
    return path


def _suffix(path: Path) -> str:
    """Returns the suffix in lower case. A Matrix Market file is .mtx whatever its name."""
    with path.open("rb") as file:
        return ".mtx" if b"%%matrixmarket" in file.read(40).lower() else path.suffix.lower()


def _read_text(
    path: Path, lift: int | None, form: str, header: bool | None, index: bool | None
) -> Code:
    lines, name, suffix = read_lines(path), path.stem, path.suffix.lower()
    is_alist = suffix == ".alist" or (suffix != ".qc" and not header and looks_like_alist(lines))
    form = "alist" if form == "auto" and is_alist else form
    require(
        lift is None or form in ("auto", "base"), f"code.lift is for base matrices, not {form}."
    )
    if form == "alist":
        return read_alist(name, lines)
    if form == "rows":
        return read_rows(name, lines, header, index)
    if form != "dense" and not header and has_header(lines):
        return read_qc(name, lines, lift)
    if lift is None and form != "base" and suffix != ".qc":
        return read_dense(name, table_body(lines, header, index, least=3))
    require(lift, 'there is no header "columns rows Z". Add code.lift=Z.')
    body = table_body(lines, header, index, least=2)
    return read_bare_base(name, body, lift or 0, is_certain=form == "base")
