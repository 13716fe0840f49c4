"""Times this checkout against the last release, and checks that their results are the same."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import ratio, report

COMMIT = "c0175ce"
ROUNDS = 15
_ROOT = Path(__file__).parent.parent

# For each piece of work in `workloads.py`: what its row is called, and the least ratio wanted.
ROWS = {
    "5 bits": ("Layered 5-bit decoding, WiMAX, T = 10", 2.4),
    "5 bits, early stop": ("The same with early stopping at 2.5 dB", 2.6),
    "5 bits, trained": ("The same with a scale and offset for each edge, no early stop", None),
    "6 bits": ("Layered 6-bit decoding", None),
    "float": ("Layered float decoding", 1.4),
    "float, early stop": ("The same with early stopping at 2.5 dB", 1.6),
    "float, trained": ("The same with a scale and offset for each edge, no early stop", None),
    "float, flooding": ("Flooding float decoding", None),
    "curve point": ("A curve point of the tutorial's 5-bit decoder at 5 dB", 2),
    "training step": ("An NNMS training step, Tanner code, 128 frames", 1.4),
    "NBP training step": ("The same for NBP", None),
}


@contextlib.contextmanager
def _workloads(tree: str | Path) -> Iterator[subprocess.Popen]:
    command = [sys.executable, _ROOT / "benchmarks/workloads.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(tree)}, **pipes) as process:
        yield process


def against_release(names: tuple[str, ...] = tuple(ROWS)) -> None:
    digests: set[str] = set()

    def seconds(process: subprocess.Popen, name: str) -> float:
        print(name, file=process.stdin, flush=True)
        each, digest = process.stdout.readline().split()
        digests.add(digest)
        return float(each)

    with tempfile.TemporaryDirectory() as tree:
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=_ROOT)
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        with _workloads(tree) as old, _workloads(_ROOT) as new:
            for name in names:
                digests.clear()
                found = ratio(*(lambda p=p, n=name: seconds(p, n) for p in (old, new)), ROUNDS)
                if len(digests) > 1:
                    raise SystemExit(f"The results of '{name}' differ from those at {COMMIT}.")
                times = f"{found.second_s * 1e6:.3g} against {found.first_s * 1e6:.3g} µs a frame"
                report(f"{ROWS[name][0]} / {COMMIT}", found, times, at_least=ROWS[name][1])
