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
        """Reads the folder's manifest, if it has one."""
        return cls(folder, Sweep.read(folder) if (folder / MANIFEST).exists() else None)

    @classmethod
    def find(cls, name: str, root: Path) -> "StoredSweep":
        """Opens the sweep that has this name under the root, or this path."""
        return cls.open(find_sweep(name, root))

    @property
    def has_jobs(self) -> bool:
        """Whether it has trained jobs, which a table alone or a `gbench bound` has not."""
        return self.sweep is not None and not self.sweep.computed

    def with_jobs(self, refusal: str = "has a table but no jobs") -> Sweep:
        """Returns the manifest. If there are no jobs, the error is the folder and `refusal`."""
        require(self.has_jobs, f"{self.folder} {refusal}.")
        assert self.sweep is not None
        return self.sweep

    def rows(self, inspections: Sequence[Inspection] = ()) -> list[Json]:
        """Returns the finished rows. `inspections`, one for each job, save looking again."""
        if self.sweep is None:
            return read_results(self.folder / RESULTS)
        return gather(self.sweep, self.folder, inspections)

    @property
    def columns(self) -> list[str]:
        """The columns that the manifest promises, even where no row has a value."""
        return result_columns(self.sweep) if self.sweep else []
