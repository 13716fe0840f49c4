"""Estimates the memory and the time that a decoder's job needs, for planning."""

from dataclasses import dataclass
from pathlib import Path

from gbench.decoding.code import Code
from gbench.decoding.decoders.spec import DecoderOutline
from gbench.decoding.osd.settings import OsdSpec
from gbench.decoding.settings import Training
from gbench.job.config import Memory, Work

_KERNELS = Path(__file__).with_name("kernels")

# Rough costs, by which planning estimates a job's time. Seconds are those of the core of `Work`.
_MESSAGE_S = 2.1e-10  # one min-sum message in the kernels
_BIT_S = 1.2e-9  # drawing one bit's noise
_STEP_S = 1.1e-4  # the Python of one step of the paper's recipe
_PRACTICAL_STEP_S = 11 * _STEP_S  # that recipe also picks frames, and goes through autograd
_SETUP_S = 0.03  # building the decoder and writing the job's files
_PASSES_A_STEP = 3.0  # a forward and a backward pass, in forward passes
_PRACTICAL_PASSES = 1.8  # fewer, since only frames that nearly fail get a backward pass
_MINED_FRAMES_A_STEP = 4000  # decoded in the search for the floor's failures, on average
_MINED_BIT_S = 6e-9  # moving one bit's noise there
_TUNING_TRIALS = 25  # about how many points tuning min-sum tries
_TUNING_MESSAGES = 4e8  # the most for each of them
_THREAD_FRAMES = 256  # the kernels spread only larger batches over threads

# Rough sizes, by which planning estimates a job's memory.
_WORKER_BYTES = 2**29  # Python with torch and numba loaded
_SCRATCH_BIT_BYTES = 2**13  # blocks of frames on their way, for each bit of the code
_FRAME_BIT_BYTES = 8  # a training frame's float32 LLR and symbol, for each bit
_FRAME_ORDER_BYTES = 16  # its place in the shuffles


@dataclass(frozen=True)
class Costs:
    """The sizes and settings that decide what a decoder's job costs."""

    code: Code
    outline: DecoderOutline
    post: OsdSpec | None
    recipe: str
    train: Training
    m: int
    validation_frames: int
    test_frames: int

    def memory(self) -> Memory:
        """Estimates the memory that the job needs at its peak."""
        code, outline = self.code, self.outline
        batch = min(self.m, self.train.batch_size) if outline.descends else 0
        training = outline.held_bytes + batch * outline.frame_bytes + _SCRATCH_BIT_BYTES * code.n
        keeps_frames = outline.descends and self.recipe == "paper"
        data = self.m * (_FRAME_BIT_BYTES * code.n + _FRAME_ORDER_BYTES) if keeps_frames else 0
        fix = "Lower m." if data > training else "Lower decoder.T or train.batch_size."
        return Memory(
            _WORKER_BYTES + data + training, f"A job with m = {self.m:,}, n = {code.n:,}", fix
        )

    def work(self) -> Work:
        """Estimates the time that training and measuring take, from counts of their operations."""
        code, outline = self.code, self.outline
        decoding, noise = outline.frame_work * _MESSAGE_S, code.n * _BIT_S
        plain = code.edges * (outline.T or 5)
        decoders = 2 if outline.trained else 1  # the untrained one is measured too
        measuring = (self.m + self.test_frames) * (noise + decoding * decoders)
        if self.post:
            measuring += (self.m + self.test_frames) * self.post.seconds(code) * decoders
        if outline.trained:
            measuring += self.test_frames * plain * _MESSAGE_S
            measuring += _TUNING_TRIALS * min(self.m * plain, _TUNING_MESSAGES) * _MESSAGE_S
        steps, batch = self.train.steps if outline.descends else 0, self.train.batch_size
        if self.recipe == "paper":
            training = steps * (_STEP_S + _PASSES_A_STEP * min(self.m, batch) * decoding)
        else:
            training = steps * (_PRACTICAL_STEP_S + batch * (noise + _PRACTICAL_PASSES * decoding))
        if self.train.floor_db is not None:
            mining = _MINED_FRAMES_A_STEP * (decoding + code.n * _MINED_BIT_S)
            training += steps * (mining + _PRACTICAL_STEP_S)
        training += len(self.train.checks) * self.validation_frames * (noise + decoding)
        training += outline.choosing_s
        fix = "lower train.steps" if training > measuring else "lower test.frames or m"
        serial = training if self.recipe == "paper" and batch <= _THREAD_FRAMES else 0
        divisible, in_torch = measuring + training - serial, "cpu" not in outline.kernels
        return Work(divisible, _SETUP_S + serial, fix, gains_from_gpu=in_torch, kernels=_KERNELS)
