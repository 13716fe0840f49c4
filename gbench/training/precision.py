"""Switches TF32 and bfloat16 on for a training step, and keeps them off everywhere else."""

import contextlib
from collections.abc import Iterator

import torch


def allow_tf32(allowed: bool) -> None:
    """Switches TF32 for matrix products and for cuDNN, which allows it by default."""
    torch.backends.cudnn.allow_tf32 = allowed
    torch.set_float32_matmul_precision("high" if allowed else "highest")


@contextlib.contextmanager
def arithmetic(precision: str, device: torch.device) -> Iterator[torch.autocast]:
    """Sets "fp32", "tf32" or "bf16" for a whole step, and yields the forward pass's context."""
    if device.type == "cuda":
        allow_tf32(precision == "tf32")
    try:
        # A CUDA graph cannot be captured with autocast's cache.
        yield torch.autocast(device.type, torch.bfloat16, precision == "bf16", cache_enabled=False)
    finally:
        if device.type == "cuda":
            allow_tf32(False)
