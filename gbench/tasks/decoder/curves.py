"""A stored decoder's curve, and its baselines' on the same frames, kept in the job's folder."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gbench.decoding.config import ChannelConfig, DecoderConfig
from gbench.decoding.curve import Tally, simulate
from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import FrameStream
from gbench.errors import DamagedFileError, require
from gbench.files import Json, digest, read_json, write_json
from gbench.schema import require_range
from gbench.tasks.decoder.job import load
from gbench.tasks.decoder.plan import Config

_SAVE_EVERY_S = 5


@dataclass(frozen=True)
class CurveConfig:
    ebn0_db: tuple[float, ...] = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
    channel: Literal["awgn", "rayleigh"] | None = None  # None: the one that it was trained on
    frame_errors: int = 100
    max_frames: int = 1_000_000
    early_stop: bool = False
    target_ber: float = 1e-3
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        for key in ("frame_errors", "max_frames", "threads"):
            require_range(key, getattr(self, key), 1)
        require(0 < self.target_ber < 0.5, "target_ber must lie between 0 and 0.5.")

    def channels(self, job: Config) -> list[ChannelConfig]:
        kind = self.channel or job.channel.kind
        require(
            kind in ("awgn", "rayleigh"),
            f"The {kind} has no Eb/N0. Add channel=awgn to test these decoders there.",
        )
        return [
            ChannelConfig(kind, x, None, job.channel.llr_max) for x in sorted(set(self.ebn0_db))
        ]


class Curves:
    """All jobs get the same frames, so a baseline that several share is simulated once."""

    def __init__(self, settings: CurveConfig) -> None:
        self.settings = settings
        self._baselines: dict[str, Tally] = {}

    def rows(self, config: Config, folder: Path) -> Iterator[Json]:
        own = load(config, folder)
        code, iterations = own.code, config.decoder.T
        decoders = {
            "job": own,
            "minsum": Decoder(code, DecoderConfig("minsum", iterations)),
            "bp": Decoder(code, DecoderConfig("bp", iterations)),
        }
        for channel in self.settings.channels(config):
            stream = FrameStream(code, channel, self.settings.seed, f"curve/{channel.ebn0_db}")
            for role, decoder in decoders.items():
                tally = self._tally(decoder, stream, folder)
                columns: Json = {
                    "role": role,
                    "decoder": decoder.config.kind,
                    "channel": channel.kind,
                }
                columns |= {"ebn0_db": channel.ebn0_db, "early_stop": self.settings.early_stop}
                # Jobs with the same value here have the same min-sum and BP curves.
                columns["baselines"] = digest(
                    [code.digest, iterations, channel.kind, channel.llr_max]
                )
                yield columns | tally.rates(code.n)

    def _tally(self, decoder: Decoder, stream: FrameStream, folder: Path) -> Tally:
        rule = (self.settings.frame_errors, self.settings.max_frames, self.settings.early_stop)
        plain, channel = decoder.config, stream.config
        key = digest([
            [plain.kind, plain.T, plain.scale, plain.offset], decoder.code.digest,
            [channel.kind, channel.ebn0_db, channel.llr_max], stream.seed, rule,
        ])  # fmt: skip
        path, tally = folder / "curves" / f"{key}.json", Tally()
        with contextlib.suppress(FileNotFoundError, DamagedFileError):
            tally = Tally(**read_json(path))
        stored, saved = tally, time.monotonic()
        start = tally if plain.trained else self._baselines.get(key, tally)
        try:
            tally = start
            for tally in simulate(decoder, stream, *rule, start):
                if time.monotonic() - saved > _SAVE_EVERY_S:
                    write_json(path, dataclasses.asdict(tally))
                    saved = time.monotonic()
        finally:
            if tally != stored:
                write_json(path, dataclasses.asdict(tally))
        self._baselines[key] = tally
        return tally
