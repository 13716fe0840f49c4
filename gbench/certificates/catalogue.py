"""The options of `certify` and of `risks`. Each is a YAML file that names a class or function."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

from typing_extensions import override

from gbench.certificates.risks import Risk, tally
from gbench.errors import require, suggest
from gbench.plugins.functions import FunctionComponent

# Names that would give a user's risk the columns of something else.
_TAKEN = {"error", "error_lo", "error_hi", "fer", "frames", "samples"}
_TAKEN |= {"bits", "method", "joint", "trained"}


class Method(FunctionComponent):
    """A method of certification, which is one value of `certify`."""

    config_group = "certificate"

    uses: tuple[str, ...] = ()  # the job's settings that its class takes, by keyword
    # The kinds of model that must owe nothing to the job's samples before they are trained.
    needs_clean_start: tuple[str, ...] = ("decoder", "network")
    takes_every_builtin: bool = True  # so that planning need not import torch to ask

    @override
    def takes(self, key: str) -> bool:
        return key not in self.uses and super().takes(key)

    @override
    def checked(self) -> Self:
        given = self.changed(**dict.fromkeys(self.uses))
        found = FunctionComponent.checked(given).arguments
        return self.changed(**{key: found[key] for key in self.arguments})


def method_name(certify: object) -> str | None:
    """Returns the name of the method that a value of `certify` stands for, without checking it.

    True stands for "compression". It returns None for false or None.
    """
    name = None if certify is None else str(certify)
    return {"true": "compression", "false": None}.get(str(name).lower(), name)


def method_named(name: str) -> Method:
    """Returns the built-in method with this name, or raises InputError."""
    options = [*Method.builtin(), "true", "false"]
    require(name in Method.builtin(), f"certify={name} is not valid. {suggest(name, options)}")
    return Method.builtin()[name]


class RiskOption(FunctionComponent):
    """A risk or a family of risks, which is one name in `risks`.

    A user's function gives each sample's loss. gbench's own take the classes' names, and give
    whole risks.
    """

    config_group = "risk"
    given: ClassVar[tuple[str, ...]] = ("outputs", "labels")

    def risks(self, classes: Sequence[str]) -> list[Risk]:
        """Builds the option's risks: one, or one for each of the `classes`, given by name.

        A user's option is always one risk, in which a loss of NaN counts as 1.
        """
        if self.origin.source is None:
            return list(self.function(classes))
        import torch

        def losses(outputs: Any, labels: Any) -> Any:
            found = torch.as_tensor(self.call(outputs=outputs.clone(), labels=labels.clone()))
            return found.double().nan_to_num(1.0, torch.inf, -torch.inf)  # undefined is lost

        return [Risk(self.name, losses)]

    def check(self, classes: int | None, outputs: int) -> None:
        """Raises InputError unless a user's risk gives each sample its own loss from 0 to 1.

        It is tried on a made-up batch with `outputs` values a sample. If `classes` is None, the
        labels are bits.
        """
        from gbench.training.optimisers import trial_batch

        risks, (scores, labels) = self.risks([]), trial_batch(classes, outputs)
        together = tally(risks, scores, labels)[self.name]
        alone = [
            tally(risks, x[None], y[None])[self.name] for x, y in zip(scores, labels, strict=True)
        ]
        require(
            math.isclose(together.total, sum(each.total for each in alone), abs_tol=1e-4),
            f"The risk {self.name} must give a sample the same loss in any batch, or no interval "
            "or certificate would hold.",
        )


def chosen_risks(names: Sequence[str], kind: str, own: Iterable[RiskOption]) -> list[RiskOption]:
    """Returns the options that `names` lists, once each, from gbench's and the user's `own`.

    `kind` is "decoder" or "network". It refuses a name that is unknown for that kind, or whose
    columns would be gbench's own.
    """
    known = RiskOption.available(kind, own)
    for name in names:
        hint = suggest(name, known) or "Write your own in DIR/risk, and add --config-dir DIR."
        require(name in known, f"There is no risk {name} for a {kind}. {hint}")
        require(name not in _TAKEN, f"Rename your risk {name}: its columns would be gbench's own.")
    return [known[name] for name in dict.fromkeys(names)]
