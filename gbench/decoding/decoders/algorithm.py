"""What a message-passing decoder computes: its check rule, its schedule and its weights.

The torch module, the backends and the light cone read this. `MessagePassing` is above them all,
and makes a decoder option of it.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from gbench.core.limits import MAX_ITERATIONS
from gbench.core.settings import Neutral
from gbench.decoding.code import Code
from gbench.decoding.decoders.quantiser import Quantiser
from gbench.decoding.decoders.sharing import Grouping, Places, grouping
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.errors import require

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Weight:
    """Describes one kind of learned weight, such as min-sum's scales.

    `places` says whether it acts on edges, pairs of edges or bits, and `start` is its first value.
    It acts in each iteration, or else once in the output layer.
    """

    places: Places = "edges"
    start: float = 1.0
    signed: bool = True  # if not, it is kept at 0 or above
    each_iteration: bool = True


# The output layer of the decoder paper's equation 5.
OUTPUT_LAYER = {
    "output_edge": Weight(each_iteration=False),
    "output_channel": Weight("bits", each_iteration=False),
}
# Min-sum's weight on each bit's LLR in each iteration. NBP's `channel` has one for each edge.
CHANNEL_WEIGHT = "channel_weight"
# Where each kind of weight in an exported table acts.
PLACES: dict[str, Places] = {
    **dict.fromkeys(("scale", "offset", "multiplier", "bias", "channel", "output_edge"), "edges"),
    **dict.fromkeys(("output_channel", CHANNEL_WEIGHT), "bits"),
    "pair": "pairs",
}


class Algorithm(DecoderSpec):
    """The settings of a decoder that runs T iterations of one check rule on the Tanner graph."""

    family: ClassVar[str]
    is_tuned: ClassVar[bool] = False  # whether each weight is one number, found by a search

    T: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] = 5
    schedule: Annotated[Literal["flooding", "layered"], Neutral("flooding")] = "flooding"

    @abstractmethod
    def check_rule(self, inputs: "Tensor", weights: dict[str, "Tensor"]) -> "Tensor":
        """Returns each check's message along each of its edges, computed from its other inputs.

        `inputs` and the result are [checks, degree, frames]. Inputs of +infinity are padding.
        `weights` has each weight on edges, [checks, degree, 1].
        """

    def kernel_rule(self) -> Any:
        """Returns `check_rule` as a rule for the CPU kernels, or None to run in torch."""
        return None

    def compiled_on(self, backend: str) -> tuple[str, ...]:
        """Lists the types of device, of "cpu" and "cuda", on which `backend` runs it compiled.

        It is empty for backend "torch" and for a rule with no kernel. Only "fused" can give "cuda".
        """
        compiled, written = (
            next(kind for kind in type(self).__mro__ if name in vars(kind))
            for name in ("kernel_rule", "check_rule")
        )
        # A subclass with a rule of its own does not inherit the kernel.
        if backend == "torch" or compiled is Algorithm or not issubclass(compiled, written):
            return ()
        # The GPU's has not been timed, so only `fused` asks for it.
        return ("cpu", "cuda") if backend == "fused" and self._suits_gpu_kernel else ("cpu",)

    @property
    def _suits_gpu_kernel(self) -> bool:
        """Whether it is unaltered flooding min-sum in floats that learns scales or offsets at most.

        It may not learn both, have channel weights, or share weights by protograph or degree.
        """
        is_plain = self.schedule == "flooding" and self.quantiser.bits is None
        is_plain = is_plain and CHANNEL_WEIGHT not in self.weight_kinds()
        has_rule = not self.is_altered and self.family in ("minsum", "nnms", "noms")
        return has_rule and is_plain and self.sharing not in ("protograph", "degree")

    def effective(self, learned: dict[str, "Tensor"], like: "Tensor") -> dict[str, "Tensor"]:
        """Turns learned weights into those that the rule and the schedule use, by name.

        By default they are unchanged, and fixed-point min-sum gives whole-number multipliers and
        biases. `like` gives the device and type where nothing is learned.
        """
        return learned

    def constants(self) -> dict[str, float]:
        """Returns the weights on edges that are fixed by settings, by name."""
        return {}

    def weight_kinds(self) -> dict[str, Weight]:
        """Returns each kind of weight that it learns, by name. By default there are none.

        Descriptions of the decoder list them in this order.
        """
        return {}

    @property
    def quantiser(self) -> Quantiser:
        return Quantiser()

    @property
    def sharing(self) -> str:
        return "all"

    @property
    def weight_limit(self) -> float | None:
        return None

    @property
    def iterations_apart(self) -> int:
        """The number of separate sets of weights: T, or 1 if all iterations share one set."""
        return 1

    def grouping(self, code: Code, name: str) -> Grouping:
        """Returns which edges, pairs or bits share each parameter of the weight `name`.

        `name` is that of a learned or an effective weight. An unknown one is taken to be on edges.
        """
        return grouping(code, self.sharing, self.weight_kinds().get(name, Weight()).places)

    def weight_shapes(self, code: Code) -> dict[str, tuple[int, ...]]:
        """Returns the shape of each learned weight on this code, by name.

        It is [`iterations_apart`, parameters], or [parameters] for a weight of the output layer.
        """
        shapes: dict[str, tuple[int, ...]] = {}
        for name, weight in self.weight_kinds().items():
            count = len(self.grouping(code, name).labels)
            shapes[name] = (self.iterations_apart, count) if weight.each_iteration else (count,)
        return shapes

    def parameter_sources(self, trained: Code, other: Code) -> dict[str, list[int]]:
        """Returns, by weight, the index on the `trained` code of each parameter on the `other`.

        Parameters match if the sharing labels them alike, as by degree or by base-matrix entry. It
        raises InputError if one has no match, or if each edge has its own and the codes differ.
        """
        is_same = trained.digest == other.digest
        require(
            is_same or not self.weight_kinds() or self.sharing not in ("none", "iterations"),
            f"decoder.share={self.sharing} gives each edge its own weight, which means nothing in "
            "another code. Train with decoder.share=protograph, degree or edges.",
        )
        sources = {}
        for name in self.weight_kinds():
            known, wanted = (
                map(tuple, self.grouping(c, name).labels.tolist()) for c in (trained, other)
            )
            index = {label: number for number, label in enumerate(known)}
            sources[name] = [index.get(label, -1) for label in wanted]
            require(
                -1 not in sources[name],
                f"{sources[name].count(-1)} of the {len(sources[name])} weights that this code "
                f"needs with decoder.share={self.sharing} were not trained. Choose a code with the "
                "same base matrix and rate, or train with decoder.share=edges.",
            )
        return sources
