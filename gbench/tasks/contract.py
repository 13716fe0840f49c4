"""What the runner and a task expect of each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from gbench.bounds import BoundScore
from gbench.bounds.catalogue import Bound
from gbench.errors import StopRequested, require
from gbench.files import Arrays, Json
from gbench.schema import require_range
from gbench.stats import Moments, difference_se, interval

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"
INITIAL_WEIGHTS = "init.safetensors"

# The columns that any task's rows have. A task's own go between the two groups.
LEADING_COLUMNS: dict[str, type] = {
    "job_id": str,
    "task": str,
    "outcome": str,
    "seed": int,
    "m": int,
    "delta": float,
    "train_error": float,
    "test_error": float,
    "test_error_lo": float,
    "test_error_hi": float,
    "gap": float,
    "gap_se": float,
    "bound": float,
    "theorem": str,
    "theorem_status": str,
    "error_bound": float,
    "n_params": int,
}
TRAILING_COLUMNS: dict[str, type] = {
    "certificate": float,
    "certificate_bits": int,
    "certified_train_error": float,
    "certified_test_error": float,
    "device": str,
    "backend": str,
    "wall_s": float,
    "gbench_version": str,
    "score_id": str,
    "sweep": str,
    "swept": str,
}


@dataclass(frozen=True, kw_only=True)
class JobConfig:
    task: str
    seed: int
    delta: float
    certify: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    backend: Literal["auto", "torch", "fused"] = "auto"
    threads: int | None = None
    checkpoint_s: float = 60.0
    bounds: tuple[Bound, ...] = ()  # the user's own

    def __post_init__(self) -> None:
        require(0 < self.delta < 1, f"delta must lie between 0 and 1, not {self.delta:g}.")
        require_range("seed", self.seed, 0, 2**53)
        require_range("threads", self.threads, 1, 1024)
        require_range("checkpoint_s", self.checkpoint_s, 0)


@dataclass(frozen=True)
class Memory:
    needed: float  # bytes
    what: str
    fix: str


@dataclass(frozen=True)
class Session:
    """Where a job runs, and how it hears from whoever started it."""

    folder: Path
    threads: int = 1
    slot: int = 0  # workers side by side take the GPUs in turn
    should_stop: Callable[[], bool] = lambda: False
    on_progress: Callable[[float], None] = lambda fraction: None

    def stop_if_asked(self) -> None:
        if self.should_stop():
            raise StopRequested


@dataclass(frozen=True)
class Trained:
    weights: Arrays
    initial: Arrays
    history: list[Json]
    columns: Json  # outcome, device, backend and wall_s
    device_name: str


@dataclass
class Score:
    columns: Json = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # why a bound is empty or approximate

    def add_errors(self, train: Moments, test: Moments) -> None:
        low, high = interval(test)
        self.columns |= {
            "train_error": train.mean,
            "test_error": test.mean,
            "test_error_lo": low,
            "test_error_hi": high,
            "gap": test.mean - train.mean,
            "gap_se": difference_se(test, train),
        }

    def add_bounds(
        self, scores: Mapping[str, BoundScore], theorem: str, base: float | None
    ) -> None:
        """`base` is the training error that the matching bound is added to."""
        for name, score in scores.items():
            self.columns |= {f"bound_{name}": score.value, f"status_{name}": score.status}
            if score.reason:
                self.reasons[name] = score.reason
        value = scores[theorem].value
        self.columns |= {
            "bound": value,
            "theorem": theorem,
            "theorem_status": scores[theorem].status,
            "error_bound": None if value is None or base is None else value + base,
        }


class TaskPlan(Protocol):
    Config: type[JobConfig]
    GROUPS: tuple[str, ...]  # the task's config groups; the first names its sweeps
    BOUNDS: str  # the `applies_to` of its bounds
    COLUMNS: dict[str, type]
    SUMMARY: tuple[str, ...]  # the columns of the table of means
    SCORE_KEYS: tuple[str, ...]  # settings that can change without training again

    def content(self, config: Any, folder: Path | None = None) -> dict[str, str]:
        """Hashes of the job's inputs. Reading them checks them."""

    def model_identity(self, config: Any, content: dict[str, str]) -> Json:
        """All that decides the trained model. A new key must be absent at its default."""

    def score_identity(self, config: Any, content: dict[str, str]) -> Json:
        """What else decides the row."""

    def columns(self, config: Any) -> Json:
        """The part of the row that is known before the job runs."""

    def memory_needed(self, config: Any) -> Memory: ...


class TaskJob(Protocol):
    def train(self, config: Any, session: Session) -> Trained: ...

    def score(self, config: Any, session: Session) -> Score: ...

    def model(self, config: Any, folder: Path, certified: bool) -> Any:
        """The trained model or the described one, as a torch module on the CPU."""

    def certificate(self, config: Any, folder: Path, description: bytes) -> Json:
        """The certificate's columns, from the description and the training data alone."""
