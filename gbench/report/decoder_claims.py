"""The decoder paper's Remark 1: how the bound, and the gap, grow with m, T, n and d_v."""

from collections.abc import Iterator, Sequence

import numpy as np

from gbench.report.claim import EXPONENT_TOLERANCE, Claim, place
from gbench.report.estimates import PowerLaw, exact_slope, gap_points
from gbench.report.results import Frame, Results

# The swept key, its column, and the exponent and wording that are claimed for NNMS.
_LAWS = {
    "m": ("m", -0.5, "falls as 1/√m"),
    "decoder.T": ("T", 1.0, "grows linearly in T"),
    "code.n": ("n", 0.5, "grows as √n"),
    "code.d_v": ("d_v", 0.5, "grows as √d_v"),
}
_PREFERENCE = ("holds", "too noisy to say", "does not hold")


def decoder_claims(sweeps: Sequence[Results]) -> Iterator[Claim]:
    for key in _LAWS:
        along = [
            results for results in sweeps if results.task == "decoder" and key in results.swept
        ]
        has_bound_sweep = not all(results.is_measured for results in along)
        for results in along:
            for label, rows in results.slices(key):
                if rows["w"].notna().all() and rows[key].nunique() > 1:
                    for claim in _claims(key, rows, place(results.name, label)):
                        if claim.about == "gap" or not (has_bound_sweep and results.is_measured):
                            yield claim


def _claims(key: str, rows: Frame, where: str) -> Iterator[Claim]:
    column, exponent, wording = _LAWS[key]
    decoder, theorem, status = rows.iloc[0][["decoder", "theorem", "theorem_status"]]
    if (decoder, column) == ("nbp", "d_v"):
        exponent, wording = 1.0, "grows linearly in d_v"
    band = (exponent - EXPONENT_TOLERANCE, exponent + EXPONENT_TOLERANCE)
    criterion = f"between {band[0]:g} and {band[1]:g}"

    # The theorem is linear in T + 1, which a power of T would miss at small T.
    x, name = (rows["T"] + 1, "T + 1") if column == "T" else (rows[column], column)
    found = exact_slope(np.log(x), np.log(rows["bound"]))
    measured = f"exponent {found} in {name}"
    statement = f"{theorem} ({status}) {wording}"
    yield Claim("bound", statement, where, measured, criterion, found.verdict(*band))
    if rows["gap"].notna().any():
        points = gap_points(rows, column)
        laws = {column: PowerLaw.fit(points)}
        if column == "T":  # both are linear in T, so the claim gets whichever suits it
            laws[name] = PowerLaw.fit(points.set_axis(points.index + 1))
        name = min(laws, key=lambda each: _PREFERENCE.index(laws[each].verdict(*band)))
        law = laws[name]
        measured = f"exponent {law.exponent} in {name}" + ", but no power law fits" * (not law.fits)
        statement = f"The gap of {str(decoder).upper()} {wording}"
        yield Claim("gap", statement, where, measured, criterion, law.verdict(*band))
