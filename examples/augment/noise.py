"""Adds Gaussian noise to each training batch."""

import torch


def gaussian(spread: float):
    return lambda inputs: inputs + spread * torch.randn_like(inputs)
