"""A user's own parity-check file."""

from pathlib import Path
from typing import Annotated, Literal

from typing_extensions import override

from gbench.core.settings import Count, Role
from gbench.decoding.code import Code
from gbench.decoding.codes.positions import with_generator
from gbench.decoding.codes.spec import CodeSpec
from gbench.errors import require


class CodeFile(CodeSpec):
    """A code whose H is read from a file, in any format of docs/codes.md."""

    path: Annotated[str | None, Role.CONTENT] = None
    lift: Annotated[Count | None, Role.CONTENT] = None
    variable: Annotated[str | None, Role.CONTENT] = None
    format: Annotated[Literal["auto", "alist", "dense", "base", "rows"], Role.CONTENT] = "auto"
    header: Annotated[bool | None, Role.CONTENT] = None
    index: Annotated[bool | None, Role.CONTENT] = None
    transpose: Annotated[bool | None, Role.CONTENT] = None
    generator: Annotated[str | None, Role.CONTENT] = None  # a file with G

    @override
    def build(self) -> Code:
        from gbench.decoding.formats import read_code  # SciPy's readers are slow to import

        require(self.path, "code=file needs code.path=FILE.")
        path = Path(str(self.path))
        code = read_code(path, self.lift, self.variable, self.format, self.header, self.index)
        require(
            code.n_checks <= code.n or self.transpose is not None,
            f"{self.path} gives {code.n_checks} checks on {code.n} bits. If it holds H's "
            "transpose, add code.transpose=true; if H really has so many checks, "
            "code.transpose=false.",
        )
        if self.transpose:
            require(not len(code.punctured), "A file that punctures bits cannot be transposed.")
            code = Code.from_edges(code.name, (code.n, code.n_checks), code.variable, code.check)
        return with_generator(code, read_code(Path(self.generator))) if self.generator else code
