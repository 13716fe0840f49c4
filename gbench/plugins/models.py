"""What decoders and networks share as components: fresh modules, and a trial of a user's."""

import contextlib
import functools
from abc import abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typing_extensions import override

from gbench.core.settings import Neutral, Role
from gbench.errors import InputError, require
from gbench.plugins.components import Component, Findings, input_cache
from gbench.plugins.sources import Source, blamed

if TYPE_CHECKING:
    from torch import Tensor, nn

    from gbench.plugins.builds import FreshModules
    from gbench.plugins.contracts import ModuleSize
    from gbench.plugins.pretrained import Intake

_KEPT = "<kept parts>"  # stands among the files of a module that is built from the same parts again


@dataclass(frozen=True)
class Examination:
    """The size and the findings that running a user's module on made-up inputs showed."""

    size: "ModuleSize"
    findings: Findings


class TorchComponent(Component):
    """A component whose code may make tensors and draw random numbers, even on import."""

    @classmethod
    @override
    @contextlib.contextmanager
    def importing(cls, source: Source) -> Iterator[None]:
        """Seeds the import, so that every process draws alike, and records what it loads."""
        from gbench.core.generators import seeded
        from gbench.plugins.pretrained import intake_on_import

        with seeded(0, "import"), intake_on_import(source).recording():
            yield


class ModelSpec(TorchComponent):
    """A model's settings. `given` below stands for the arguments of its group's `build`."""

    # The user's word that the weights which it loads never saw this data.
    pretrained_elsewhere: Annotated[bool, Role.SCORING, Neutral(False)] = False

    @abstractmethod
    def build(self, *given: Any) -> "nn.Module":
        """Builds the untrained module. Callers use `new`, which also keeps modules apart."""

    @abstractmethod
    def made_up(self, *given: Any) -> tuple["Tensor", tuple[int, ...], str]:
        """Returns trial inputs [batch, ...], the shape of one output, and a noun for outputs."""

    def new(self, *given: Hashable) -> "nn.Module":
        """Builds an untrained module from the global generators. It shares no weight with others.

        `given` is passed to `build`. A user's module is first tried, and is refused if it breaks
        its contract or loads other weights than when the job was planned.
        """
        if self.origin.source is None:
            return self.build(*given)
        from gbench.plugins.pretrained import LOADED

        found, planned = self.findings(*given).reads, self.origin.reads or {}
        require(
            planned.get(LOADED) in (None, found.get(LOADED)),
            f"The weights that {self.config_group}={self.name} loads have changed since the job "
            "was planned. Restore them, or run the sweep's command again for the new ones.",
        )
        return builder_of(self.untried(), *given)[0]()

    def examination(self, *given: Hashable) -> Examination:
        """Returns the size and findings of a user's module, from a cached run on made-up inputs.

        `given` is passed to `build`. It raises InputError if the module breaks its contract.
        """
        return _examined(self.untried(), *given)

    def findings(self, *given: Hashable) -> Findings:
        """Returns the files that a user's module reads, and any sign of pretrained weights.

        `given` is passed to `build`. For gbench's own modules, the findings are empty.
        """
        return Findings() if self.origin.source is None else self.examination(*given).findings

    def doubt(self, *given: Hashable, cause: str = "") -> str:
        """Returns a message on why the initial weights may have seen the data, or else "".

        `cause` is any reason that the task has found, besides the module's own findings.
        `pretrained_elsewhere` waives both, but not a part that is kept between builds in a job that
        was planned without a trial.
        """
        group, findings = self.config_group, self.findings(*given)
        if _KEPT in findings.reads and self.origin.reads is None:  # it was never examined
            return (
                f"{group}={self.name} keeps a part from one build to the next, which other jobs "
                "may have trained before this one. Run the sweep's command again"
            )
        if self.pretrained_elsewhere or not (cause := findings.doubt or cause):
            return ""
        return (
            f"{group}={self.name} may start from weights that have seen this data, since {cause}. "
            f"If they never did, run or rescore with {group}.pretrained_elsewhere=true"
        )

    def check_batch(self, size: int, *given: Hashable) -> None:
        """Refuses a batch `size` of 1 if the module cannot train on it. Other sizes pass."""
        if size != 1:
            return
        module, one = self.new(*given), self.made_up(*given)[0][:1]
        try:
            module.train()(one)
        except ValueError as error:
            raise InputError(
                f"{self.config_group}={self.name} cannot train on a batch of one sample, as batch "
                "normalisation cannot. Raise train.batch_size and m to 2 or more."
            ) from error


@input_cache
def builder_of(spec: ModelSpec, *given: Any) -> tuple["FreshModules", "Intake"]:
    """Returns the builder of a user's untrained modules, and a record of what building them loads.

    The record has the files and the tensors that the first builds took in. Both are cached.
    """
    from gbench.plugins.builds import FreshModules
    from gbench.plugins.pretrained import Intake

    with blamed(spec.function), (intake := Intake()).recording():
        return FreshModules(functools.partial(spec.build, *given)), intake


@input_cache
def _examined(spec: ModelSpec, *given: Any) -> Examination:
    import torch

    from gbench.plugins.builds import outputs_in_eval
    from gbench.plugins.contracts import examine
    from gbench.plugins.pretrained import findings_of

    build, intake = builder_of(spec, *given)

    def run() -> "nn.Module":
        module, inputs = build(), spec.made_up(*given)[0]
        with contextlib.suppress(Exception), torch.no_grad():  # `examine` names the fault
            outputs_in_eval(module, inputs)
            module.train()(inputs)
        return module

    with blamed(spec.function):
        findings = findings_of(spec, run, intake)
        size = examine(build, *spec.made_up(*given))
    kept = {_KEPT: "kept"} if build.keeps_parts else {}
    return Examination(size, Findings(findings.reads | kept, findings.doubt))
