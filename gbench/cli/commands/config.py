"""Hydra's --cfg and --info: prints the composed config, and where its parts came from."""

import yaml

from gbench.errors import require
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.experiments import OPTIONS, with_experiment
from gbench.runner.planning.grid import Grid
from gbench.runner.planning.groups import group_files
from gbench.runner.planning.values import TEXT_KEYS, format_value, with_value


def main(argv: list[str]) -> int:
    options = (*OPTIONS, "--cfg", "--package", "--resolve", "--info")
    arguments = with_experiment(Arguments.parse(argv, options))
    grid = Grid(arguments)
    point, composition = next(grid.points())
    if "--info" in arguments.options:  # each of Hydra's topics gets all of it
        print("# Config search path", *(f"#   {p}" for p in composition.search_path), sep="\n")
        print("# Defaults list")
        for group, option in composition.choices.items():
            print(f"#   {group}={option}", group_files(group, grid.config_dir).get(str(option), ""))
    for key in grid.swept:
        print(f"# {key} is swept over {format_value(grid.axes[key])}. This is the first point.")
    # Values are always resolved, since the helper keys that they refer to are not shown.
    job = composition.values()
    for key in point.keys() & set(TEXT_KEYS):
        job = with_value(job, key, point[key])
    for prefix, function in grid.functions(point, composition).items():
        for key, value in function.arguments.items():
            job = with_value(job, f"{prefix}.{key}", value)
    hydra = {"hydra": {key: composition.get(f"hydra.{key}") for key in ("launcher", "sweeper")}}
    configs = {"job": job, "hydra": hydra, "all": hydra | job}
    shown = configs[arguments.options.get("--cfg", "job")]
    for name in filter(None, arguments.options.get("--package", "").split(".")):
        require(isinstance(shown, dict) and name in shown, f"The config has no package {name}.")
        shown = shown[name]
    print(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True), end="")
    return 0
