"""A decoder job's settings, identity and needs."""

import math
from dataclasses import dataclass
from pathlib import Path

from gbench.bounds import DecoderFacts
from gbench.bounds.catalogue import score_all
from gbench.decoding.code import Code, build_code
from gbench.decoding.config import ChannelConfig, CodeConfig, DecoderConfig
from gbench.errors import require
from gbench.files import Json
from gbench.schema import require_range
from gbench.tasks.contract import JobConfig, Memory, Score

GROUPS = ("decoder", "code", "channel")
BOUNDS = "decoder"
COLUMNS: dict[str, type] = {
    "code": str,
    "n": int,
    "k": int,
    "d_v": int,
    "edges": int,
    "decoder": str,
    "T": int,
    "share": str,
    "channel": str,
    "ebn0_db": float,
    "p": float,
    "w": float,
    "b_lambda": float,
    "steps": int,
    "test_frames": int,
    "test_fer": float,
    "baseline_error": float,
    "gap_paired": float,
    "gap_paired_se": float,
    "soft_gap": float,
}
SUMMARY = ("train_error", "test_error", "baseline_error", "gap", "gap_paired", "bound")
SCORE_KEYS = ("delta", "certify", "test.frames")
CODE_FILE = "code.npz"

_THEOREMS = {"nnms": "adiga_nnms", "noms": "adiga_nnms", "nbp": "adiga_nbp"}


@dataclass(frozen=True)
class TrainConfig:
    steps: int
    lr: float
    batch_size: int
    weight_decay: float = 0.0
    milestones: tuple[int, ...] = ()
    clip: float | None = None

    def __post_init__(self) -> None:
        require_range("train.clip", self.clip, 1e-12)
        require_range("train.steps", self.steps, 0)
        require_range("train.lr", self.lr, 0, 1e6)
        require_range("train.batch_size", self.batch_size, 1)
        require_range("train.weight_decay", self.weight_decay, 0, 1e6)
        require_range("train.milestones", min(self.milestones, default=0), 0)


@dataclass(frozen=True)
class TestConfig:
    frames: int

    def __post_init__(self) -> None:
        require_range("test.frames", self.frames, 1)


@dataclass(frozen=True, kw_only=True)
class Config(JobConfig):
    m: int
    code: CodeConfig
    channel: ChannelConfig
    decoder: DecoderConfig
    train: TrainConfig
    test: TestConfig

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("m", self.m, 1, 1e18)
        require(
            not (self.backend == "fused" and self.device == "cuda" and "bp" in self.decoder.kind),
            f"decoder={self.decoder.kind} has no fused GPU kernel. Use backend=auto.",
        )


def job_code(config: Config, folder: Path | None = None) -> Code:
    """A job keeps its own copy of H, so that it outlives the user's file."""
    if folder is not None and (folder / CODE_FILE).exists():
        try:
            return Code.load(folder / CODE_FILE)
        except Exception:  # damaged; the caller checks the content of what is built instead
            return build_code(config.code)
    return build_code(config.code)


def content(config: Config, folder: Path | None = None) -> dict[str, str]:
    return {"code": job_code(config, folder).digest}


def model_identity(config: Config, content: dict[str, str]) -> Json:
    channel, decoder, train = config.channel, config.decoder, config.train
    identity = {
        "version": 1,
        "code": content["code"],
        "channel": [channel.kind, channel.ebn0_db, channel.p, channel.llr_max],
        "decoder": [decoder.kind, decoder.T, decoder.scale, decoder.offset],
        "m": config.m,
        "seed": config.seed,
    }
    if decoder.trained:
        identity["weights"] = [decoder.w, decoder.share]
        identity["train"] = [train.steps, train.lr, train.batch_size, train.weight_decay]
        identity["milestones"] = sorted(train.milestones)
        if train.clip is not None:
            identity["clip"] = train.clip
    return identity


def score_identity(config: Config, content: dict[str, str]) -> Json:
    return {"version": 1, "test_frames": config.test.frames}


def columns(config: Config) -> Json:
    code, decoder = job_code(config), config.decoder
    learning = {"w": decoder.w, "share": decoder.share} if decoder.trained else {}
    return learning | {
        "m": config.m,
        "n_params": sum(map(math.prod, code.weight_shapes(decoder).values())),
        "code": code.name,
        "n": code.n,
        "d_v": code.d_v,
        "edges": code.edges,
        "decoder": decoder.kind,
        "T": decoder.T,
        "channel": config.channel.kind,
        "ebn0_db": config.channel.ebn0_db,
        "p": config.channel.p,
        "b_lambda": config.channel.llr_max,
    }


def bound_score(
    config: Config, code: Code, train_error: float | None = None, largest_weight: float = 0.0
) -> Score:
    """The bounds need no data, and hold for any weights within w."""
    decoder = config.decoder
    w = decoder.w if decoder.trained else None
    facts = DecoderFacts(
        decoder.kind, code.n, code.d_v, decoder.T, config.m, w, config.channel.llr_max,
        config.delta, largest_weight,
    )  # fmt: skip
    score = Score({"k": code.k})
    theorem = _THEOREMS.get(decoder.kind, "hoeffding")
    score.add_bounds(score_all(facts, config.bounds), theorem, train_error)
    return score


def memory_needed(config: Config) -> Memory:
    code, decoder = job_code(config), config.decoder
    pairs = int((code.column_weights**2).sum()) if decoder.kind == "nbp" else 0
    weights = decoder.T * (code.edges + pairs)
    training = 16 * weights
    if decoder.trained:
        batch = min(config.m, config.train.batch_size)
        if config.backend == "torch":
            each = 30 * code.edges + pairs if "bp" in decoder.kind else code.n_checks * code.d_c**2
            training += 8 * batch * decoder.T * each
        else:
            training += (224 + batch // 64) * weights
    data = config.m * (8 * code.n + 16) * decoder.trained
    needed = 2**29 + 2**17 * code.n * (config.backend == "torch") + data + training
    fix = "Lower m." if data > training else "Lower decoder.T or train.batch_size."
    return Memory(needed, f"A job with m = {config.m:,}, n = {code.n:,}", fix)
