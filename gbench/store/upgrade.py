"""Reads what earlier releases stored as what this one would have stored. No file is rewritten.

Only decoding/curves/older.py also knows older forms. Each function leaves today's form as it is.
They go by a file's shape and not by its format version, because a job that is repaired copies its
older settings into new files.
"""

import math
import re
import shlex
import zipfile
from pathlib import Path
from typing import Any

from gbench.core.files import Json, digest_file, read_arrays, read_json
from gbench.errors import DamagedFileError, InputError
from gbench.job.files import CODE, INITIAL_WEIGHTS, INPUTS, WEIGHTS
from gbench.store.table import read_csv

# Format 1 kept a whole row in <this folder>/<score_id>.json.
SCORE_FOLDER = "scores"

# Format 1 named a component by its `kind`, and stored the keys of all kinds with each. For each
# kind, this gives its class and then those of the keys that it uses.
_KINDS = {
    "code": {
        "bch": "Bch n k",
        "file": "CodeFile path lift variable transpose",
        "hamming": "Hamming n k",
        "regular": "Regular n k d_v d_c seed",
        "tanner": "Tanner",
    },
    "channel": {
        "awgn": "Awgn ebn0_db",
        "rayleigh": "Rayleigh ebn0_db",
        "bec": "Bec p",
        "bsc": "Bsc p",
    },
    "decoder": {
        "bp": "Bp",
        "minsum": "MinSum scale offset",
        "nbp": "Nbp w share",
        "nnms": "Nnms w share offset",
        "noms": "Noms w share scale",
    },
    "cnn": {"conv": "Conv stride", "local": "Local stride", "tiny": "Tiny bit_cost"},
    "dataset": {
        "fashion_mnist": "FashionMnist path",
        "file": "DatasetFile path channels",
        "mnist": "Mnist path",
        "mnist5k": "Mnist5k",
    },
}
# The bounds that format 1 always computed, and the columns of its evaluator "margins".
_BOUNDS = {
    "decoder": "adiga_nbp adiga_nnms hoeffding",
    "cnn": "bartlett galanti galanti_corrected golowich golowich_corrected graf graf_counting "
    "ledent long_sedghi",
}
_MARGINS = ("gamma", "margin_error", "rho", "pixel_energy")
_BETTING_SINCE = {"compression": 4, "holdout": 3}  # the version of each method
_LISTS_SINCE = {"compression": 5, "holdout": 4, "laplace": 2, "pac_bayes": 4}
_LISTS_SINCE |= {"pick_to_learn": 4, "pick_to_learn_warm": 4}
_ALLOWANCE = 64
_DAMAGED = -1  # a size that no file has


def manifest(content: Json) -> Json:
    """Returns a sweep.json's content in the current form, except for its jobs' settings.

    Format 1 called the jobs "orders".
    """
    if "orders" not in content:
        return content | {"launcher": _launcher_words(content.get("launcher", []))}
    jobs = [
        order | {"wanted": _wanted(order["config"], order["score_id"])}
        for order in content["orders"]
    ]
    # The launcher was recorded only in the command, where `launcher.kind` could choose it.
    words = [w for w in shlex.split(content["command"]) if re.match(r"\+*(hydra.)?launcher\b", w)]
    words = [re.sub(r"^\+*launcher\.kind=", "launcher=", word) for word in words]
    kept = {key: value for key, value in content.items() if key != "orders"}
    return kept | {"jobs": jobs, "launcher": _launcher_words(words)}


def _wanted(settings: Json, score_id: str) -> Json:
    return {name: [f"{name}/{score_id}", 1, True] for name in _evaluators(settings)}


def _evaluators(settings: Json) -> list[str]:
    bounds = [*_BOUNDS[settings["task"]].split(), *(x["name"] for x in settings["bounds"])]
    names = ["errors", *(f"bound_{name}" for name in bounds)]
    if settings["task"] == "cnn":
        names.append("margins")
    if settings["certify"]:
        names.append("certificate")
    return names


def _launcher_words(words: list[str]) -> list[str]:
    """Rewrites Hydra's joblib and submitit_local launchers as launcher=local."""
    given = {key.lstrip("+"): value for key, _, value in (word.partition("=") for word in words)}
    chosen = given.get("hydra/launcher")
    is_local = chosen in ("joblib", "submitit_local") or (
        chosen is None and given.get("launcher") == "local"
    )
    if not is_local:
        return [word for word in words if not re.match(r"\+*launcher\.kind=", word)]
    count = given.get("hydra.launcher.n_jobs", "")
    workers = [f"launcher.workers={count}"] if count.isdigit() and int(count) else []
    kept = [word for word in words if not re.match(r"\+*(hydra[./]|launcher(\.kind)?=)", word)]
    return ["launcher=local", *kept, *workers]


