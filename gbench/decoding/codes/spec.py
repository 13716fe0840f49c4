"""What every code component is, and how a user's function becomes one."""

import dataclasses
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

from typing_extensions import override

from gbench.core.settings import Count, Neutral, Role
from gbench.decoding.code import Code
from gbench.decoding.codes.positions import adapted, positions
from gbench.errors import require
from gbench.plugins.components import Adapter, Component, input_cache
from gbench.plugins.sources import blamed

Size = Annotated[Count, Role.CONTENT]
Positions = Annotated[tuple[str, ...], Role.CONTENT]  # numbers from 1, and ranges


class CodeSpec(Component):
    """A code's settings. A job is identified by the H that they give."""

    config_group = "code"
    by_content = True
    message_comes_first: ClassVar[bool] = False  # by its standard

    errors: Annotated[Literal["all", "information"], Neutral("all")] = "all"
    punctured: Positions = ()
    shortened: Positions = ()
    information: Positions = ()
    interleave: Annotated[bool, Role.CONTENT] = False

    @property
    def transmissions(self) -> int:
        """The number of transmissions of one codeword, which the receiver combines."""
        return 1

    def with_interleaver(self, code: Code) -> Code:
        """Returns the code with its bit interleaver on or off, as `interleave` says."""
        return dataclasses.replace(code, interleaved=self.transmissions * self.interleave)

    @abstractmethod
    def build(self) -> Code:
        """Returns the family's code, before `punctured`, `shortened` and the other common settings.

        Use `code` instead, which applies those, checks the result and caches it.
        """

    @property
    def code(self) -> Code:
        return _checked(self)

    @classmethod
    @override
    def adapter(cls) -> type[Adapter]:
        return UsersCode


class UsersCode(Adapter, CodeSpec):
    """Wraps a user's function that returns H, dense or SciPy sparse."""

    @override
    def build(self) -> Code:
        matrix = self.call()
        with blamed(self.function):
            return Code.from_matrix(matrix, self.name)


@input_cache
def _checked(spec: CodeSpec) -> Code:
    code, keys = spec.build(), ("punctured", "shortened", "information")
    code = adapted(code, *(positions(f"code.{key}", getattr(spec, key), code.n) for key in keys))
    code = dataclasses.replace(code, information_only=spec.errors == "information")
    if code.n_checks >= code.n or len(code.punctured):
        require(code.k, f"{code.name} has rank n, so it carries no message. Is H transposed?")
        require(code.rate <= 1, f"{code.name} sends fewer bits than its message has.")
    return spec.with_interleaver(code)
