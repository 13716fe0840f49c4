"""A user's own parity-check file."""

from pathlib import Path

from gbench.decoding.code import Code
from gbench.decoding.config import CodeConfig
from gbench.decoding.formats import read_code
from gbench.errors import require


def build(config: CodeConfig) -> Code:
    require(config.path, "code=file needs code.path=FILE.")
    code = read_code(Path(str(config.path)), config.lift, config.variable)
    require(
        code.n_checks <= code.n or config.transpose is not None,
        f"{config.path} gives {code.n_checks} checks on {code.n} bits. If it holds H's transpose, "
        "add code.transpose=true; if H really has so many checks, code.transpose=false.",
    )
    if not config.transpose:
        return code
    require(not len(code.punctured), "A file with a puncturing pattern cannot be transposed.")
    return Code.from_edges(code.name, (code.n, code.n_checks), code.variable, code.check)
