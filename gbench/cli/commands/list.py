"""Lists every group's options, the sweeps and the bounds; with --config-dir DIR, yours too."""

from gbench.bounds.catalogue import builtin_bounds, user_bounds
from gbench.cli.arguments import Arguments
from gbench.cli.groups import GROUPS, group_files, summary


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv)
    arguments.no_words()
    arguments.only()
    folder = arguments.config_dir
    for group in GROUPS:
        for option, path in group_files(group, folder).items():
            print(f"{f'{group}={option}':<23} {summary(path)}")
        print()
    for bound in (*builtin_bounds(), *(user_bounds(folder) if folder else ())):
        print(f"bound {bound.name:<19} {bound.applies_to:<8} {bound.status:<12} {bound.summary}")
    return 0
