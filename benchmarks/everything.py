"""Times each command and each public function, on a usual input and on one ten times as large.

A time is split into start-up (imports), compiling (what a first run with no cached kernels adds),
the report (what `report=false` saves) and the work, which is the rest.
"""

import contextlib
import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.timing import Ratio, report

_NETWORK = """
import copy, torch, gbench
from torch import nn
x, y = torch.rand({x}00, 1, 28, 28), torch.randint(10, ({x}00,))
net = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(5408, 10))
"""
# {x} is 3 or 30, and {tag} names a run that starts from nothing. Later lines read earlier results.
_COMMANDS = {
    "list": "list",
    "plan": "plan m=range(20,{m}) seeds=10",
    "bound": "bound m=range(20,{m}) name=bound{tag}",
    "a decoder sweep": "code=wifi seeds={x} seed={seed} train.steps=300 test.frames=2e4 "
    "name=d{tag}",
    "a network sweep": "cnn=mlp cnn.width=32 seeds={x} seed={seed} train.epochs=2 name=n{tag}",
    "many small jobs": "code=hamming m=range(20,{m}) seeds=10 seed={seed} train.steps=5 "
    "test.frames=100 name=many{tag}",
    "a finished sweep": "code=hamming m=range(20,{m}) seeds=10 seed={first} train.steps=5 "
    "test.frames=100 name=many{x}",
    "OSD": "code=regular code.n=1000 post=osd m={x}0 test.frames={x}0 seeds=1 seed={seed} "
    "decoder=minsum name=osd{tag}",
    "an ensemble": "code=bch decoder=ensemble seeds=1 seed={seed} test.frames={x}e4 name=e{tag}",
    "search": "search cnn=mlp m=500 train.epochs=1 'train.lr=interval(1e-3,1e-2)' trials={x} "
    "seed={seed} certify=holdout name=s{tag}",
    "reproduce": "reproduce m scale=smoke seeds={x} seed={seed} name=r{tag}",
    "status": "status many{x}",
    "resume": "resume many{x}",
    "report": "report many{x}",
    "compare": "compare many{x} many{x}",
    "rescore": "rescore d{x} certify=fresh test.frames={frames} name=fresh{tag}",
    "verify": "verify fresh{x}",
    "rank": "rank ranks{x}.csv keys=a,b",
    "curve": "curve d3 channel.ebn0_db=1,2,3 max_frames={x}e3 frame_errors=1e9 seed={seed}",
    "export": "export d{x}",
    "certify": "certify predictions{x}.csv label=truth prediction=guess name=c{tag}",
}
_FUNCTIONS = {
    "gbench.run": "import gbench; gbench.run(code='hamming', seeds={x}, seed={seed}, "
    "name='p{tag}')",
    "gbench.search": "import gbench; gbench.search('train.lr=interval(1e-3,1e-2)', code='hamming', "
    "trials={x}, seed={seed}, name='q{tag}')",
    "gbench.load_results": "import gbench; gbench.load_results('many{x}')",
    "gbench.load_history": "import gbench; gbench.load_history('many{x}')",
    "gbench.load_job": "import gbench, torch; job = gbench.load_results('d3').job_id[0]\n"
    "with torch.no_grad(): gbench.load_job(job)(torch.randn({x}000, 648))",
    "gbench.score_network": _NETWORK
    + "gbench.score_network(net, x, y, initial=copy.deepcopy(net))",
    "gbench.certify": _NETWORK + "gbench.certify(net, x, y)",
    "gbench.certify_holdout": _NETWORK + "gbench.certify_holdout(net, x, y)",
}
_WITH_A_REPORT = ("sweep", "jobs", "OSD", "ensemble", "search", "rescore", "bound")
_seeds = itertools.count(1000, 100)


@dataclass(frozen=True)
class _Run:
    seconds: float
    imports_s: float  # of the command itself, beside which the workers' server imports torch
    memory: int


def _run(words: list[str], folder: Path, **environment: str) -> _Run:
    start, memory = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-X", "importtime", *words]
        options = {"stdout": subprocess.DEVNULL, "stderr": errors, "cwd": folder}
        process = psutil.Popen(command, env=os.environ | environment, **options)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                # Forked processes share pages, which this counts once.
                memory = max(memory, sum(member.memory_full_info().pss for member in family))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait((time.perf_counter() - start) / 20)  # since looking takes time
        seconds, text = time.perf_counter() - start, errors.seek(0) or errors.read()
    if process.returncode not in (0, 3):
        raise RuntimeError(re.sub(r"import time:.*\n", "", text))
    return _Run(seconds, sum(map(int, re.findall(r"import time: *(\d+)", text))) / 1e6, memory)


def _write_tables(folder: Path, x: int) -> None:
    random, rows = np.random.default_rng(x), x * 30_000
    classes = {name: random.integers(10, size=rows) for name in ("truth", "guess")}
    pd.DataFrame(classes).to_csv(folder / f"predictions{x}.csv", index=False)
    grid = pd.DataFrame(
        itertools.product(range(x), range(10), range(3)), columns=["a", "b", "seed"]
    )
    noise = random.normal(size=(2, len(grid))) / 10
    grid = grid.assign(gap=(grid.a + grid.b + 1 + noise[0]) / 100, measure_own=grid.a + noise[1])
    grid.to_csv(folder / f"ranks{x}.csv", index=False)


def _time(name: str, template: str, folder: Path) -> None:
    def run(x: int, tag: str = "", *more: str, **environment: str) -> _Run:
        seed = next(_seeds) if tag else x
        values = {"x": x, "m": 20 + 3 * x, "tag": f"{x}{tag}", "seed": seed, "first": x}
        text = template.format(**values, frames=20_000 + seed)
        words = ["-c", text] if name in _FUNCTIONS else ["-m", "gbench", *shlex.split(text)]
        return _run([*words, *more], folder, **environment)

    run(3, "warm")
    usual, large = run(3), run(30)
    with tempfile.TemporaryDirectory() as empty:
        compiling = max(0, run(3, "cold", NUMBA_CACHE_DIR=empty).seconds - usual.seconds)
    parts = {"start-up": usual.imports_s, "report": 0.0}
    if name in _COMMANDS and name.endswith(_WITH_A_REPORT):
        bare = run(3, "bare", "report=false")
        parts = {"start-up": bare.imports_s, "report": max(0, usual.seconds - bare.seconds)}
    parts["work"] = max(0, usual.seconds - sum(parts.values()))
    split = ", ".join(f"{part} {seconds:.1f}" for part, seconds in parts.items())
    detail = (
        f"{usual.seconds:.1f} s ({split}), and {compiling:.0f} s more to compile; ten times as "
        f"much takes {large.seconds:.1f} s, and {large.memory / usual.memory:.1f} times the "
        f"{usual.memory >> 20} MiB"
    )
    growth = max(large.seconds / usual.seconds, large.memory / usual.memory)
    report(f"Growth of time or memory, {name}", Ratio(*[growth] * 3, 0, 0), detail, at_most=10)


def timings() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for x in (3, 30):
            _write_tables(Path(folder), x)
        for name, template in (_COMMANDS | _FUNCTIONS).items():
            _time(name, template, Path(folder))
