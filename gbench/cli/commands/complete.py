"""Hydra's --shell-completion: completes commands, sweeps' names, keys and options."""

import contextlib
import os
import shlex

from gbench.cli.main import COMMANDS
from gbench.errors import InputError
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.groups import GROUPS, group_files

_BASH = """\
_gbench_complete() {
    local IFS=$'\\n' line=${COMP_LINE:0:$COMP_POINT}
    COMPREPLY=($(COMP_LINE=$line gbench -sc query=bash))
    # The shell takes what follows an = as a word of its own.
    [[ ${line##* } == *=* ]] && COMPREPLY=("${COMPREPLY[@]#*=}")
    [[ ${#COMPREPLY[@]} == 1 && $COMPREPLY != *= ]] && COMPREPLY=("$COMPREPLY ")
    return 0
}
complete -o nospace -o default -F _gbench_complete gbench"""
_ZSH = """\
_gbench_complete() { compadd -S '' -- ${(f)"$(COMP_LINE=$LBUFFER gbench -sc query=zsh)"} || _files }
compdef _gbench_complete gbench"""
_FISH = "complete -c gbench -a '(env COMP_LINE=(commandline -cp) gbench -sc query=fish)'"
_SCRIPTS = {
    "install=bash": _BASH,
    "install=zsh": _ZSH,
    "install=fish": _FISH,
    "uninstall=bash": "complete -r gbench; unset -f _gbench_complete",
    "uninstall=zsh": "compdef -d gbench",
    "uninstall=fish": "complete -e -c gbench",
}


def main(argv: list[str]) -> int:
    request = " ".join(word for word in argv if word not in ("-sc", "--shell-completion"))
    if request.startswith("query="):
        with contextlib.suppress(InputError, ValueError):  # a half-typed line need not be valid
            print(*_completions(os.environ.get("COMP_LINE", "")), sep="\n")
    elif request in _SCRIPTS:
        print(_SCRIPTS[request])
    else:
        raise InputError(
            'To complete with Tab, run eval "$(gbench -sc install=bash)"; or zsh, fish.'
        )
    return 0


def _completions(line: str) -> list[str]:
    words = shlex.split(line)[1:]
    last = words.pop() if words and not line.endswith(" ") else ""
    arguments, (key, equals, _) = Arguments.parse(words), last.partition("=")
    command = arguments.words[0] if arguments.words else ""
    if equals:
        options = group_files(key, arguments.config_dir) if key in GROUPS else ()
        found = [f"{key}={option}" for option in options]
    elif command in COMMANDS and "NAME" in COMMANDS[command][0]:
        found = [path.parent.name for path in arguments.root.glob("*/results.csv")]
    else:
        from gbench.runner.planning.grid import Grid

        grid = Grid(Arguments([], arguments.overrides, arguments.options))
        keys = {key for _, composition in grid.variants for key in composition.defaults}
        found = [f"{key}=" for key in {*GROUPS, *keys} if not key.endswith("_target_")]
        found += [] if words else COMMANDS
    return sorted(each for each in found if each.startswith(last))
