"""Downloads mnist or fashion_mnist into your cache (or $GBENCH_CACHE) and checks its checksums.

--mirror URL takes the same files from another place. No other command uses the network.

Example: gbench fetch mnist"""

from gbench.cli.arguments import Arguments
from gbench.vision.datasets.fetch import fetch


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=["--mirror"])
    arguments.only()
    name = arguments.one_word("fetch mnist|fashion_mnist")
    if name == "mnist5k":
        print("mnist5k is installed with gbench, and needs no download.")
    else:
        print(f"{name} is ready in {fetch(name, arguments.options.get('--mirror'))}")
    return 0
