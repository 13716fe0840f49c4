"""Helpers that several test files share."""

import contextlib
import csv
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

from gbench.cli.main import main
from gbench.decoding.channels.spec import ChannelSpec
from gbench.decoding.code import Code
from gbench.decoding.codes.spec import CodeSpec
from gbench.decoding.decoders.spec import DecoderSpec
from gbench.decoding.kernels.elimination import add_parity
from gbench.decoding.settings import Training
from gbench.decoding.training import Trainer
from gbench.job.config import Placement
from gbench.runner.execute import execute
from gbench.runner.planning.plan import plan_sweep
from gbench.store.folder import JobFolder
from gbench.training.checkpoint import Checkpointer

REPOSITORY = Path(__file__).parent.parent
EXAMPLES = REPOSITORY / "examples"
FIXTURES = REPOSITORY / "tests" / "fixtures"
SMALL = "code=hamming m=50 train.steps=10 test.frames=200 seeds=1 threads=1 report=false"
SMALL_CNN = "task=cnn scale=smoke train.epochs=2 threads=1 report=false"


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def gbench(line, *words, status=0):
    """Runs a command in this process, and checks its exit status."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        found = main([*shlex.split(line), *words])
    assert found == status, out.getvalue() + err.getvalue()
    return Outcome(found, out.getvalue(), err.getvalue())


def run_here(line, root="runs"):
    """Runs a sweep's jobs in this process, where a test's patches reach them. Returns the rows."""
    rows = []
    for spec in plan_sweep(shlex.split(line)).sweep.jobs:
        folder = JobFolder.of(Path(root), spec)
        folder.path.mkdir(parents=True, exist_ok=True)
        execute(spec, Placement(folder.path), [])
        rows.append(folder.inspect(spec).measured)
    return rows


def start(line, **options):
    """Starts a command as a terminal would, in a process group of its own."""
    command = [sys.executable, "-m", "gbench", *shlex.split(line)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A suite that runs in the background has SIGINT ignored, and a terminal's command has not.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, start_new_session=True, **pipes | options)
    finally:
        signal.signal(signal.SIGINT, before)


def typed(line):
    """The arguments of each gbench command that bash runs for this line."""
    show = shlex.quote("import json, sys; print(json.dumps(sys.argv[1:]))")
    script = f'gbench() {{ {shlex.quote(sys.executable)} -c {show} "$@"; }}\n{line}'
    printed = subprocess.check_output(["bash", "-c", script], text=True)
    assert not Path("marker").exists()  # which some tests' names try to make
    return [json.loads(each) for each in printed.splitlines()]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return found


def rows_of(name, root="runs"):
    with Path(root, name, "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def untimed(rows):
    return [{key: value for key, value in row.items() if key != "wall_s"} for row in rows]


def job_folders(root="runs"):
    return sorted(Path(root, "jobs").glob("*"))


def times_trained(folder):
    return (folder / "log").read_text().count("Training:")


def shared_data(name):
    if "GBENCH_TEST_DATA" not in os.environ:
        pytest.skip("GBENCH_TEST_DATA is not set")
    return Path(os.environ["GBENCH_TEST_DATA"], name)


def code_of(name, n=None, k=None, d_v=None, d_c=None, **settings):
    sizes = {key: x for key, x in {"n": n, "k": k, "d_v": d_v, "d_c": d_c}.items() if x}
    return CodeSpec.named(name, **sizes, **settings).code


def channel_of(kind, ebn0_db=None, **settings):
    return ChannelSpec.named(kind, **({} if ebn0_db is None else {"ebn0_db": ebn0_db}), **settings)


def decoder_of(code, name, T=5, backend="auto", **settings):
    """A fixed scale or offset goes only to the decoders that take one."""
    known = type(DecoderSpec.named(name)).model_fields
    own = {k: v for k, v in settings.items() if k in known or k not in ("scale", "offset")}
    return DecoderSpec.named(name, T=T, **own).build(code, backend)


def trained(decoder, frames, steps, lr, batch_size, seed=0, **settings):
    settings = Training(steps=steps, lr=lr, batch_size=batch_size, **settings)
    Trainer(decoder, decoder.code, frames, settings, seed).run(Checkpointer())
    return decoder


def dense(code):
    return code.sparse().toarray()


def encode(code, messages):
    """Through the kernel that draws frames: [frames, k] to [frames, n]."""
    words = [np.zeros((0, code.n))]
    for start in range(0, len(messages), 16):
        part = messages[start : start + 16]
        bits = np.zeros((code.n, 16), np.uint32)
        bits[code.encoder.message_bits, : len(part)] = part.T
        _add_parity(code.encoder, bits, np.zeros((code.n, 16), np.uint32))
        words.append(bits[:, : len(part)].T)
    return np.concatenate(words).astype(np.uint8)


@numba.njit
def _add_parity(encoder, bits, spare):
    add_parity(encoder, bits, spare)


def write(path, text):
    """A file of the user's, with the text's common indentation removed."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(text).lstrip("\n"))


def tanner():
    return code_of("tanner")


def irregular(seed=0):
    """With a check of degree 1, an empty check, and a bit that no check covers."""
    h = (np.random.default_rng(seed).random((9, 21)) < 0.25).astype(int)
    h[0], h[1], h[:, 20] = np.eye(21)[3], 0, 0
    return Code.from_matrix(h)


def randomise(decoder, seed=0, eighths=False):
    """Eighths keep min-sum's arithmetic exact, so float32 and float64 see the same ties."""
    generator = torch.Generator().manual_seed(seed)
    for name, weight in decoder.weights.items():
        values = torch.rand(weight.shape, generator=generator)
        values = values / 2 if name == "offset" else values * 1.5 - 0.25
        weight.data = ((values * 8).round() / 8 if eighths else values).to(weight.device)
    return decoder


def slow_decode(h, llr, iterations, rule, weight, limit=2.0**15):
    """One frame, by the paper's equations in plain loops.

    weight(name, default, iteration, check, variable, source_check) counts from 1, with 0 for
    an index that does not apply.
    """
    edges = [(c + 1, v + 1) for c, v in zip(*np.nonzero(h), strict=True)]
    to_variable = dict.fromkeys(edges, 0.0)
    for t in range(1, iterations + 1):
        to_check = {
            (c, v): weight("channel", 1, t, c, v, 0) * llr[v - 1]
            + sum(
                weight("pair", 1, t, c, v, other) * to_variable[other, v]
                for other, same in edges
                if same == v and other != c
            )
            for c, v in edges
        }
        for c, v in edges:
            others = [to_check[c, other] for same, other in edges if same == c and other != v]
            if rule == "sum-product":
                product = np.prod(np.tanh(np.array(others) / 2))
                to_variable[c, v] = 2 * np.arctanh(np.clip(product, -1 + 1e-16, 1 - 1e-16))
            else:
                size = max(min([limit, *map(abs, others)]) - weight("offset", 0, t, c, v, 0), 0)
                to_variable[c, v] = weight("scale", 1, t, c, v, 0) * np.prod(np.sign(others)) * size
    output = [weight("output_channel", 1, 0, 0, v + 1, 0) * llr[v] for v in range(len(llr))]
    for c, v in edges:
        output[v - 1] += weight("output_edge", 1, 0, c, v, 0) * to_variable[c, v]
    return np.array(output)
