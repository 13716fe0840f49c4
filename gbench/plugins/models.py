"""What decoders and networks share as components: fresh modules, and a trial of a user's."""

import contextlib
import functools
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typing_extensions import override

from gbench.core.settings import Neutral, Role
from gbench.errors import require
from gbench.plugins import watch
from gbench.plugins.components import Component, Findings, input_cache
from gbench.plugins.sources import blamed

if TYPE_CHECKING:
    from torch import Tensor, nn

    from gbench.plugins.builds import FreshModules
    from gbench.plugins.contracts import ModuleSize

_RESTORED = "<restored weights>"  # stands among a model's files for one that was not seen


@dataclass(frozen=True)
class Trial:
    """What one run of a user's module on made-up inputs showed."""

    size: "ModuleSize"
    findings: Findings
    keeps_parts: bool  # whether its `build` hands out the same weights again


class TorchComponent(Component):
    """A component that draws from the global generators, as a user's may on import too."""

    @classmethod
    @override
    def importing(cls) -> contextlib.AbstractContextManager[None]:
        """What is drawn then must be the same in every process."""
        from gbench.core.generators import seeded

        return seeded(0, "import")


class ModelSpec(TorchComponent):
    """A model's settings. `given` below stands for the arguments of its group's `build`."""

    # The user's word that the weights which it loads never saw this data.
    pretrained_elsewhere: Annotated[bool, Role.SCORING, Neutral(False)] = False

    @abstractmethod
    def build(self, *given: Any) -> "nn.Module":
        """The module before training. Call `new` instead, which also keeps modules apart."""

    @abstractmethod
    def made_up(self, *given: Any) -> tuple["Tensor", tuple[int, ...], str]:
        """A batch of inputs, the shape of one output, and what outputs are called."""

    def was_trained_wrongly(self, module: "nn.Module", size: "ModuleSize") -> bool:
        """Whether earlier releases' training gave this module other weights than it gets now."""
        return size.has_strided_gradients

    def new(self, *given: Hashable) -> "nn.Module":
        """An untrained module that shares nothing with any other, from the global generators."""
        if self.origin.source is None:
            return self.build(*given)
        if planned := (self.origin.reads or {}).get(_RESTORED):
            self._check_restored(planned, *given)
        return _fresh(self.untried(), *given)[0]()

    def _check_restored(self, planned: str, *given: Hashable) -> None:
        from gbench.core.generators import seeded

        with seeded(0, "trial"):  # so that the job's own draws stay as they are
            restored = self.trial(*given).findings.reads.get(_RESTORED)
        require(
            restored == planned,
            f"The weights that {self.config_group}={self.name} loads have changed since the job "
            "was planned. Restore them, or run the sweep's command again for the new ones.",
        )

    def trial(self, *given: Hashable) -> Trial:
        """Of a user's module. It raises InputError if the module breaks its contract."""
        return _trial(self.untried(), *given)

    def findings(self, *given: Hashable) -> Findings:
        """There are none for gbench's own."""
        return Findings() if self.origin.source is None else self.trial(*given).findings

    def doubt(self, *given: Hashable) -> str:
        """Why its initial weights cannot be taken as independent of the data, if they cannot."""
        if self.origin.source is None:
            return ""
        group, trial = self.config_group, self.trial(*given)
        if trial.keeps_parts and not self.origin.revised:
            return (
                f"{group}={self.name} keeps a part from one build to the next, and the release "
                "that ran this job trained that part again and again. Run the sweep's command again"
            )
        if self.pretrained_elsewhere or not (cause := trial.findings.doubt):
            return ""
        return (
            f"{group}={self.name} may start from weights that have seen this data, since {cause}. "
            f"If they never did, run or rescore with {group}.pretrained_elsewhere=true"
        )

    def check_batch(self, size: int, *given: Hashable) -> None:
        """Refuses a training batch that is too small for the module."""
        if size == 1:
            from gbench.plugins.contracts import check_trains_on_one

            name = f"{self.config_group}={self.name}"
            check_trains_on_one(self.new(*given), self.made_up(*given)[0][:1], name)


@input_cache
def _fresh(spec: ModelSpec, *given: Any) -> tuple["FreshModules", watch.Accesses]:
    """With what the first builds touched, which later ones may take from a cache."""
    from gbench.plugins.builds import FreshModules

    with blamed(spec.function), watch.watching() as seen:
        return FreshModules(functools.partial(spec.build, *given)), seen


@input_cache
def _trial(spec: ModelSpec, *given: Any) -> Trial:
    from gbench.core.generators import seeded
    from gbench.plugins.contracts import examine
    from gbench.plugins.pretrained import outside_source, unseen_weights

    build, at_first = _fresh(spec, *given)
    with blamed(spec.function), watch.watching() as seen:
        size = examine(build, *spec.made_up(*given))
    seen.add(at_first)
    dependencies = spec.dependencies(seen)
    is_revised = build.keeps_parts or build.has_gaps or spec.is_altered
    with seeded(0, "trial"):
        is_revised = is_revised or spec.was_trained_wrongly(build(), size)
    doubt, reads = outside_source(build, dependencies), dependencies.hashes()
    if restored := unseen_weights(build, dependencies):
        reads[_RESTORED] = restored
    return Trial(size, Findings(reads, doubt, is_revised), build.keeps_parts)
