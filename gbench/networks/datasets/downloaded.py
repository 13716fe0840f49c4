"""Data sets that `gbench fetch` downloads into the user's cache."""

import logging
import os
import tempfile
from pathlib import Path
from typing import ClassVar

import platformdirs

from gbench.core.files import digest_file
from gbench.errors import InputError, require
from gbench.networks.datasets.spec import DatasetSpec, Location


class Downloaded(DatasetSpec):
    """A published data set, in the cache or at `path`."""

    title: ClassVar[str]
    url: ClassVar[str]
    files: ClassVar[tuple[str, ...]]
    checksums: ClassVar[tuple[str, ...]]

    path: Location = None

    @classmethod
    def checksum(cls, path: Path) -> str:
        """Returns the file's SHA-256, to compare with `checksums`."""
        return digest_file(path)

    @property
    def folder(self) -> Path:
        cache = os.environ.get("GBENCH_CACHE") or platformdirs.user_cache_dir("gbench")
        return Path(self.path) if self.path else Path(cache, self.title)

    def absence(self, files: str) -> str:
        """Returns the message that says how to get the missing `files`."""
        where = (
            f"{self.path} has no {files}" if self.path else f"{self.title} is not downloaded yet"
        )
        return f"{where}. Run `gbench fetch {self.title}`, or set dataset.path to its folder."

    def fetch(self, mirror: str | None = None) -> Path:
        """Downloads and checks the files that are missing or damaged, and returns their folder.

        `mirror` is the URL of a folder to download from, in place of `url`.
        """
        import pooch

        self.folder.mkdir(parents=True, exist_ok=True)
        pooch.get_logger().setLevel(logging.WARNING)
        for file, expected in zip(self.files, self.checksums, strict=True):
            if self._is_intact(self.folder / file, expected):
                continue
            url = f"{(mirror or self.url).rstrip('/')}/{file}"
            with tempfile.TemporaryDirectory(dir=self.folder) as staging:
                try:
                    downloaded = Path(pooch.retrieve(url, None, file, staging))
                except (OSError, ValueError) as error:
                    raise InputError(
                        f"Could not download {url}: {error}. Try --mirror URL, or copy the files "
                        "here and set dataset.path."
                    ) from error
                require(self._is_intact(downloaded, expected), f"{url} fails its checksum.")
                downloaded.replace(self.folder / file)
        return self.folder

    def _is_intact(self, path: Path, expected: str) -> bool:
        try:
            return self.checksum(path) == expected
        except (InputError, FileNotFoundError):
            return False
