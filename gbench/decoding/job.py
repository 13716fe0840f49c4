"""Trains and measures a decoder."""

import dataclasses
from collections.abc import Callable
from functools import cached_property, partial

import torch
from torch import Tensor, nn
from typing_extensions import override

from gbench.bounds import BoundScore, DecoderFacts
from gbench.bounds.catalogue import Bound
from gbench.core import progress
from gbench.core.files import Arrays, Json, write_arrays
from gbench.core.modules import evaluating, largest_weight, load_module_arrays, module_arrays
from gbench.core.stats import difference_se
from gbench.decoding.choosing_checks import train_ensemble
from gbench.decoding.code import Code
from gbench.decoding.config import Config
from gbench.decoding.decoders.ensemble_module import EnsembleDecoder
from gbench.decoding.decoders.module import Decoder
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.each_iteration import EachIterationTrainer, is_on_redundant_checks
from gbench.decoding.floors.training import FloorTrainer
from gbench.decoding.frames import Frames, FrameStream
from gbench.decoding.measure import Measurement, errors_on, measure, measure_together
from gbench.decoding.osd.counts import share_run
from gbench.decoding.practical import PracticalTrainer, start_from
from gbench.decoding.problem import DecoderProblem
from gbench.decoding.training import Descent, Trainer
from gbench.decoding.tuning import tuned_min_sum
from gbench.job.evaluators import Score
from gbench.job.files import CODE, START
from gbench.job.job import Job, TrainingResult
from gbench.measures import Subject
from gbench.training.checkpoint import Checkpointer
from gbench.training.validation import Validation

_HISTORY_FRAMES = 512