def config(settings: Json) -> Json:
    """Returns a job's stored settings in the current form.

    Any code that they name must still pass the gate of plugins/trust.py.
    """
    parts = {group: _component(group, settings[group]) for group in _KINDS if group in settings}
    for key in ("bounds", "own_measures", "own_risks"):
        parts[key] = list(map(function, settings.get(key, [])))
    if train := settings.get("train"):
        own = (key for key in ("own_optimizer", "own_loss") if train.get(key))
        parts["train"] = train | {key: function(train[key]) for key in own}
    kept = {key: x for key, x in settings.items() if key != "curve" or x is not None}
    return {"dropped": []} | kept | parts


def _component(group: str, node: Json) -> Any:
    # A built-in target's former module path needs no change: plugins/names.py ignores the module.
    if "_target_" in node:
        kept = {k: x for k, x in node.items() if k not in ("_unused_", "_files_", "_revised_")}
        return _base_graph(kept) | {"_target_": str(node["_target_"]).replace(":", ".")}
    if (kind := node.get("kind")) not in _KINDS[group]:
        return node
    name, *used = _KINDS[group][kind].split()
    of_any_kind = {key for entry in _KINDS[group].values() for key in entry.split()[1:]}
    kept = {key: x for key, x in node.items() if key in used or key not in {"kind", *of_any_kind}}
    return {"_name_": kind, "_target_": f"gbench.{group}.{name}"} | kept


def _base_graph(node: Json) -> Json:
    """Returns a stored 5G code's settings with `graph` 1 added, if its size implied that graph.

    That concerns only settings without `graph`, whose k counted the CRC as payload. Any other
    component's are returned unchanged.
    """
    if "graph" in node or not re.fullmatch(r"gbench\..*\.Nr", str(node["_target_"])):
        return node
    k, rate = node["k"], node["k"] / node["n"]
    was_early = (292 < k <= 308 and rate > 0.67) or (3824 < k <= 3840 and 0.25 < rate <= 0.67)
    return node | {"graph": 1} if was_early else node


def function(stored: Json) -> Json:
    """Returns a stored bound, measure, risk, optimiser or loss in the form of any component.

    That form has `_target_`, with the arguments beside it. One that has it is returned as it is.
    """
    if "_target_" in stored:
        return stored
    own = dict(stored)
    spelled = own.pop("function_in_ids", "")
    if "source_hash" in own:  # format 1 named the file, and kept its hash
        own["source"] = {
            "folder": str(Path(own["source"]).parent),
            "digest": own.pop("source_hash"),
        }
    named = own.pop("function")
    target = re.sub(r"^gbench\.core\.", "gbench.training.", spelled or named)
    marks = {f"_{key}_": own.pop(key, None) for key in ("name", "source", "reads")}
    marks = {key: x for key, x in marks.items() if x is not None}
    arguments: Json = own.pop("arguments", {})
    return marks | {"_target_": target} | own | arguments


def with_sizes(content: Json, folder: Path) -> Json:
    """Returns a result.json's content with "files", the size in bytes of each of training's files.

    Format 1 recorded none, so they are measured in the job's `folder`, with -1 for a missing or
    damaged file. The settings are not upgraded.
    """
    if "files" in content:
        return content
    inputs = INPUTS if content["config"]["task"] == "cnn" else CODE
    names = (WEIGHTS, INITIAL_WEIGHTS, "history.csv", "config.yaml", inputs)
    return content | {"files": {name: _size_if_whole(folder / name) for name in names}}


def _size_if_whole(path: Path) -> int:
    try:
        if path.suffix == ".safetensors":
            read_arrays(path, notes_only=True)
        elif path.name == INPUTS:
            read_json(path)
        elif not (zipfile.is_zipfile(path) if path.name == CODE else _ends_whole(path)):
            return _DAMAGED
        return path.stat().st_size
    except (DamagedFileError, OSError):
        return _DAMAGED


def _ends_whole(path: Path) -> bool:
    return path.read_bytes().endswith(b"\n")


def training_record(notes: Json, folder: Path) -> Json:
    """Returns the training's record from a weights file's `notes`, or {} if it must train again.

    Format 1 kept the history only in the job's `folder`, where it must be whole. It had no hash of
    the initial weights, so "initial" is then None.
    """
    if not notes:
        return {}
    record = {"initial": None} | notes | {"config": config(notes["config"])}
    if "history" in record:
        return record
    if _size_if_whole(path := folder / "history.csv") == _DAMAGED:
        return {}
    try:
        return record | {"history": read_csv(path)}
    except InputError:
        return {}


def failures(content: Json) -> Json:
    """Upgrades a failure.json to one failure for each score id. Format 1 kept only the last."""
    by_score = {key: value for key, value in content.items() if isinstance(value, dict)}
    if "score_id" not in content:
        return by_score
    return {content["score_id"]: {"launch": None, "message": content["message"]}} | by_score


