"""Downloads a data set into the user's cache."""

import logging
import tempfile
from pathlib import Path

import pooch

from gbench.errors import InputError, require, suggest
from gbench.vision.datasets.named import FILES, SOURCES, cache_folder, checksum, read_named_file


def fetch(name: str, mirror: str | None = None) -> Path:
    """Gets the files that are missing or damaged. Only checked files enter the cache."""
    require(name in SOURCES, f"{name} cannot be fetched. {suggest(name, SOURCES)}")
    folder = cache_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel(logging.WARNING)
    for file, expected in zip(FILES, SOURCES[name].checksums, strict=True):
        target = folder / f"{file}.gz"
        if _is_intact(target, file, expected):
            continue
        url = f"{(mirror or SOURCES[name].url).rstrip('/')}/{target.name}"
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            try:
                downloaded = Path(pooch.retrieve(url, None, target.name, staging))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Could not download {url}: {error}. Try --mirror URL, or copy the files "
                    "here and set dataset.path."
                ) from error
            require(_is_intact(downloaded, file, expected), f"{url} fails its checksum.")
            downloaded.replace(target)
    return folder


def _is_intact(path: Path, file: str, expected: str) -> bool:
    try:
        return checksum(read_named_file(path, file)) == expected
    except (InputError, FileNotFoundError):
        return False
