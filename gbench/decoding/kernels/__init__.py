"""Compiled kernels: numba for the CPU and Triton for GPUs."""
