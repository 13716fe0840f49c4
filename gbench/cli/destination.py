"""What `report`, `rank` and `compare` read, and the folder to which they write."""

from pathlib import Path

from gbench.errors import require
from gbench.runner.planning.arguments import Arguments
from gbench.store.sweep import CERTIFICATE, MANIFEST, RESULTS, check_folder, check_name, find_sweep
from gbench.store.table import read_csv


def sources_of(arguments: Arguments) -> list[Path]:
    """Returns the sweep's folder or the CSV file that each word names, without repeats."""
    sources: dict[Path, Path] = {}
    for word in arguments.words:
        source = source_of(word, arguments.root)
        sources.setdefault(source.resolve(), source)
    return list(sources.values())


def source_of(word: str, root: Path) -> Path:
    """Returns the CSV file that a word names, or the folder of a sweep by its name or path.

    A sweep's own results.csv gives its folder. It refuses a word that names neither.
    """
    return Path(word) if _is_a_table(Path(word)) else find_sweep(word, root)


def _is_a_table(path: Path) -> bool:
    """Whether this is a file to read by itself. A sweep's results.csv stands for the sweep."""
    if not path.is_file() or path.name != RESULTS:
        return path.is_file()
    if path.with_name(MANIFEST).exists():
        return False
    return not any("swept" in row for row in read_csv(path, present=("gap",)))


def destination(arguments: Arguments, sources: list[Path], default: str) -> Path:
    """Returns the folder to write to: <root>/<name> if `name=` is given, or else <root>/<default>.

    Without `name=`, a single source that is a sweep's folder is returned itself. It refuses a
    folder with other results, or a user's own.
    """
    name = arguments.text("name")
    if name is None and len(sources) == 1 and sources[0].is_dir():
        return sources[0]
    return report_folder(arguments.root, name or default, sources)


def report_folder(root: Path, name: str, sources: list[Path]) -> Path:
    """Returns `root / name`. Refuses it if it holds a user's files, or results not in `sources`."""
    check_name(name)
    folder = root / name
    check_folder(folder)
    is_taken = (folder / RESULTS).exists() or (folder / CERTIFICATE).exists()
    require(
        not is_taken or folder.resolve() in map(Path.resolve, sources),
        f"{folder} holds the results of another sweep, or a certificate. Choose another name=.",
    )
    return folder
