"""The stable names of gbench's own components, such as gbench.cnn.LeNet.

A name is the config group and the class. Stored jobs and job ids hold that name, so the class's
file may move. Only the option's YAML file says where it lies.
"""

import functools

from gbench.plugins.options import builtin_targets

# Job ids spell these names with these modules, wherever the classes lie. This table is frozen.
_SPELLED = {
    "gbench.decoding.channels.binary": "channel.Bec channel.Bsc",
    "gbench.decoding.channels.gaussian": "channel.Awgn channel.Rayleigh",
    "gbench.decoding.decoders.min_sum": "decoder.MinSum decoder.TunedMinSum decoder.Nnms "
    "decoder.Noms decoder.Nnoms",
    "gbench.decoding.decoders.sum_product": "decoder.Bp decoder.Nbp",
    "gbench.vision.networks.features": "cnn.Features",
    "gbench.vision.networks.lenet": "cnn.LeNet",
    "gbench.vision.networks.mlp": "cnn.Mlp",
    "gbench.vision.networks.paper": "cnn.Conv cnn.Local",
    "gbench.vision.networks.resnet": "cnn.ResNet",
    "gbench.vision.networks.tiny": "cnn.Tiny",
}
_IN_IDS = {
    f"gbench.{name}": f"{module}.{name.partition('.')[2]}"
    for module, names in _SPELLED.items()
    for name in names.split()
}


def stable_name(group: str, target: str) -> str | None:
    """Returns the stable name of the built-in component that `target` stands for, or else None.

    >>> stable_name("cnn", "gbench.anywhere.LeNet"), stable_name("cnn", "mine.LeNet")
    ('gbench.cnn.LeNet', None)
    """
    name = f"gbench.{group}.{target.rpartition('.')[2]}"
    return name if target.startswith("gbench.") and name in _locations(group) else None


def location(target: str) -> str:
    """Returns the import path of the class with this stable name, or any other target unchanged."""
    parts = target.split(".")
    is_stable = len(parts) == 3 and parts[0] == "gbench" and parts[1].isidentifier()
    return _locations(parts[1]).get(target, target) if is_stable else target


def in_ids(target: str) -> str:
    """Returns the fixed spelling that job ids use for a stable name, or else `target` unchanged."""
    return _IN_IDS.get(target, target)


@functools.cache
def _locations(group: str) -> dict[str, str]:
    own = (target for target in builtin_targets(group) if target.startswith("gbench."))
    return {f"gbench.{group}.{target.rpartition('.')[2]}": target for target in own}
