"""Splits a command line into options, key=value overrides and bare words."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gbench.errors import InputError, require, suggest


@dataclass(frozen=True)
class Arguments:
    words: list[str]
    overrides: dict[str, str]
    options: dict[str, str]

    @classmethod
    def parse(cls, argv: list[str], options: Iterable[str] = ("--config-dir",)) -> "Arguments":
        """Each of `options` takes a value. Of two overrides of one key, the later counts."""
        parsed, remaining, valid = cls([], {}, {}), iter(argv), list(options)
        for argument in remaining:
            key, equals, value = argument.partition("=")
            key = "--config-dir" if key == "-cd" else key
            if key in valid:
                parsed.options[key] = value if equals else next(remaining, "")
                require(parsed.options[key], f"{key} needs a value.")
            elif argument in ("-m", "--multirun"):
                continue
            elif key.startswith("-"):
                hint = suggest(key, [*valid, "--help", "--version", "--multirun"])
                raise InputError(f"Unknown option {key}. {hint} Settings are key=value, undashed.")
            elif equals and key.lstrip("+"):
                # Hydra's + and ++ would let a mistyped key through, or double a swept one.
                parsed.overrides[key.lstrip("+")] = value
            else:
                parsed.words.append(argument)
        for key in parsed.overrides:
            require(not key.startswith("~"), f"{key}: keys cannot be deleted. Set it to null.")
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

    def text(self, key: str) -> str | None:
        """A value that is taken as typed, less any quotes around it."""
        return unquote(self.overrides[key]) if key in self.overrides else None

    def no_words(self) -> None:
        for word in self.words:
            raise InputError(f"{word} is not key=value. Leave no spaces around = or in a list.")

    def one_word(self, usage: str) -> str:
        require(len(self.words) == 1, f"usage: gbench {usage}")
        return self.words[0]

    def only(self, *keys: str) -> None:
        for key in self.overrides.keys() - set(keys):
            raise InputError(f"This command has no key {key}. {suggest(key, keys)}".strip())


def unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def command_line(*words: str) -> str:
    return shlex.join(["gbench", *words])
