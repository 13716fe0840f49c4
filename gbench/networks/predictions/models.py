"""Runs a model of any kind on its held-out inputs, a batch at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import data

from gbench.core.modules import as_input, evaluating
from gbench.errors import InputError, require
from gbench.networks.datasets.labels import Array

# A tensor, an array, a data frame or a list of texts; or a mapping of tensors.
Batch = Any

_SIZE = 64
_PROBED = 8
_TOLERANCE = 0.02  # of the largest output, which allows for half precision
_LABEL_KEYS = ("labels", "label", "targets", "target", "y")
_FAIR_SAMPLERS = (data.SequentialSampler, data.RandomSampler, data.SubsetRandomSampler)


def is_model(given: Any) -> bool:
    """Whether `given` is a model that can be run, rather than an array of predictions."""
    return callable(given) or hasattr(given, "predict")


def known_to(model: Any) -> list[Any]:
    """Returns a scikit-learn model's classes in the order of its probabilities, or else []."""
    return list(getattr(model, "classes_", ()))


def as_array(values: Any) -> Array:
    """Converts a tensor on any device, or anything that NumPy takes, to an array."""
    if not isinstance(values, Tensor):
        return np.asarray(values)
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def batches_of(inputs: Any, labels: Any) -> Iterator[tuple[Batch, Array]]:
    """Yields batches of inputs, each with its labels as an array.

    With `labels`, it cuts both into batches of 64. With None, `inputs` is a Dataset or a DataLoader
    that has the labels, and a sampler that may repeat or favour samples is refused.
    """
    if labels is not None:
        labels = as_array(labels)
        require(
            labels.ndim and _length(inputs) == len(labels),
            f"Expected {_length(inputs):,} labels, one for each input, not {list(labels.shape)}.",
        )
        for rows in (slice(start, start + _SIZE) for start in range(0, len(labels), _SIZE)):
            yield _take(inputs, rows), labels[rows]
        return
    loader = data.DataLoader(inputs, _SIZE) if isinstance(inputs, data.Dataset) else inputs
    require(
        isinstance(loader, data.DataLoader), "Give the inputs and their labels, or a DataLoader."
    )
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    require(
        isinstance(loader.dataset, data.IterableDataset)
        or (isinstance(sampler, _FAIR_SAMPLERS) and not getattr(sampler, "replacement", False)),
        f"The loader's {type(sampler).__name__} may repeat or favour some samples. Use a loader "
        "that gives each sample once.",
    )
    yield from map(_parted, loader)


def _parted(batch: Any) -> tuple[Batch, Array]:
    if isinstance(batch, Mapping) and (key := next((k for k in _LABEL_KEYS if k in batch), None)):
        return {name: part for name, part in batch.items() if name != key}, as_array(batch[key])
    if isinstance(batch, list | tuple) and len(batch) == 2:
        inputs, labels = batch
        is_text = isinstance(inputs, tuple)  # as a loader collates it
        return list(inputs) if is_text else inputs, as_array(labels)
    raise InputError("Each batch must be a pair (inputs, labels), or a mapping with `labels`.")


def _length(batch: Batch) -> int:
    if isinstance(batch, Mapping):
        return _length(next(iter(batch.values())))
    return int(batch.shape[0]) if hasattr(batch, "shape") else len(batch)


def _take(batch: Batch, rows: slice) -> Batch:
    if isinstance(batch, Mapping):
        return {name: _take(part, rows) for name, part in batch.items()}
    return batch.iloc[rows] if hasattr(batch, "iloc") else batch[rows]


def predictions_of(model: Any, batch: Batch) -> Array:
    """Runs a model on a batch without gradients, and returns its outputs [samples, outputs].

    A module runs in eval mode, and any other model by its `predict` or by a call. A result that has
    `logits` gives those. It refuses outputs that are not a value or a row for each sample.
    """
    with torch.no_grad():
        if isinstance(model, nn.Module):
            with evaluating(model):
                found = _called(model, batch)
        else:
            found = getattr(model, "predict", model)(batch)
    found = found.get("logits") if isinstance(found, Mapping) else getattr(found, "logits", found)
    outputs, count = as_array(found), _length(batch)
    require(
        found is not None and outputs.ndim <= 2 and (count == 1 or outputs.shape[:1] == (count,)),
        f"The model gave outputs of shape {list(outputs.shape)} for {count} inputs. It must give a "
        "class, one logit, or a score for each class.",
    )
    return outputs.reshape(count, -1)


def _called(module: nn.Module, batch: Batch) -> Any:
    def prepared(part: Any) -> Any:
        if isinstance(part, list) and isinstance(part[0], str):
            return part
        tensor = part.clone() if isinstance(part, Tensor) else torch.tensor(np.asarray(part))
        return as_input(module, tensor)

    if isinstance(batch, Mapping):
        return module(**{name: prepared(part) for name, part in batch.items()})
    return module(prepared(batch))


def check_each_alone(model: Any, batch: Batch, together: Array) -> str:
    """Refuses a model whose outputs for the batch's first 8 inputs change when each is run alone.

    `together` is what it gave for the whole batch. Floats may differ by 2% of the largest output.
    It returns a sentence on what it has checked.
    """
    message = (
        "The model's output for one input changes from call to call, or depends on the rest of "
        "the batch."
    )
    together = together[:_PROBED]
    try:
        singles = [_take(batch, slice(row, row + 1)) for row in range(len(together))]
        alone = np.concatenate([predictions_of(model, one) for one in singles])
    except ValueError as error:  # as from batch normalisation with no running statistics
        raise InputError(f"{message} For one input alone it says: {error}") from error
    if together.dtype.kind == "f" and alone.shape == together.shape:
        room = _TOLERANCE * np.abs(together[np.isfinite(together)]).max(initial=0)
        require(np.allclose(alone, together, 0, room, equal_nan=True), message)
    else:
        require(np.array_equal(alone, together), message)
    return f"The first {len(together)} inputs get the same outputs alone as in their batch"
