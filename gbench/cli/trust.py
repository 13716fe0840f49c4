"""Handles the key `trust`, for the commands that rebuild a stored model."""

from collections.abc import Callable

from gbench.errors import require
from gbench.plugins.trust import trusting
from gbench.runner.planning.arguments import Arguments


def run_trusting(command: Callable[[list[str]], int], argv: list[str]) -> int:
    """Calls `command` with `argv` less its `trust=` word, and returns its exit status.

    Meanwhile a stored job may run any Python if trust=true. The code in --config-dir is remembered
    as trusted for good.
    """
    arguments = Arguments.parse(argv, names=True)
    choice = (arguments.text("trust") or "false").lower()
    require(choice in ("true", "false"), f"trust must be true or false, not {choice!r}.")
    end = argv.index("--") if "--" in argv else len(argv)
    words = [word for word in argv[:end] if not word.lstrip("+").startswith("trust=")]
    with trusting(choice == "true", arguments.config_dir):
        return command(words + argv[end:])
