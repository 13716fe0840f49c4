"""Switches TF32 and bfloat16 on for a part of training, and keeps them off everywhere else."""

import contextlib
from collections.abc import Iterator

import torch


def allow_tf32(allowed: bool) -> None:
    """Switches TF32 on or off in the whole process, for matrix products and for cuDNN."""
    torch.backends.cudnn.allow_tf32 = allowed
    torch.set_float32_matmul_precision("high" if allowed else "highest")


@contextlib.contextmanager
def arithmetic(precision: str, device: torch.device) -> Iterator[torch.autocast]:
    """Wraps a training step in `precision`, which is "fp32", "tf32" or "bf16".

    It yields an autocast context for the caller to enter around the forward pass, which acts only
    for "bf16". On a GPU, TF32 is on within the step for "tf32", and always off afterwards.
    """
    if device.type == "cuda":
        allow_tf32(precision == "tf32")
    try:
        # A CUDA graph cannot be captured with autocast's cache.
        yield torch.autocast(device.type, torch.bfloat16, precision == "bf16", cache_enabled=False)
    finally:
        if device.type == "cuda":
            allow_tf32(False)
