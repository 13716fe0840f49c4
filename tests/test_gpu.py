"""The GPU paths. Without a GPU, the Triton kernels run in its interpreter and are compiled."""

import copy
import itertools
import os
import subprocess
import sys

import pytest
import torch
from support import SMALL_CNN, decoder_of, gbench, irregular, randomise, rows_of, tanner

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def check_kernels(device):
    from gbench.decoding.decoders.backends.gpu import GpuKernels

    generator = torch.Generator().manual_seed(0)
    cases = [("nnms", "none"), ("noms", "none"), ("nnms", "edges"), ("minsum", None)]
    for code in (irregular(), tanner()):
        for kind, share in cases:
            decoder = decoder_of(
                code, kind, 3, "torch", scale=0.75, **({"share": share} if share else {})
            )
            exact = copy.deepcopy(randomise(decoder, eighths=True)).double()
            llr = torch.randint(-4, 5, (3, code.n), generator=generator) / 2
            upstream = torch.randint(-4, 5, llr.shape, generator=generator) / 4
            kernels, weights = GpuKernels(code, decoder.config), dict(decoder.to(device).weights)
            expected = exact(llr.double())
            found = kernels.decode(weights, llr.to(device), False)
            torch.testing.assert_close(found.cpu(), expected.float())
            if weights:
                expected.backward(upstream.double())
                gradients = kernels.gradients(weights, llr.to(device), upstream.to(device))
                for name, weight in exact.weights.items():
                    torch.testing.assert_close(gradients[name].cpu(), weight.grad.float())
    print("kernels match")


def compile_kernels():
    import triton
    from triton.backends.compiler import GPUTarget

    from gbench.decoding.decoders.backends.gpu import GpuKernels
    from gbench.decoding.kernels import gpu

    sizes = GpuKernels(tanner(), decoder_of(tanner(), "nnms").config).sizes
    for kernel, flag in ((gpu.forward, "KEEP"), (gpu.backward, "OFFSETS")):
        for choice, capability in itertools.product((False, True), (80, 90)):
            constants = sizes | {flag: choice}
            types = dict.fromkeys(kernel.arg_names, "*fp32") | dict.fromkeys(constants, "constexpr")
            types |= dict.fromkeys(("variable", "of_check", "of_variable"), "*i32")
            source = triton.compiler.ASTSource(kernel, types, constants)
            compiled = triton.compile(source, GPUTarget("cuda", capability, 32), {"num_stages": 1})
            assert f"sm_{capability}" in compiled.asm["ptx"] and compiled.asm["cubin"]
    print("kernels compile")


def in_subprocess(call, **environment):
    # Triton chooses between its compiler and its interpreter when it is imported.
    pytest.importorskip("triton")
    command = [sys.executable, "-c", f"import test_gpu; test_gpu.{call}"]
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.check_output(command, env=os.environ | environment | paths)


def test_triton_kernels_match_the_reference_in_the_interpreter():
    assert b"kernels match" in in_subprocess("check_kernels('cpu')", TRITON_INTERPRET="1")


def test_triton_kernels_compile_for_sm_80_and_sm_90(tmp_path):
    assert b"kernels compile" in in_subprocess("compile_kernels()", TRITON_CACHE_DIR=str(tmp_path))


@needs_gpu
def test_triton_kernels_match_the_reference_on_a_gpu():
    check_kernels("cuda")


@needs_gpu
@pytest.mark.parametrize(
    ("decoder", "backend"), [("nnms", "auto"), ("nnms", "fused"), ("nbp", "auto")]
)
def test_a_decoder_job_on_a_gpu_agrees_with_the_cpu(decoder, backend):
    line = f"decoder={decoder} train.steps=200 seeds=1 report=false name=job"
    gbench(f"{line} device=cpu root=cpu")
    gbench(f"{line} device=cuda backend={backend} root=gpu")
    (cpu,), (gpu,) = rows_of("job", "cpu"), rows_of("job", "gpu")
    assert (gpu["device"], gpu["backend"]) == ("cuda", backend.replace("auto", "torch"))
    for column in ("train_error", "test_error", "baseline_error"):
        assert float(gpu[column]) == pytest.approx(float(cpu[column]), rel=0.05)


@needs_gpu
@pytest.mark.parametrize("extra", ["", "cnn=local", "train.precision=tf32", "train.precision=bf16"])
def test_a_cnn_job_on_a_gpu_agrees_with_the_cpu(extra):
    for device in ("cpu", "cuda"):
        gbench(f"{SMALL_CNN} {extra} m=1000 name=job device={device} root={device}")
    (cpu,), (gpu,) = rows_of("job", "cpu"), rows_of("job", "cuda")
    assert gpu["device"] == "cuda"
    assert float(gpu["rho"]) == pytest.approx(float(cpu["rho"]), rel=0.05)


@needs_gpu
def test_a_certificate_made_on_a_gpu_verifies_on_the_cpu():
    gbench(f"{SMALL_CNN} cnn=tiny m=2000 certify=true device=cuda")
    assert "verified" in gbench("verify tiny").out
