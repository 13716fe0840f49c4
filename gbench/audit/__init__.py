"""Tries to break bounds. One that survives is not broken here, which is far from proved."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from gbench.audit.attempt import Attempt
from gbench.audit.certificates import certificate_trials
from gbench.audit.complexity import complexity_trials
from gbench.audit.decoder_searches import DECODER_SEARCHES
from gbench.audit.decoders import decoder_trials
from gbench.audit.known_error import known_error_trials
from gbench.audit.network_searches import NETWORK_SEARCHES
from gbench.audit.predictions import prediction_trials
from gbench.audit.search import Search, search_trials
from gbench.bounds.catalogue import Bound


def run_audit(extra: Sequence[Bound] = (), seed: int = 0) -> Iterator[Attempt]:
    """Every trial of gbench's bounds, of a user's `extra` ones, and of the certificates."""
    networks = list(Bound.available("network", extra).values())
    decoders = list(Bound.available("decoder", extra).values())
    fixed = itertools.chain(complexity_trials(networks, seed), known_error_trials(networks, seed))
    yield from _then_searched(fixed, NETWORK_SEARCHES, networks, seed)
    yield from _then_searched(decoder_trials(decoders, seed), DECODER_SEARCHES, decoders, seed)
    yield from certificate_trials(seed)
    yield from prediction_trials(seed)


def _then_searched(
    fixed: Iterable[Attempt], searches: Sequence[Search], bounds: Sequence[Bound], seed: int
) -> Iterator[Attempt]:
    """The fixed trials, and then each search, for the bounds that nothing before it has broken."""
    standing = {bound.name: bound for bound in bounds}
    # A generator, so that each search reads `standing` only when its turn comes.
    searched = (
        trial for search in searches for trial in search_trials(search, [*standing.values()], seed)
    )
    for trial in itertools.chain(fixed, searched):
        if trial.is_broken:
            standing.pop(trial.name, None)
        yield trial
