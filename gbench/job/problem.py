"""The part of a certificate's `Problem` that the jobs of every task answer alike."""

from functools import cached_property

from torch import nn

from gbench.certificates.risks import Risk
from gbench.job.job import Job
from gbench.training.checkpoint import Checkpointer


class JobProblem:
    """A task's subclass adds its samples and its training."""

    def __init__(self, job: Job, own_risks: list[Risk]) -> None:
        self.job, self.seed, self._own_risks = job, job.seed, own_risks

    @cached_property
    def risks(self) -> list[Risk]:
        """The task's own errors, and then those that the user asked for."""
        return [*self._own_risks, *self.job.asked_risks]

    def list_bits(self, start: int) -> int:
        """See `Problem`. It is 0 unless the model's shape comes from the data."""
        return 0

    def checkpoints(self, name: str) -> Checkpointer:
        """See `Problem`."""
        return self.job.checkpoints(name)

    def initial(self) -> nn.Module:
        """See `Problem`."""
        return self.job.initial()
