"""Downloads mnist, fashion_mnist or cifar10 into your cache (or $GBENCH_CACHE), and checks it.

--mirror URL takes the same files from another place. No other command uses the network.

Example: gbench fetch mnist"""

from gbench.errors import require, suggest
from gbench.networks.datasets.downloaded import Downloaded
from gbench.networks.datasets.spec import DatasetSpec
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.groups import group_files


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=["--mirror"])
    arguments.only()
    name = arguments.one_word("fetch DATASET")
    known = group_files("dataset", None).keys() - {"file"}
    require(name in known, f"{name} cannot be fetched. {suggest(name, known)}")
    if isinstance(spec := DatasetSpec.named(name), Downloaded):
        print(f"{name} is ready in {spec.fetch(arguments.options.get('--mirror'))}")
    else:
        print(f"{name} is installed with gbench, and needs no download.")
    return 0
