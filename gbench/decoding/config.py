"""A decoder job's settings, identity, needs and evaluators."""

import contextlib
import io
import math
import textwrap
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import override

from gbench.bounds import DecoderFacts
from gbench.bounds.catalogue import score_all
from gbench.core.files import Arrays, Json, digest_arrays, read_arrays
from gbench.core.settings import Neutral, Role
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.code import Code
from gbench.decoding.codes.positions import as_ranges
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.costs import Costs
from gbench.decoding.decoders.message_passing import MessagePassing
from gbench.decoding.decoders.spec import DecoderOutline, DecoderSpec
from gbench.decoding.facts import decoder_facts
from gbench.decoding.light_checks import with_checks
from gbench.decoding.osd.settings import OsdSpec
from gbench.decoding.settings import Testing, Training
from gbench.errors import DamagedFileError, require
from gbench.job.config import Content, Doubts, JobConfig, Memory, Work
from gbench.job.evaluators import Evaluator, Score
from gbench.job.files import CODE, START
from gbench.job.shared_evaluators import (
    bound_evaluators,
    certificate_evaluators,
    measure_evaluators,
)
from gbench.plugins.components import input_cache, loading

_VALIDATION_FRAMES = 10_000
_LISTED_CHARACTERS = 200


class Config(JobConfig):
    """The settings of a job that trains a decoder for one code on m frames of one channel."""

    kind = "decoder"
    rescored_as: ClassVar[dict[str, str]] = {"channel.ebn0_db": "certified_ebn0_db"}

    m: Annotated[int, Field(ge=1, le=10**18)]
    code: Annotated[CodeSpec, loading(CodeSpec)]
    channel: Annotated[ChannelSpec, loading(ChannelSpec)]
    decoder: Annotated[DecoderSpec, loading(DecoderSpec)]
    post: Annotated[OsdSpec | None, Neutral(None)] = None
    recipe: Annotated[Literal["paper", "practical"], Neutral("paper")] = "paper"
    train: Training
    test: Testing
    certified_ebn0_db: Annotated[float | None, Role.SCORING, Neutral(None)] = None

    @model_validator(mode="after")
    def _check_certified_channel(self) -> Self:
        if self.certified_ebn0_db is not None:
            require(
                self.certify == "fresh",
                "rescore takes channel.ebn0_db only with certify=fresh, which certifies the "
                "decoder there. To measure it there, use `gbench curve`.",
            )
            require(
                self.channel.number("ebn0_db") is not None,
                f"channel={self.channel.name} has no Eb/N0.",
            )
            self.channel.changed(ebn0_db=self.certified_ebn0_db)
        return self

    @property
    def test_frames(self) -> int:
        return self.test.frames

    @property
    def validation_frames(self) -> int:
        """The number of validation frames, which are drawn besides the m training frames.

        For v = `validation`, it is m · v / (1 - v) but at least 10,000, or 0 if v is 0.
        """
        share = self.validation
        return max(_VALIDATION_FRAMES, round(self.m * share / (1 - share))) if share else 0

    def job_code(self, folder: Path | None = None) -> Code:
        """Returns the job's code, with the H that any `decoder.checks` asks for.

        It reads the copy in the job's `folder`, which lets a job outlive the user's file. With no
        folder, or no readable copy, it builds the code from the settings.
        """
        if folder is not None:
            try:
                return _stored_code(self.code, (folder / CODE).read_bytes())
            except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
                pass  # the caller checks the content of what is built instead
        if isinstance(self.decoder, MessagePassing) and self.decoder.checks:
            return _graph(self.code, self.decoder)
        return self.code.code

    def start(self, folder: Path | None = None) -> Arrays:
        """Returns the decoder's starting state from `decoder.weights`, or {} if that is not set.

        A readable copy in the job's `folder` is taken in place of the user's file.
        """
        if not self.decoder.weights_file:
            return {}
        if folder is not None:
            with contextlib.suppress(FileNotFoundError, DamagedFileError):
                return read_arrays(folder / START)[0]
        return _imported(self.decoder, self.job_code(folder))

    def outline(self, folder: Path | None = None) -> DecoderOutline:
        """Returns the decoder's size and needs on the code that `job_code(folder)` gives."""
        return self.decoder.outline(self.job_code(folder), self.backend)

    @override
    def content(self, folder: Path | None = None) -> Content:
        code = self.job_code(folder)
        start = [weights for _, weights in sorted(self.start(folder).items())]
        content = {
            "code": code.digest_in_symbols(self.channel.symbol_bits()),
            "protograph": self.decoder.placement(code),
            "start": digest_arrays(*start) if start else None,
        }
        return {name: digest for name, digest in content.items() if digest}

    @override
    def notes(self, folder: Path | None = None) -> list[str]:
        code = self.job_code(folder)
        is_given = len(code.information) or len(code.readout) or self.code.message_comes_first
        if is_given or not code.information_only:
            return []
        chosen = textwrap.shorten(as_ranges(code.counted).replace(",", ", "), _LISTED_CHARACTERS)
        return [
            f"code.errors=information counts the bits {chosen} of {code.name}, which gbench chose. "
            "If your encoder puts the message elsewhere, set code.information or code.generator."
        ]

    @override
    def check(self) -> None:
        super().check()
        self.channel.check(self.job_code())
        outline = self.outline()
        require(
            not (self.backend == "fused" and self.device == "cuda") or "cuda" in outline.kernels,
            f"This decoder={self.decoder.name} has no fused GPU kernel. Use backend=auto.",
        )
        if self.decoder.origin.source and outline.descends:
            self.decoder.check_batch(min(self.train.batch_size, self.m), self.job_code())
        require(
            self.certify != "compression"
            or math.isfinite(self.decoder.state_bits(self.job_code())),
            f"decoder={self.decoder.name} cannot be compressed. Use certify=fresh.",
        )
        if self.post:
            self.post.check(self.job_code())
        if self.train.floor_db is not None:
            require(self.recipe == "practical", "train.floor_db needs recipe=practical.")
            require(
                self.channel.is_plain_awgn,
                "train.floor_db needs BPSK on channel=awgn, with no channel.spread_db.",
            )
        for option in self.own_risks:
            option.check(classes=None, outputs=len(self.job_code().counted))

    @override
    def wanted_device(self, folder: Path | None = None) -> str:
        # A step in torch takes longer to hand to a GPU than the CPU's kernels take to finish it.
        is_compiled = self.device == "auto" and "cpu" in self.outline(folder).kernels
        return "cpu" if is_compiled else self.device

    @override
    def tried(self) -> Self:
        code, train = self.job_code(), self.train
        decoder = self.decoder.tried(self.decoder.findings(code))
        channel = self.channel.for_rate(code.rate)
        channel = channel.tried(channel.findings(code))
        if self.recipe == "practical" and train.loss is None and self.outline().descends:
            train = train.changed(loss=self.decoder.practical_loss)
        train = train.tried(None)
        return self.model_copy(update={"decoder": decoder, "channel": channel, "train": train})

    @property
    @override
    def training(self) -> Training:
        return self.train

    @override
    def doubts(self, folder: Path | None = None) -> Doubts:
        training = self.train.doubt(self.decoder)
        cause = "it starts from decoder.weights" if self.decoder.weights_file else ""
        if not (self.channel.origin.source or self.decoder.origin.source or cause):
            return Doubts(weights=training)
        code = self.job_code(folder)
        weights = self.decoder.doubt(code, cause=cause) or training
        return Doubts(self.channel.findings(code).doubt, weights)

    @override
    def model_identity(self) -> Json:
        identity = super().model_identity()
        identity["train"]["milestones"].sort()
        if not self.outline().descends:
            identity = {k: v for k, v in identity.items() if k not in ("train", "recipe")}
        return identity

    @override
    def columns(self) -> Json:
        code, outline = self.job_code(), self.outline()
        learning: Json = {"w": outline.w, "share": outline.share} if outline.w else {}
        if outline.channel_weights:
            learning["channel_weights"] = True
        post = {"post": self.post.name, "osd_order": self.post.order} if self.post else {}
        return {
            **learning,
            **post,
            "m": self.m,
            "n_params": outline.n_params,
            "code": code.name,
            "n": code.n,
            "d_v": code.d_v,
            "d_c": code.d_c,
            "edges": code.edges,
            **({"checks": code.n_checks} if self.decoder.replaces_h else {}),
            "n_sent": len(code.sent),
            "errors": self.code.errors,
            "decoder": self.decoder.name,
            "family": outline.family,
            "T": outline.T,
            "schedule": outline.schedule,
            "bits": outline.bits,
            "recipe": self.recipe if outline.descends else None,
            **self.channel.columns(code.rate),
            "b_lambda": self.channel.llr_max,
        }

    def facts(self, code: Code) -> DecoderFacts:
        """Returns what the bounds need to know about this decoder on `code`, before training."""
        llr_max, post = self.channel.llr_max, self.post.name if self.post else None
        return decoder_facts(
            self.decoder, code, m=self.m, llr_max=llr_max, delta=self.delta, post=post
        )

    @override
    def bounds_without_data(self) -> Json:
        columns: Json = {"k": self.job_code().k}
        if doubt := self.doubts().either:
            return columns | {"withheld": doubt}
        for name, score in score_all(self.facts(self.job_code()), self.bounds).items():
            columns |= Score.of_bound(name, score).columns
        return columns

    @override
    def memory(self, folder: Path | None = None) -> Memory:
        return self._costs(folder).memory()

    @override
    def work(self, folder: Path | None = None) -> Work:
        return self._costs(folder).work()

    def _costs(self, folder: Path | None) -> Costs:
        frames = self.m, self.validation_frames, self.test.frames
        code, outline = self.job_code(folder), self.outline(folder)
        return Costs(code, outline, self.post, self.recipe, self.train, *frames)

    @override
    def evaluators(self, content: Content, folder: Path | None = None) -> list[Evaluator]:
        test, doubts = {"frames": self.test.frames}, self.doubts(folder)
        measured = test | ({"doubt": True} if doubts.samples else {})
        return [
            Evaluator("errors", lambda job: job.errors(), measured, version=2),
            Evaluator("tuned", lambda job: job.tuned(), measured, required=False),
            *([Evaluator("post", lambda job: job.post_share(), test)] if self.post else []),
            *bound_evaluators(self, {}, doubts.either),
            *measure_evaluators(self),
            *certificate_evaluators(self, test, doubts),
        ]


@input_cache
def _stored_code(spec: CodeSpec, content: bytes) -> Code:
    """Returns the code in a job's file. It is cached by content, so that a sweep parses it once."""
    return spec.with_interleaver(Code.load(io.BytesIO(content)))


@input_cache
def _imported(spec: DecoderSpec, code: Code) -> Arrays:
    # These need torch.
    from gbench.core.modules import module_arrays
    from gbench.decoding.importing import import_weights

    import_weights(decoder := spec.new(code), Path(str(spec.weights_file)))
    return module_arrays(decoder)


@input_cache
def _graph(code: CodeSpec, decoder: MessagePassing) -> Code:
    if isinstance(decoder.checks, int):
        return with_checks(code.code, decoder.checks)
    from gbench.decoding.choosing_checks import best_graph  # it needs torch

    return best_graph(decoder, code.code)