def score_files(folder: Path, score_id: str = "*") -> list[Path]:
    """Lists a job's score files of format 1: all of them, or that of one row if there is one."""
    return sorted(folder.glob(f"{SCORE_FOLDER}/{score_id}.json"))


def scores(path: Path) -> Json:
    """Reads one of `score_files` as the records of its evaluators, by their names."""
    stored = read_json(path)
    records: dict[str, Json] = {}
    for name in _evaluators(stored["config"]):
        reason = stored["reasons"].get(name.removeprefix("bound_"), "")
        records[name] = {"version": 1, "columns": {}, "reason": reason, "wall_s": 0.0}
    for column, value in stored["columns"].items():
        records[_owner(column)]["columns"][column] = value
    records["errors"]["wall_s"] = stored["wall_s"]
    if (certificate := records.get("certificate", {})).get("columns"):
        # The record had no checksum. The one beside the evidence is still checked.
        evidence = path.parents[1] / "description.bin"
        checksum = digest_file(evidence) if evidence.exists() else ""
        certificate["evidence"] = [evidence.name, checksum]
        certificate["columns"]["certificate_method"] = "compression"
        delta = stored["config"]["delta"]
        certificate["settings"] = {"method": "compression", "own": {}, "delta": delta}
    return records


def certified_columns(record: Json, columns: Json, limits: Json) -> Json:
    """Returns a certificate's `columns` as the release that wrote its `record` computed them.

    `columns` and `limits` are what this release concludes from the same evidence.
    """
    options = [columns]
    if record["version"] < _LISTS_SINCE.get(record["settings"]["method"], 0):
        options = [_before_lists(record, columns, limits, share) for share in (1, 1 / _ALLOWANCE)]
    # A record does not say whether it took the allowance.
    stated = record["columns"]["certificate"]
    found = (_before_betting(record, option, limits) for option in options)
    return min(found, key=lambda option: abs(option["certificate"] - stated))


def _before_lists(record: Json, columns: Json, limits: Json, share: float) -> Json:
    """Returns a certificate's `columns` by the rules of releases that charged nothing for lists.

    Those are the lists of classes and categories. The limits are taken at this `share` of δ,
    `laplace` pays ln 64 for its prior, and the balanced error has the mean of the classes' limits.
    """
    from gbench.bounds.limits import Limit  # NumPy is slow to import, and only `verify` comes here

    def earlier(limit: Json, factor: float = 1) -> Json:
        inequality, counts = limit["inequality"], dict(limit["counts"])
        if inequality == "sum":  # of the certificate, which alone has paid, and the disagreement
            first, second = counts["parts"]
            return limit | {"counts": {"parts": [earlier(first, factor), second]}}
        if inequality == "mean":
            counts["parts"] = list(map(earlier, counts["parts"]))
        if inequality == "drawn":
            counts["divergence"] += math.log(_ALLOWANCE)
        inequality = inequality.replace("balanced", "mean_of_classes")
        return {"inequality": inequality, "counts": counts, "share": limit["share"] * factor}

    paid, delta = 2.0 ** columns.get("certified_list_bits", 0), record["settings"]["delta"]
    found = {name: Limit(**earlier(x, paid)).at(share * delta) for name, x in limits.items()}
    if record["settings"]["method"] == "laplace":
        found["certified_kl"] = columns["certified_kl"] + math.log(_ALLOWANCE)
    return columns | found


def _before_betting(record: Json, columns: Json, limits: Json) -> Json:
    """Returns a certificate's `columns` by the rules of releases without the betting inequality.

    A BER has the smaller of Chernoff's and Bernstein's limits, and a description of 0 bits costs 8.
    For a `record` of a later version, the columns are unchanged.
    """
    from gbench.bounds import occam  # NumPy is slow to import, and only `verify` comes here
    from gbench.core.stats import Moments

    if record["version"] >= _BETTING_SINCE.get(record["settings"]["method"], 0):
        return columns
    earlier, byte = dict(columns), 8 * (columns.get("certificate_bits") == 0)
    for name, limit in limits.items():
        counts, delta = limit["counts"], record["settings"]["delta"] * limit["share"]
        if limit["inequality"] == "betting":
            losses = sum((Moments(n, n * x, n * x * x) for x, n in counts["losses"]), Moments())
            earlier[name] = occam.frame_certificate(losses, counts["bits"] or byte, delta)
        elif byte and limit["inequality"] == "chernoff":
            earlier[name] = occam.kl_certificate(Moments(**counts["losses"]), byte, delta)
    return earlier | ({"certificate_bits": byte} if byte else {})


def _owner(column: str) -> str:
    if column.startswith(("bound_", "status_")):
        return f"bound_{column.partition('_')[2]}"
    if column.startswith("certifi"):
        return "certificate"
    return "margins" if column in _MARGINS else "errors"
