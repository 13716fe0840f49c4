"""Tries to break bounds. One that survives is not broken here, which is far from proved."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from gbench.audit.attempt import Attempt, Fit
from gbench.audit.certificates import certificate_attempts
from gbench.audit.complexity import complexity_attempts
from gbench.audit.decoder_searches import DECODER_SEARCHES
from gbench.audit.decoders import decoder_fits
from gbench.audit.known_error import known_error_fits
from gbench.audit.network_searches import NETWORK_SEARCHES
from gbench.audit.predictions import prediction_attempts
from gbench.audit.search import Search, search_attempts
from gbench.bounds.catalogue import Bound


def run_audit(extra: Sequence[Bound] = (), seed: int = 0) -> Iterator[Attempt]:
    """Tests gbench's bounds, a user's `extra` ones and the certificates on models that overfit.

    It yields an `Attempt` for each claim in each case, which says whether the claim was broken.
    """
    networks = list(Bound.available("network", extra).values())
    decoders = list(Bound.available("decoder", extra).values())
    fixed = itertools.chain(
        complexity_attempts(networks, seed), _on(known_error_fits(seed), networks)
    )
    yield from _then_searched(fixed, NETWORK_SEARCHES, networks, seed)
    yield from _then_searched(_on(decoder_fits(seed), decoders), DECODER_SEARCHES, decoders, seed)
    yield from certificate_attempts(seed)
    yield from prediction_attempts(seed)


def _on(fits: Iterable[tuple[str, Fit]], bounds: Sequence[Bound]) -> Iterator[Attempt]:
    """Yields an attempt on each bound for each fit, which comes with its case's title."""
    return (Attempt.of(case, bound, fit) for case, fit in fits for bound in bounds)


def _then_searched(
    fixed: Iterable[Attempt], searches: Sequence[Search], bounds: Sequence[Bound], seed: int
) -> Iterator[Attempt]:
    """Yields the fixed attempts, then each search's on the bounds that are still unbroken."""
    standing = {bound.name: bound for bound in bounds}
    # A generator, so that each search reads `standing` only when its turn comes.
    searched = (search_attempts(search, [*standing.values()], seed) for search in searches)
    for attempt in itertools.chain(fixed, itertools.chain.from_iterable(searched)):
        if attempt.is_broken:
            standing.pop(attempt.name, None)
        yield attempt