class DecoderJob(Job):
    """Trains a decoder on m frames of one channel, and evaluates it."""

    config: Config
    inputs_file = CODE

    @cached_property
    def code(self) -> Code:
        return self.config.job_code(self.folder)

    @property
    @override
    def spec(self) -> DecoderSpec:
        return self.config.decoder

    @property
    def m(self) -> int:
        return self.config.m

    @cached_property
    @override
    def problem(self) -> DecoderProblem:
        frames = self.config.test.frames
        return DecoderProblem(self, self.stream, self._train, self.with_post, self.m, frames)

    def stream(self, name: str) -> FrameStream:
        """Returns the job's stream of frames with this name, such as "train" or "test"."""
        return FrameStream(self.code, self.config.channel, self.seed, name)

    @override
    def save_inputs(self) -> None:
        self.code.save(self.folder / CODE)
        if self._start:
            write_arrays(self.folder / START, self._start)

    @cached_property
    def _start(self) -> Arrays:
        return self.config.start(self.folder)

    @override
    def build(self) -> nn.Module:
        backend = self.config.backend
        return self.spec.new(self.code) if backend == "auto" else self.spec.new(self.code, backend)

    @override
    def new_model(self) -> nn.Module:
        decoder = super().new_model()
        if self._start:
            load_module_arrays(decoder, self._start)
        return decoder

    @override
    def with_weights(self, weights: Arrays) -> nn.Module:
        return self.with_post(super().with_weights(weights))

    def with_post(self, decoder: nn.Module) -> nn.Module:
        """Returns `decoder` followed by the job's `post` step, if any. Training never sees it."""
        return self.config.post.after(decoder, self.code) if self.config.post else decoder

    def before_post(self) -> nn.Module:
        """Returns the trained decoder without the `post` step."""
        return self.trained().get_submodule("inner" if self.config.post else "")

    @override
    def train(self, checkpoints: Checkpointer) -> TrainingResult:
        watched = self.stream("train").take(min(self.m, _HISTORY_FRAMES)).to(self.device)
        decoder = self.new_model().to(self.device)

        def observe(step: int, columns: Callable[[Frames], Json]) -> None:
            history, config = checkpoints.notes.setdefault("history", []), self.config
            is_due = step.bit_count() <= 1 or step == config.train.steps
            is_due = step in config.train.checks if config.validation else is_due
            if is_due and not (history and history[-1]["step"] == step):
                error = float(errors_on(decoder, self.code, watched)[0].mean())
                line = {"step": step, "frames": len(watched), "train_error": error}
                history.append(line | columns(watched))
                on_line(step, history[-1])

        with self.recording(decoder) as on_line, self.storable(decoder, watched.llr[:64]):
            columns = self._train(decoder, self.m, checkpoints, observe)
        is_finite = all(weight.isfinite().all() for weight in decoder.parameters())
        cores = (part for part in decoder.modules() if isinstance(part, Decoder))
        columns["outcome"] = "ok" if is_finite else "diverged"
        columns["backend"] = "fused" if any(core.kernels for core in cores) else "torch"
        return TrainingResult(module_arrays(decoder), checkpoints.notes["history"], columns)

    def _train(
        self,
        decoder: nn.Module,
        count: int,
        checkpoints: Checkpointer,
        observe: Callable[[int, Callable[[Frames], Json]], None] = lambda step, columns: None,
    ) -> Json:
        """Trains `decoder` in place by the job's recipe, with `count` training frames.

        Returns the validation's columns and the steps taken, or {} without validation. `observe`
        gets each step, with a function that gives its columns of the history.
        """
        trainer, validation = self._trainer(decoder, count), self._validation(decoder, checkpoints)

        def columns(step: int, frames: Frames) -> Json:
            own = (
                {"lr": trainer.rate(step), "train_loss": trainer.loss_on(frames)} if trainer else {}
            )
            return own | ({"val_error": validation.errors[step]} if validation else {})

        def goes_on(step: int) -> bool:
            is_patient = validation is None or validation.goes_on(step)
            observe(step, partial(columns, step))
            return is_patient

        steps = trainer.run(checkpoints, goes_on) if trainer else 0
        if not trainer:
            goes_on(0)
        if validation is None:
            return {}
        validation.finish()
        return validation.columns() | {"steps": steps}

    def _trainer(self, decoder: nn.Module, count: int) -> Descent | None:
        """Returns the recipe's trainer, or None if the decoder is not trained by descent.

        Unless `decoder.weights` is set, it may change `decoder`. An ensemble or a tuned min-sum
        gets its final weights here, and the practical recipe starts from tuned min-sum's.
        """
        outline, stream = self.spec.outline(self.code), self.stream("train")
        settings = self.config.train
        if not outline.descends:
            if self._start:
                return None
            if isinstance(decoder, EnsembleDecoder):
                train_ensemble(decoder, stream)
            elif outline.trained:
                decoder.load_state_dict(self.tuned_on(count).state_dict())
            return None
        if self.config.recipe == "paper":
            frames = stream.take(count).to(self.device)
            return Trainer(decoder, self.code, frames, settings, self.seed)
        with progress.portion(0, 0):
            start = self.tuned_on(count)
        if not self._start:
            start_from(start, decoder)
        trainer = EachIterationTrainer if is_on_redundant_checks(decoder) else PracticalTrainer
        if settings.floor_db is not None:
            trainer = FloorTrainer
        return trainer(decoder, stream, count, settings, start)

    def _validation(self, decoder: nn.Module, checkpoints: Checkpointer) -> Validation | None:
        if not (frames := self.config.validation_frames):
            return None
        whole, stream, train = self.with_post(decoder), self.stream("validation"), self.config.train

        def error() -> float:
            with evaluating(whole):
                return measure(whole, stream, frames, device=self.device).ber.mean

        return Validation(decoder, error, train.checks, train, checkpoints)

    def tuned_on(self, count: int) -> Decoder:
        """Returns a min-sum with this decoder's T, schedule and bits, tuned on `count` frames."""
        return tuned_min_sum(self.stream("train"), count, self.spec.like_for_like())

    @cached_property
    def _decoder(self) -> nn.Module:
        return self.trained().to(self.device)

    @cached_property
    def _with_untrained(self) -> list[nn.Module]:
        """The trained decoder, and then the untrained one if that is another."""
        is_trained = self.spec.outline(self.code).trained
        return [self._decoder, self.initial().to(self.device)] if is_trained else [self._decoder]

    @cached_property
    def _tuned(self) -> Decoder | None:
        with progress.portion(0, 0):
            is_trained = self.spec.outline(self.code).trained
            return self.tuned_on(self.m).to(self.device) if is_trained else None

    @cached_property
    def _on_training_frames(self) -> Measurement:
        stream = self.stream("train")
        return measure_together(self._with_untrained, stream, self.m, device=self.device)[-1]

    @cached_property
    def _on_test_frames(self) -> tuple[Measurement, Measurement]:
        """The decoder beside the untrained one, and beside tuned min-sum. One pass gives both."""
        decoders = [*self._with_untrained, *filter(None, [self._tuned])]
        stream, frames = self.stream("test"), self.config.test.frames
        found = measure_together(decoders, stream, frames, device=self.device)
        return found[len(self._with_untrained) - 1], found[-1]

    def errors(self) -> Score:
        """Measures and returns the training BER, the test BER and FER, and the BERs' gap.

        The columns include the untrained decoder's test BER on the same frames, and the gap less
        that decoder's own.
        """
        share = self.m / (self.m + self.config.test.frames)
        with progress.portion(0, share):
            seen = self._on_training_frames
        with progress.portion(share, 1):
            test, _ = self._on_test_frames
        score = Score.of_errors(seen.ber, test.ber)
        score.columns |= {
            "k": self.code.k,
            "steps": self.config.train.steps if self.spec.outline(self.code).descends else 0,
            "test_frames": self.config.test.frames,
            "test_fer": test.fer.mean,
            "baseline_error": test.baseline.mean,
            "gap_paired": test.paired.mean - seen.paired.mean,
            "gap_paired_se": difference_se(test.paired, seen.paired),
            "soft_gap": test.soft.mean - seen.soft.mean,
        }
        if self.config.validation:  # training has counted its steps, since it may stop early
            del score.columns["steps"]
        return self._if_independent(score)

    @override
    def risks(self) -> Score:
        return self._if_independent(super().risks())

    def _if_independent(self, score: Score) -> Score:
        """Returns `score`, without intervals or standard errors if the frames are dependent.

        The score then also gives the reason.
        """
        if not (doubt := self.config.channel.findings(self.code).doubt):
            return score
        spreads = [name for name in score.columns if name.endswith(("_lo", "_hi", "_se"))]
        return Score(score.columns | dict.fromkeys(spreads), doubt)

    def tuned(self) -> Score:
        """Tunes a min-sum on the training frames, and returns the columns `tuned_*`.

        They are its scale and offset, its test BER and FER, and the standard errors of their
        differences from the decoder's on the same frames. A decoder that is not trained gives no
        columns.
        """
        if self._tuned is None:
            return Score()
        scale, offset = (weight.item() for weight in self._tuned.parameters())
        _, test = self._on_test_frames
        columns = {
            "tuned_error": test.baseline.mean,
            "tuned_fer": test.baseline_fer.mean,
            "tuned_scale": scale,
            "tuned_offset": offset,
            "tuned_error_difference_se": (test.paired.variance / test.paired.count) ** 0.5,
            "tuned_fer_difference_se": (test.paired_fer.variance / test.paired.count) ** 0.5,
        }
        return self._if_independent(Score(columns))

    def post_share(self) -> Score:
        """Measures the share of the test frames on which the `post` step runs."""
        decoder, frames = self.before_post().to(self.device), self.config.test.frames
        share = share_run(decoder, self.stream("test"), frames, device=self.device)
        return Score({"post_share": share})

    @cached_property
    def _facts(self) -> DecoderFacts:
        facts, error = self.config.facts(self.code), self._on_training_frames.ber.mean
        largest = largest_weight(self._decoder)
        return dataclasses.replace(facts, train_error=error, largest_weight=largest)

    @override
    def bound(self, bound: Bound) -> Score:
        def at(delta: float) -> BoundScore:
            facts = dataclasses.replace(self._facts, delta=delta)
            return bound.score(facts, lambda: self._subject.detached())

        return Score.of_checked_bound(bound.name, at, self.config.delta)

    @override
    def subject(self) -> Subject:
        def data() -> tuple[Tensor, Tensor]:
            frames = self.stream("train").take(self.m).to(self.device)
            return frames.llr, frames.bits.to(torch.int64)

        return Subject(self._decoder, self.initial().to(self.device), data, self.seed)
