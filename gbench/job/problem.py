"""The part of a certificate's `Problem` that the jobs of every task answer alike."""

from functools import cached_property

from torch import nn

from gbench.certificates.risks import Risk
from gbench.job.job import Job
from gbench.training.checkpoint import Checkpointer


class JobProblem:
    """The base of each task's `Problem`. A subclass adds the samples and the training."""

    def __init__(self, job: Job, own_risks: list[Risk]) -> None:
        self.job, self.seed, self._own_risks = job, job.seed, own_risks

    @cached_property
    def risks(self) -> list[Risk]:
        """The task's own errors, and then those that the user asked for."""
        return [*self._own_risks, *self.job.asked_risks]

    def list_bits(self, start: int) -> int:
        """Returns 0, for a task whose models' shape owes nothing to the samples from `start` on."""
        return 0

    def checkpoints(self, name: str) -> Checkpointer:
        """Returns the checkpointer for a method's own training run, which `name` tells apart."""
        return self.job.checkpoints(name)

    def initial(self) -> nn.Module:
        """Returns a fresh copy of the model before training, on the CPU."""
        return self.job.initial()

    def usable(self) -> nn.Module:
        """Returns a fresh copy of the trained model, as `gbench.load_job` gives it."""
        return self.job.usable()
