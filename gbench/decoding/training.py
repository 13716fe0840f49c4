"""The paper's recipe: descent over one fixed set of frames, by default on the cross-entropy."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from gbench.core.generators import seed_step
from gbench.core.modules import outputs_of
from gbench.core.seeds import permutation
from gbench.decoding.code import Code, Indices
from gbench.decoding.counting import counted
from gbench.decoding.decoders.backends.cpu import GROUP
from gbench.decoding.decoders.protocol import as_decoder, bare_core
from gbench.decoding.frames import Frames
from gbench.decoding.measure import cpu_kernels
from gbench.decoding.settings import Training
from gbench.simd.threads import one_thread
from gbench.training.checkpoint import Checkpointer
from gbench.training.cross_check import check_first_step, stand_in_loss
from gbench.training.optimisers import rate_setter

Loss = Callable[[Tensor, Tensor], Tensor]  # takes the outputs and the sent bits
GoesOn = Callable[[int], bool]  # is asked before each step and after the last, at times twice

# Gradients can grow exponentially with T. Adam squares them, and float32 must hold that.
_GRADIENT_LIMIT = 1e15


class Descent(ABC):
    """The base of the trainers, which run an optimiser on a decoder's weights in place.

    A subclass says which gradient each step takes, in `find_gradients`.
    """

    def __init__(self, decoder: nn.Module, code: Code, settings: Training, seed: int) -> None:
        self.decoder, self.code, self.settings, self.seed = decoder, code, settings, seed
        self.weights = [weight for weight in decoder.parameters() if weight.requires_grad]
        self.optimiser = settings.new_optimiser(self.weights)
        self._set_rate = rate_setter(self.optimiser, settings.lr)
        self._loss = settings.loss_function(self.default_loss)
        self._may_draw = bare_core(decoder) is None or bool(settings.own)  # random numbers
        self._clamp_weights = as_decoder(decoder).clamp_weights
        self._is_checked = False

    @property
    def default_loss(self) -> str:
        """The name of the loss to use where `train.loss` is null."""
        return "cross_entropy"

    def run(self, checkpoints: Checkpointer, goes_on: GoesOn = lambda step: True) -> int:
        """Trains the decoder in place while `goes_on(step)`, and returns the steps taken."""
        self.decoder.train()
        steps = self.settings.steps
        taken = checkpoints.run(self.decoder, self.optimiser, steps, self.step, goes_on)
        self.decoder.eval()
        return taken

    def rate(self, step: int) -> float:
        """Returns the learning rate at this step."""
        drops = sum(step >= at for at in self.settings.milestones)
        return self.settings.lr * 0.1**drops * self.settings.warmed(step)

    @torch.no_grad()
    def loss_on(self, frames: Frames) -> float:
        """Returns the mean loss on these frames, and changes nothing."""
        return float(self._loss(*self._counted(outputs_of(self.decoder, frames.llr), frames)))

    def _counted(self, outputs: Tensor, frames: Frames) -> tuple[Tensor, Tensor]:
        return counted(self.code, outputs), (1 - counted(self.code, frames.symbols)) / 2

    @abstractmethod
    def find_gradients(self, step: int) -> None:
        """Sets each weight's `grad`."""

    def step(self, step: int) -> None:
        """Updates the weights once, and clamps them to their range."""
        if self._may_draw:
            seed_step(self.seed, step)
        self._set_rate(self.rate(step))
        self.find_gradients(step)
        if self.settings.clip is not None:
            torch.nn.utils.clip_grad_norm_(self.weights, self.settings.clip)
        self.optimiser.step()
        self._clamp_weights()

    def loss(self, frames: Frames) -> Tensor:
        """Decodes the frames, and returns the mean loss on the counted bits, ready for autograd.

        On a GPU, the first call also checks the decoder's first step against the CPU's.
        """

        def of(decoder: nn.Module, device: torch.device, loss: Loss = self._loss) -> Tensor:
            own = frames.to(device)
            return loss(*self._counted(decoder(own.llr), own))

        if not self._is_checked:
            settings, self._is_checked = self.settings, True
            checked = functools.partial(of, loss=stand_in_loss) if settings.own_loss else of
            new_optimiser = None if settings.own_optimizer else settings.new_optimiser
            check_first_step(self.decoder, checked, new_optimiser)
        return of(self.decoder, frames.llr.device)

    def descend(self, loss: Tensor) -> None:
        """Sets each weight's `grad` to the gradient of `loss`, and takes no step.

        NaN becomes 0, and values are clamped to ±1e15.
        """
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        for weight, gradient in zip(self.weights, gradients, strict=True):
            # Fused Adam ignores strides, so the gradient must be laid out as its weight is.
            weight.grad = torch.empty_like(weight).copy_(gradient)
            weight.grad.nan_to_num_().clamp_(-_GRADIENT_LIMIT, _GRADIENT_LIMIT)


class Trainer(Descent):
    """Trains a decoder on one fixed set of frames, pass after pass, so that it can overfit them.

    The frames must be on the decoder's device. `seed` decides the order of the batches.
    """

    def __init__(
        self, decoder: nn.Module, code: Code, frames: Frames, settings: Training, seed: int
    ) -> None:
        super().__init__(decoder, code, settings, seed)
        is_kernels_loss = settings.loss in (None, "cross_entropy") and not settings.own_loss
        self.frames, self._core = frames, bare_core(decoder)
        self._kernels = cpu_kernels(decoder) if is_kernels_loss else None
        self._order = functools.lru_cache(1)(
            lambda epoch: permutation(len(frames), seed, "batches", epoch)
        )

    def run(self, checkpoints: Checkpointer, goes_on: GoesOn = lambda step: True) -> int:
        """Trains the decoder in place while `goes_on(step)`, and returns the steps taken.

        It uses one thread if the kernels take a batch in one piece.
        """
        is_small = self._kernels is not None and self.settings.batch_size <= GROUP
        with one_thread() if is_small else contextlib.nullcontext():
            return super().run(checkpoints, goes_on)

    def find_gradients(self, step: int) -> None:
        """Sets each weight's `grad` from the step's batch, in one pass if the CPU kernels can."""
        rows, frames, decoder = self._batch(step), self.frames, self._core
        if self._kernels is None or decoder is None:
            index = torch.from_numpy(rows).to(frames.llr.device, non_blocking=True)
            self.descend(self.loss(Frames(frames.llr[index], frames.symbols[index])))
            return
        weights, scale = decoder.effective_weights(), 1 / (len(rows) * len(self.code.counted))
        gradients = self._kernels.gradients(
            weights, frames.llr, frames.symbols, rows, scale, _GRADIENT_LIMIT
        )
        if weights is decoder.named_weights():
            for name, gradient in gradients.items():
                weights[name].grad = gradient
        else:
            self.descend(torch.stack([(w * gradients[k]).sum() for k, w in weights.items()]).sum())

    def _batch(self, step: int) -> Indices:
        """Returns the indices of the step's frames, which are all of them if they fit in one batch.

        Otherwise each pass is a new shuffle, and drops a partial batch.
        """
        m, size = len(self.frames), self.settings.batch_size
        if m <= size:
            return np.arange(m)
        epoch, index = divmod(step, m // size)
        return self._order(epoch)[index * size : (index + 1) * size]
