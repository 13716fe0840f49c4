"""Trains any network. The defaults are the paper's: SGD with momentum on the squared error."""

import functools
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn

from gbench.core.generators import seed_step, seeded
from gbench.core.modules import outputs_of
from gbench.core.seeds import permutation
from gbench.core.subnormals import flushed_subnormals
from gbench.networks.layers import layers_of
from gbench.networks.margins import Examples
from gbench.networks.training.frozen import find_front, start_training
from gbench.networks.training.graph import CapturedPass
from gbench.networks.training.settings import Training
from gbench.training.checkpoint import Checkpointer
from gbench.training.cross_check import NewOptimiser, check_first_step, stand_in_loss
from gbench.training.optimisers import rate_setter
from gbench.training.precision import arithmetic
from gbench.training.validation import Validation

Ending = Literal["finished", "reached the loss", "diverged"]


class Trainer:
    """Trains a network in place on `data`, which is standardised and on the network's device.

    Nothing within an epoch waits for the device. With `capture`, a GPU replays a CUDA graph.
    """

    backend = "torch"

    def __init__(
        self,
        network: nn.Module,
        data: Examples,
        settings: Training,
        seed: int,
        capture: bool = False,
    ) -> None:
        self.network, self.data, self.settings, self.seed = network, data, settings, seed
        self.schedule = settings.schedule(len(data))
        self.optimiser, self.loss = self.new_optimiser(), settings.loss_function()
        self._set_rate = rate_setter(self.optimiser, settings.lr)
        self._is_random = not layers_of(network) or bool(settings.own)
        self._is_checked = False
        self._order = functools.lru_cache(1)(
            # With no reference to the trainer, whose graph can then be freed as soon as it is.
            functools.partial(_batches, data, settings.batch_size, seed, self._is_random)
        )
        start_training(network)
        self._augmentation = settings.augmentation()
        are_reused = len(data) > 1 and self._augmentation is None  # the same inputs in each epoch
        self.front = find_front(network, data.images[:4]) if are_reused else None
        self._captured: CapturedPass | None = None
        is_plain = not (settings.own or self.front)
        self._captures = capture and is_plain and data.labels.device.type == "cuda"

    def new_optimiser(self) -> torch.optim.Optimizer:
        """Builds the optimiser that the settings choose. A user's gets only trainable weights."""
        weights = self.network.parameters()
        if self.settings.own_optimizer:
            weights = (weight for weight in weights if weight.requires_grad)
        return self.settings.new_optimiser(weights)

    def outputs(self, inputs: Tensor) -> Tensor:
        """Returns the network's outputs [m, classes] for `inputs` in eval mode, by the fastest way.

        They may differ from torch's by rounding, which is TF32's on a GPU unless the training is in
        fp32. A frozen front's outputs are kept for each tensor of inputs, so pass the same tensor
        each time.
        """
        with arithmetic("fp32" if self.settings.precision == "fp32" else "tf32", inputs.device):
            return self._outputs(inputs, slice(None))

    def training_outputs(self, rows: slice) -> Tensor:
        """Returns the outputs for these rows of the training set, as torch computes them."""
        return self._outputs(self.data.images, rows)

    def _outputs(self, inputs: Tensor, rows: slice) -> Tensor:
        if self.front is None:
            return outputs_of(self.network, inputs[rows])
        return self.front.evaluate(inputs, rows)

    def run(
        self,
        checkpoints: Checkpointer,
        observe: Callable[[int], None] = lambda step: None,
        validation: Validation | None = None,
    ) -> tuple[Ending, int]:
        """Trains from any checkpoint on, and returns how that ended and after how many steps.

        The ending is "finished", "reached the loss" (`stop_loss`) or "diverged" (a weight is not
        finite). `validation` may end the run early and may restore the best weights, and a run that
        diverges after a best step counts as finished. `observe` is called at every step, with the
        number of steps taken so far. The network is left in eval mode.
        """
        ending: Ending = "finished"
        an_epoch, steps = self.schedule.steps_an_epoch, self.schedule.steps

        def goes_on(step: int) -> bool:
            nonlocal ending
            if step and (step % an_epoch == 0 or step == steps):
                ending = self._after_epoch()
            if ending == "diverged":
                return False
            is_patient = validation is None or validation.goes_on(step)
            observe(step)
            return ending == "finished" and is_patient

        def take_step(step: int) -> None:
            rows = self._order(step // an_epoch)[step % an_epoch]
            inputs = rows if self.front else self.data.images.index_select(0, rows)
            self.step(step, self._augmented(step, inputs), self.data.labels[rows])

        start_training(self.network)
        taken = checkpoints.run(self.network, self.optimiser, steps, take_step, goes_on)
        self.network.eval()
        if validation is not None:
            validation.finish()
            if ending == "diverged" and validation.best_step:  # its weights are from before that
                ending = "finished"
        return ending, taken

    def _augmented(self, step: int, inputs: Tensor) -> Tensor:
        """Returns standardised `inputs` after any augmentation, which the seed and `step` fix.

        The standardisation is undone for the augmentation, and applied again afterwards.
        """
        if self._augmentation is None:
            return inputs
        with seeded(self.seed, "augment", step):
            seed_step(self.seed, -1 - step)  # for a GPU's generator
            if (layer := self.data.input) is None:
                return self._augmentation(inputs)
            changed: Tensor = layer(self._augmentation(layer.undone(inputs)))
        return changed

    def _after_epoch(self) -> Ending:
        if not all(weight.isfinite().all() for weight in self.network.parameters()):
            return "diverged"
        if (wanted := self.settings.stop_loss) is None:
            return "finished"
        loss = self.loss(self.training_outputs(slice(None)), self.data.labels)
        return "reached the loss" if loss <= wanted else "finished"

    @flushed_subnormals()
    def step(self, step: int, images: Tensor, labels: Tensor) -> None:
        """Updates the weights on one batch, at the learning rate of `step`.

        If the network has a frozen `Front`, `images` holds the batch's row numbers in `data`.
        """
        self._set_rate(self.rate(step))
        self.check_once(images, labels)
        is_full = len(labels) == self.settings.batch_size
        if self._captures and is_full and self._captured is None:
            precision = self.settings.precision
            self._captured = CapturedPass(self.network, self.backward, (images, labels), precision)
        if self._is_random:  # dropout, say
            seed_step(self.seed, step)
        (self._captured if self._captured and is_full else self.backward)(images, labels)
        self.update()

    def rate(self, step: int) -> float:
        """Returns the learning rate of a step: the schedule's, lowered by any warm-up."""
        return self.schedule.rate(step) * self.settings.warmed(step)

    def update(self) -> None:
        """Clips the gradients if the settings say so, and takes the optimiser's step."""
        if self.settings.clip is not None:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.settings.clip)
        self.optimiser.step()

    def check_once(self, images: Tensor, labels: Tensor) -> None:
        """Raises GpuMismatchError unless a step on this batch comes out on the GPU as on the CPU.

        Only the first call checks, and no weight changes. On a CPU it does nothing.
        """
        if self._is_checked:
            return
        inputs, self._is_checked = self.data.images[images] if self.front else images, True

        def loss(network: nn.Module, device: torch.device) -> Tensor:
            return self.checked_loss(network, inputs.to(device), labels.to(device))

        check_first_step(self.network, loss, self.checked_optimiser(), self.settings.precision)

    def checked_loss(self, network: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
        """Returns the loss that `check_once` differentiates, for a copy on either device."""
        loss = stand_in_loss if self.settings.own_loss else self.loss
        return loss(network(inputs).float(), labels)

    def checked_optimiser(self) -> NewOptimiser | None:
        """Returns the function that builds an optimiser for `check_once`.

        For a user's optimiser, which may be random, it returns None, and only gradients are
        compared.
        """
        return None if self.settings.own_optimizer else self.settings.new_optimiser

    def backward(self, images: Tensor, labels: Tensor) -> None:
        """Replaces each weight's `grad` by the loss's gradient on a batch, given as for `step`."""
        self.optimiser.zero_grad()
        with arithmetic(self.settings.precision, images.device) as autocast:
            with autocast:
                if self.front:
                    outputs = self.front.outputs(self.data.images, images)
                else:
                    outputs = self.network(images)
            torch.autograd.backward(self.loss(outputs.float(), labels))


def _batches(data: Examples, size: int, seed: int, needs_two: bool, epoch: int) -> list[Tensor]:
    order = torch.from_numpy(permutation(len(data), seed, "batches", epoch))
    batches = list(order.to(data.labels.device).split(size))
    if needs_two and len(batches[-1]) == 1 < len(batches[0]):
        # Batch normalisation cannot take one sample alone.
        batches[-1] = torch.cat([batches[-1], batches[0][:1]])
    return batches
