"""Opens a sweep's folder. Every command and function that reads a stored sweep starts here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gbench.core.files import Json
from gbench.errors import require
from gbench.store.folder import Inspection
from gbench.store.gather import gather, read_results, result_columns
from gbench.store.sweep import MANIFEST, RESULTS, Sweep, find_sweep


@dataclass(frozen=True)
class StoredSweep:
    """A folder with a sweep's manifest, or with its results.csv alone."""

    folder: Path
    sweep: Sweep | None  # None if there is no manifest

    @classmethod
    def open(cls, folder: Path) -> "StoredSweep":
        """Returns the stored sweep in a folder. Its `sweep` is None if there is no sweep.json."""
        return cls(folder, Sweep.read(folder) if (folder / MANIFEST).exists() else None)

    @classmethod
    def find(cls, name: str, root: Path) -> "StoredSweep":
        """Opens the sweep that has this name under the root, or this path."""
        return cls.open(find_sweep(name, root))

    @property
    def has_jobs(self) -> bool:
        """Whether its manifest lists jobs to train, finished or not.

        A table alone has none, nor has a sweep of `gbench bound`.
        """
        return self.sweep is not None and not self.sweep.computed

    def with_jobs(self, refusal: str = "has a table but no jobs") -> Sweep:
        """Returns the sweep if it `has_jobs`, or else refuses with its folder and `refusal`."""
        require(self.has_jobs, f"{self.folder} {refusal}.")
        assert self.sweep is not None
        return self.sweep

    def rows(self, inspections: Sequence[Inspection] = ()) -> list[Json]:
        """Returns the result rows: from the jobs' folders or, with no manifest, from results.csv.

        `inspections`, one for each job in order, save looking at the jobs' folders again.
        """
        if self.sweep is None:
            return read_results(self.folder / RESULTS)
        return gather(self.sweep, self.folder, inspections)

    @property
    def columns(self) -> list[str]:
        """The columns that results.csv has even if empty, or none if there is no manifest."""
        return result_columns(self.sweep) if self.sweep else []
