"""Splits a command line into options, key=value overrides and bare words."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from gbench.core.settings import Schema, parse
from gbench.errors import InputError, require, suggest

_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
_OPTIONS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "--config-dir": (["-cd", "--config-path", "-cp"], {}),
    "--config-name": (["-cn"], {}),
    "--mirror": ([], {}),
    "--cfg": (["-c"], {"choices": ["job", "hydra", "all"]}),
    "--package": (["-p"], {}),
    "--resolve": ([], {"action": "store_const", "const": "true"}),
    "--info": (["-i"], {"nargs": "?", "const": "all", "choices": _TOPICS}),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.removeprefix('argument ')}.")


@dataclass(frozen=True)
class Arguments:
    """A command line, as bare `words`, key=value `overrides` and dashed `options`, all as text."""

    words: list[str]
    overrides: dict[str, str]
    options: dict[str, str]
    experiment: str = ""  # the name of the file that some of the overrides come from
    fallbacks: frozenset[str] = frozenset()  # that file's values, which give way to a sweep's axes

    @classmethod
    def parse(
        cls, argv: list[str], options: Iterable[str] = ("--config-dir",), names: bool = False
    ) -> "Arguments":
        """Splits a command line into words, overrides and options, and refuses an unknown option.

        Of two overrides of one key, the later counts. A leading + is dropped, except on Hydra's own
        keys, and -m and --multirun are ignored.

        Args:
            argv: The arguments after the command's name. All that follow `--` are words.
            options: The dashed options that the command takes.
            names: Whether the words are names, which may start with a dash or a tilde.
        """
        valid = list(options)
        parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        for option in valid:
            parser.add_argument(option, *_OPTIONS[option][0], dest=option, **_OPTIONS[option][1])
        end = argv.index("--") if "--" in argv else len(argv)
        before = [argument for argument in argv[:end] if argument not in ("-m", "--multirun")]
        given, rest = parser.parse_known_args(before)
        parsed = cls([], {}, vars(given))
        for argument in rest:
            key, equals, value = argument.partition("=")
            if key.startswith("--" if names and not equals else "-"):
                hint = suggest(key, [*valid, "--help", "--version", "--multirun"])
                raise InputError(f"Unknown option {key}. {hint} Settings are key=value, undashed.")
            require(
                not key.startswith("~") or names, f"{key}: keys cannot be deleted. Set it to null."
            )
            if equals and (bare := key.lstrip("+")):
                # Elsewhere Hydra's + and ++ would let a mistyped key through, or double an axis.
                parsed.overrides[key if bare.startswith("hydra.") else bare] = value
            else:
                parsed.words.append(argument)
        parsed.words.extend(argv[end + 1 :])
        return parsed

    @property
    def config_dir(self) -> Path | None:
        if "--config-dir" not in self.options:
            return None
        folder = Path(self.options["--config-dir"]).expanduser().resolve()
        require(folder.is_dir(), f"--config-dir: {folder} is not a folder.")
        return folder

    @property
    def root(self) -> Path:
        return Path(self.text("root") or "runs").expanduser()

    @property
    def launcher_keys(self) -> list[str]:
        """The keys of the overrides that say where jobs run."""
        own = ("launcher", "hydra.launcher", "hydra/launcher")
        return [key for key in self.overrides if key.lstrip("+").startswith(own)]

    @property
    def launcher_words(self) -> list[str]:
        return [f"{key}={self.overrides[key]}" for key in self.launcher_keys]

    def text(self, key: str) -> str | None:
        """Returns an override's value as typed, less any quotes, or None if it was not given."""
        return unquote(self.overrides[key]) if key in self.overrides else None

    def settings(self, schema: type[Schema]) -> Schema:
        """Checks the overrides that are fields of `schema`, and returns them as an instance."""
        return parse(schema, {k: self.text(k) for k in schema.model_fields if k in self.overrides})

    def no_words(self) -> None:
        """Refuses anything that is not key=value."""
        if self.words:
            word = self.words[0]
            raise InputError(f"{word} is not key=value. Leave no spaces around = or in a list.")

    def one_word(self, usage: str) -> str:
        """Returns the only bare word. With none or several, it raises an error with `usage`."""
        require(len(self.words) == 1, f"usage: gbench {usage}")
        return self.words[0]

    def only(self, *keys: str) -> None:
        """Refuses an override of any key but these."""
        for key in self.overrides:
            require(key in keys, f"This command has no key {key}. {suggest(key, keys)}".strip())


def unquote(text: str) -> str:
    """Removes the quotes around a text, if it has any."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
