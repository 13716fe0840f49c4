"""A GPU made of tags: tensors stay on the CPU, but are refused wherever CUDA would refuse them.

It shows where tensors of two devices meet, replays a graph's operations on the same tensors, and
can be given faults. It says nothing of CUDA's kernels or speed.
"""

import contextlib
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from gbench.job import devices
from gbench.runner.launchers import gpus, settings
from gbench.training import cross_check

GPU = torch.device("cuda", 0)
# These take CPU tensors beside a GPU's, or never look at the values.
_MIXING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}


class DeviceError(AssertionError):
    pass


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "simulated", False)


def _tag(value, is_on_gpu=True):
    for tensor in _tensors(value):
        tensor.untyped_storage().simulated = is_on_gpu
    return value


def _tensors(value):
    """This runs for every operation, and torch's `tree_leaves` is too slow for that."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in _tensors(part)]
    return [value] if isinstance(value, torch.Tensor) else []


def _is_cuda(value):
    return isinstance(value, str | torch.device) and torch.device(value).type == "cuda"


class _Spread(TorchDispatchMode):
    """Whatever is computed from a tagged tensor is tagged, in autograd too."""

    def __init__(self, compute):
        super().__init__()
        self.compute = compute

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if any(map(on_gpu, _tensors((args, kwargs)))):
            return _tag(self.compute(func, args, kwargs or {}))
        return func(*args, **kwargs or {})


class Graph(TorchDispatchMode):
    """Records operations. A replay runs no Python of the model's, and writes where they wrote."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        # Aliases, so that autograd still holds the only reference to each gradient.
        kept = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs or {}, result))
        self.operations.append((func, *kept))
        return result

    def replay(self):
        with torch.no_grad(), torch._C.DisableTorchFunction():
            for func, args, kwargs, result in self.operations:
                if not func.is_view:
                    again = func(*args, **kwargs)
                    for old, new in zip(_tensors(result), _tensors(again), strict=True):
                        old.copy_(new)


class _Check(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        if name == "__get__" and on_gpu(args[0]):
            answers = {"device": GPU, "is_cuda": True, "is_cpu": False}
            if func.__self__.__name__ in answers:
                return answers[func.__self__.__name__]
        if name in ("to", "cuda", "cpu"):
            return self._moved(name, args, kwargs)
        if name in ("numpy", "__array__") and on_gpu(args[0]):
            raise DeviceError("a GPU tensor cannot become a NumPy array")
        if name in ("device", "_parse_to"):
            return func(*args, **kwargs)
        tensors, target = _tensors((args, kwargs)), kwargs.get("device")
        if target is None:
            self._require_one_device(name, args, tensors)
        is_on_gpu = _is_cuda(target) or (target is None and any(map(on_gpu, tensors)))
        generator = kwargs.get("generator")
        if generator is not None and getattr(generator, "simulated", False) != is_on_gpu:
            raise DeviceError(f"{name} got a generator of another device")
        if _is_cuda(target):
            kwargs["device"] = "cpu"
        was_on_gpu = name == "copy_" and on_gpu(args[0])
        result = func(*args, **kwargs)
        if name == "copy_":
            return _tag(result, was_on_gpu)
        if target is not None and name in ("as_tensor", "tensor"):
            result = result.clone()
        is_new = target is not None or name.startswith("new_")
        return _tag(result, is_on_gpu) if is_new else result

    def _require_one_device(self, name, args, tensors):
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):
            tensors = _tensors((args[0], args[2:]))  # indices may be on the CPU
        stays_behind = any(x.ndim and x.numel() and not on_gpu(x) for x in tensors)
        if name not in _MIXING and stays_behind and any(map(on_gpu, tensors)):
            raise DeviceError(f"{name} got tensors of two devices")

    def _moved(self, name, args, kwargs):
        tensor, *rest = args
        wanted = {"cuda": True, "cpu": False}.get(name, on_gpu(tensor))
        if name == "to":
            for value in (*rest, kwargs.get("device")):
                if isinstance(value, str | torch.device | torch.Tensor):
                    wanted = on_gpu(value) if isinstance(value, torch.Tensor) else _is_cuda(value)
            rest = ["cpu" if _is_cuda(value) else value for value in rest]
            moved = tensor.to(*rest, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))
        else:
            moved = tensor
        return moved if wanted == on_gpu(tensor) else _tag(moved.clone(), wanted)


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.simulated = _is_cuda(device)


@contextlib.contextmanager
def simulated_cuda(patch, compute=lambda func, args, kwargs: func(*args, **kwargs)):
    """`patch` is pytest's monkeypatch, and `compute` carries out each operation on the GPU."""
    answers = {
        "is_available": True,
        "device_count": 1,
        "set_device": None,
        "get_device_name": "sim",
        "mem_get_info": (2**33, 2**33),
    }
    answers |= {"is_current_stream_capturing": False, "is_bf16_supported": True}
    answers |= dict.fromkeys(("get_rng_state", "set_rng_state", "manual_seed"))
    answers |= dict.fromkeys(("Stream", "current_stream", "stream"), mock.MagicMock())
    for name, answer in answers.items():
        patch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    patch.setattr(torch, "Generator", _Generator)
    patch.setattr(torch, "use_deterministic_algorithms", lambda *_, **__: None)
    patch.setattr(torch.cuda, "CUDAGraph", Graph)
    patch.setattr(torch.cuda, "graph", lambda graph: graph)
    patch.setattr(cross_check, "passed", set())
    patch.setattr(settings, "local_gpus", lambda: gpus.Gpus([] if devices.fault_of(0) else [0]))
    with _Spread(compute), _Check():
        yield
