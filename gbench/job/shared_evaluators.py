"""Lists the evaluators that both tasks have: those of bounds, measures, risks and certificates."""

from collections.abc import Iterator
from dataclasses import replace
from operator import methodcaller

from gbench.bounds import BoundScore
from gbench.bounds.catalogue import Bound
from gbench.certificates.catalogue import method_named
from gbench.core.files import Json
from gbench.job.config import Doubts, JobConfig, fingerprint
from gbench.job.evaluators import Evaluator, Score
from gbench.measures.catalogue import Measure, chosen_measures


def bound_evaluators(
    config: JobConfig, settings: Json, doubt: str, revision: int = 0
) -> Iterator[Evaluator]:
    """Yields an evaluator for each bound that applies and is not dropped.

    Args:
        config: The job's settings.
        settings: The task's own settings on which the bounds depend.
        doubt: If it is not empty, every bound is withheld for this reason.
        revision: Is added to each bound's version, so that stored values are computed again.
    """
    for bound in Bound.available(config.kind, config.bounds).values():
        if bound.name not in config.dropped:
            declined = Score.of_bound(bound.name, BoundScore(None, bound.status)).columns
            evaluator = Evaluator(
                f"bound_{bound.name}",
                methodcaller("bound", bound),
                {"delta": config.delta, **settings, **_function_settings(bound)},
                bound.version + revision,
                required=not bound.is_builtin,
                own_functions=(bound,) if bound.origin.source else (),
            )
            yield _unless(doubt, declined, evaluator)


def measure_evaluators(config: JobConfig, measures: tuple[str, ...] = ()) -> Iterator[Evaluator]:
    """Yields an evaluator for each measure that `measures` chooses, and for the user's."""
    for measure in chosen_measures(measures, config.own_measures):
        if measure.name not in config.dropped and measure.serves(config.kind):
            yield Evaluator(
                f"measure_{measure.name}",
                methodcaller("measure", measure),
                _function_settings(measure),
                measure.version,
                own_functions=(measure,) if measure.origin.source else (),
            )


def certificate_evaluators(
    config: JobConfig, tested_on: Json, doubts: Doubts
) -> Iterator[Evaluator]:
    """Yields the evaluators of the risks and of the certificate, if they are asked for.

    `tested_on` holds the settings that decide the test samples. If one of the `doubts` rules
    out the method, the certificate's evaluator only stores that reason.
    """
    options = config.risk_options()
    users = tuple(option for option in options if option.origin.source)
    if options:  # `verify` takes the risks from here
        tested_on = tested_on | {"risks": list(config.risks)}
        tested_on["own_risks"] = [option.dump() for option in users]
        yield Evaluator("risks", lambda job: job.risks(), tested_on, own_functions=users)
    if config.certify:
        method = config.own_certificate or method_named(config.certify)
        own = {key: getattr(config, key) for key in method.uses if hasattr(config, key)}
        own |= {"look": config.look} if config.look else {}
        own |= {key: method.arguments[key] for key in method.overridden}
        settings = {"method": method.name, "own": own, "delta": config.delta, **tested_on}
        settings |= config.assertions()
        evaluator = Evaluator(
            "certificate",
            lambda job: job.certificate(method, own),
            settings,
            method.version,
            own_functions=users,
        )
        declined = {"certificate": None, "certificate_method": method.name}
        yield _unless(doubts.against(method, config.kind), declined, evaluator)


def _unless(doubt: str, declined: Json, evaluator: Evaluator) -> Evaluator:
    """Returns the evaluator or, given a doubt, one that only stores the `declined` columns.

    That one has another key, so that no number which was stored without the doubt is shown.
    """
    if not doubt:
        return evaluator
    score = Score(declined | {"withheld": doubt}, doubt)
    return replace(evaluator, run=lambda job: score, settings=evaluator.settings | {"doubt": True})


def _function_settings(function: Bound | Measure) -> Json:
    """Returns what identifies a user's function. gbench's own are told apart by their versions."""
    return {} if function.is_builtin else fingerprint(function)
