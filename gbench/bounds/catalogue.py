"""Finds bounds by their YAML files, gbench's and a user's alike, and evaluates them."""

import functools
import hashlib
import importlib
import importlib.util
import math
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import yaml

from gbench.bounds.facts import DecoderFacts, NetworkFacts
from gbench.bounds.outcome import Approximate, BoundScore, NotApplicable, Status
from gbench.errors import InputError, require
from gbench.files import CONF_DIR
from gbench.schema import parse


@dataclass(frozen=True)
class Bound:
    name: str
    applies_to: Literal["decoder", "network"]
    function: str  # "module:function"
    status: Status = "approximate"
    summary: str = ""
    # Functions that give the Rademacher complexity which the bound claims, of the outputs or of
    # the ramp loss, for `gbench audit` to test.
    rademacher: str | None = None
    loss_rademacher: str | None = None
    # A user's Python file, and its hash when the bound was read.
    source: str | None = None
    source_hash: str | None = None

    def load(self, target: str) -> Callable[[Any], Any]:
        """The function that `target` names, as "module:function" or from the bound's module."""
        module_name, _, attribute = target.rpartition(":")
        if self.source is None:
            module = importlib.import_module(module_name or self.function.partition(":")[0])
        else:
            module = _load_source(Path(self.source), self.source_hash)
        function: Callable[[Any], Any] | None = getattr(module, attribute, None)
        if not callable(function):
            raise InputError(f"Bound {self.name}: {module.__file__} has no function {attribute}.")
        return function

    def score(self, facts: DecoderFacts | NetworkFacts) -> BoundScore:
        function, reason = self.load(self.function), ""
        try:
            answer = function(facts)
            if isinstance(answer, Approximate):
                reason, answer = answer.reason, answer.value
            value = float(answer)
        except NotApplicable as declined:
            return BoundScore(None, self.status, str(declined))
        except OverflowError:
            value = math.inf
        except Exception as error:
            if self.source is None:
                raise
            raise InputError(f"{error!r} in your bound {self.name} ({self.source}).") from error
        if not value >= 0:
            return BoundScore(None, self.status, f"its formula gave {value:g}")
        score = BoundScore(value, self.status)
        return weakened(score, reason) if reason else score


def weakened(score: BoundScore, reason: str) -> BoundScore:
    """The same score, for a model that misses one of the bound's hypotheses."""
    status: Status = "refuted" if score.status == "refuted" else "approximate"
    return BoundScore(score.value, status, reason)


@functools.cache
def builtin_bounds() -> tuple[Bound, ...]:
    return tuple(_read(path) for path in sorted((CONF_DIR / "bound").glob("*.yaml")))


def user_bounds(folder: Path) -> tuple[Bound, ...]:
    """The bounds in `folder`/bound. Each is imported now, so that a mistake shows before a job."""
    bounds = []
    for path in sorted((folder / "bound").glob("*.y*ml")):
        bound = _read(path)
        require(
            re.fullmatch(r"[A-Za-z]\w*", bound.name, re.ASCII)
            and bound.name not in [builtin.name for builtin in builtin_bounds()],
            f"{path}: rename it. A bound's name is new, and has letters, digits and _ only.",
        )
        module_name, colon, _ = bound.function.partition(":")
        require(colon, f"{path}: write the function as module:name, such as {bound.name}:bound.")
        source = path.with_name(f"{module_name}.py").resolve()
        require(source.is_file(), f"{path} names the module {module_name}: create {source}.")
        bound = replace(bound, source=str(source), source_hash=_hash(source))
        for target in filter(None, [bound.function, bound.rademacher, bound.loss_rademacher]):
            bound.load(target)
        bounds.append(bound)
    return tuple(bounds)


def bounds_for(kind: str, extra: Iterable[Bound] = ()) -> list[Bound]:
    return [bound for bound in (*builtin_bounds(), *extra) if bound.applies_to == kind]


def score_all(
    facts: DecoderFacts | NetworkFacts, extra: Iterable[Bound] = ()
) -> dict[str, BoundScore]:
    kind = "decoder" if isinstance(facts, DecoderFacts) else "network"
    return {bound.name: bound.score(facts) for bound in bounds_for(kind, extra)}


def _read(path: Path) -> Bound:
    try:
        content = yaml.safe_load(path.read_bytes())
        require(isinstance(content, dict), "expected the keys applies_to and function.")
        return parse(Bound, {**content, "name": path.stem})
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def _hash(source: Path) -> str:
    return hashlib.sha256(source.read_bytes()).hexdigest()[:16]


@functools.cache
def _load_source(source: Path, expected_hash: str | None) -> ModuleType:
    require(
        source.is_file() and _hash(source) == expected_hash,
        f"{source} has changed or gone since the sweep was planned. Run the command again with "
        "--config-dir; finished training is kept.",
    )
    spec = importlib.util.spec_from_file_location(f"gbench_user_bound_{expected_hash}", source)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        # Compiled from the text: a cached .pyc misses an edit made within the same second.
        exec(compile(source.read_bytes(), source, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{source} cannot be imported: {error!r}") from error
    return module
