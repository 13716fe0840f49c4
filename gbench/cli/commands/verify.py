"""Recomputes a certificate from the stored description and the training data.

JOB is a job's id (or its start), its folder, or a sweep's name for all its jobs. The trained
weights and the test set play no part. If the data has moved, give dataset.path=. The exit
status is 1 if a certificate does not come out as stored.

Example: gbench verify 3f2a"""

import math
from pathlib import Path

from gbench.cli.arguments import Arguments
from gbench.cli.values import with_value
from gbench.errors import DamagedFileError, require
from gbench.files import Json, read_json
from gbench.runner.store import RESULT, JobFolder
from gbench.runner.sweep import MANIFEST, Sweep
from gbench.tasks import parse_config, task_job, task_plan
from gbench.tasks.runtime import read_description


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=())
    arguments.only("root", "dataset.path")
    word, root = arguments.one_word("verify JOB"), arguments.root
    if (root / word / MANIFEST).exists():
        jobs = [(JobFolder.of(root, o), o.score_id) for o in Sweep.read(root / word).orders]
    else:
        jobs = [(JobFolder.find(word, root), "*")]
    checks = [
        (folder.path, score)
        for folder, score_id in jobs
        for score in map(read_json, sorted(folder.path.glob(f"scores/{score_id}.json")))
        if "certificate" in score["columns"]
    ]
    require(checks, f"{word} has no certificate. Run or rescore it with certify=true.")
    verdicts = [_verify(folder, score, arguments.text("dataset.path")) for folder, score in checks]
    return 0 if all(verdicts) else 1


def _verify(folder: Path, score: Json, data_path: str | None) -> bool:
    values = score["config"]
    if data_path and "dataset" in values:
        values = with_value(values, "dataset.path", data_path)
    config = parse_config(values)
    content = task_plan(config.task).content(config, folder)
    stored = read_json(folder / RESULT)["content"]
    require(
        all(content[part] == stored[part] for part in stored if part != "test"),
        f"The training data of job {folder.name} is not what it was trained on.",
    )
    try:
        found = task_job(config.task).certificate(config, folder, read_description(folder))
    except (DamagedFileError, FileNotFoundError) as error:
        print(f"{folder.name}: FAILED. {error}")
        return False
    for name, value in found.items():
        if not math.isclose(value, score["columns"][name], rel_tol=1e-9):
            print(f"{folder.name}: FAILED. {name} is {value}, not {score['columns'][name]}.")
            return False
    # Rounded upward, so that the printed number is a bound too.
    limit = math.ceil(found["certificate"] * 1e6) / 1e6
    print(
        f"{folder.name}: verified. With probability {1 - config.delta:g}, the described model's "
        f"true error is at most {limit:g} ({found['certificate_bits']:,} bits, train error "
        f"{found['certified_train_error']:.6g})."
    )
    return True
