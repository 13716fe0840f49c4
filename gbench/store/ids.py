"""The ids that the first release gave its jobs. This file is frozen.

A job keeps such an id only if its identity has no part that the first release lacked. Any other
gets None here, and then a hash of its whole identity.
"""

from typing import Any

from gbench.core.files import Json, digest

_KINDS = {
    "gbench.decoding.channels.gaussian.Awgn": "awgn",
    "gbench.decoding.channels.gaussian.Rayleigh": "rayleigh",
    "gbench.decoding.channels.binary.Bsc": "bsc",
    "gbench.decoding.channels.binary.Bec": "bec",
    "gbench.decoding.decoders.min_sum.MinSum": "minsum",
    "gbench.decoding.decoders.min_sum.Nnms": "nnms",
    "gbench.decoding.decoders.min_sum.Noms": "noms",
    "gbench.decoding.decoders.sum_product.Bp": "bp",
    "gbench.decoding.decoders.sum_product.Nbp": "nbp",
    "gbench.vision.networks.paper.Conv": "conv",
    "gbench.vision.networks.paper.Local": "local",
    "gbench.vision.networks.tiny.Tiny": "tiny",
}


class _IsNewer(Exception):
    pass


def _values(node: Json, keys: str, **defaults: Any) -> list[Any]:
    if not node.keys() <= set(keys.split()) or node.get("_target_", "") not in ("", *_KINDS):
        raise _IsNewer
    return [
        _KINDS[node[k]] if k == "_target_" else node.get(k, defaults.get(k)) for k in keys.split()
    ]


def job_id(task: str, identity: Json, content: Json) -> str | None:
    """Returns the id that the first release gave a job, or None if it uses anything newer.

    `identity` is its `model_identity`, and `content` has the hashes of its training inputs.
    """
    try:
        released = (_decoder if task == "decoder" else _cnn)(identity, content)
    except _IsNewer:
        return None
    return digest([task, {"version": 1, **released}])


def _decoder(identity: Json, content: Json) -> Json:
    _, m, seed, channel, decoder, train = _values(identity, "task m seed channel decoder train")
    keys = "_target_ T scale offset w share"
    decoder = _values(decoder, keys, scale=1.0, offset=0.0)
    released = {
        "code": _values(content, "code")[0],
        "channel": _values(channel, "_target_ ebn0_db p llr_max"),
        "decoder": decoder[:4],
        "m": m,
        "seed": seed,
    }
    if train is not None:
        train = _values(train, "steps lr batch_size weight_decay milestones clip")
        released |= {"weights": decoder[4:], "train": train[:4], "milestones": train[4]}
        released |= {"clip": train[5]} if train[5] is not None else {}
    return released


def _cnn(identity: Json, content: Json) -> Json:
    _, m, seed, cnn, dataset, train = _values(identity, "task m seed cnn dataset train")
    keys = "_target_ depth width kernel stride bit_cost"
    train = _values(
        train, "epochs lr batch_size weight_decay momentum reduction precision milestones"
    )
    return {
        "data": [*_values(content, "train"), *_values(dataset, "scaling label_noise")],
        "cnn": _values(cnn, keys, stride=1, bit_cost=0.0),
        "train": train[:5],
        "arithmetic": train[5:7],
        "milestones": train[7],
        "m": m,
        "seed": seed,
    }


def score_id(identity: Json, content: Json) -> str | None:
    """Returns the first release's id for a way to score a job, or None if it uses anything newer.

    `identity` is the job's `score_identity`. Of its inputs' hashes `content`, only "test" is used.
    """
    try:
        delta, certify, bounds, gamma, test = _values(identity, "delta certify bounds gamma test")
        own = (
            {"test_frames": _values(test, "frames")[0]}
            if test
            else {"gamma": gamma, "test": content["test"]}
        )
    except _IsNewer:
        return None
    if certify not in (None, "compression") or any(bound["arguments"] for bound in bounds):
        return None
    users = [[bound[key] for key in ("name", "function", "status", "source")] for bound in bounds]
    return digest([{"version": 1, **own}, delta, bool(certify), users])
