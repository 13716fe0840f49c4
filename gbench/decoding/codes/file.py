"""A user's own parity-check file."""

from pathlib import Path

from gbench.decoding.code import Code
from gbench.decoding.config import CodeConfig
from gbench.decoding.formats import read_code
from gbench.errors import require


def build(config: CodeConfig) -> Code:
    require(config.path, "code=file needs code.path=FILE.")
    return read_code(Path(str(config.path)), config.lift, config.variable)
