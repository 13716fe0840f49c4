"""The decoder paper's Remark 1: the gap is O(1/√m), O(T), O(√n) and O(√d_v), or O(d_v) for NBP."""

from collections.abc import Iterator

import numpy as np

from gbench.report.analysis.estimates import exact_slope
from gbench.report.analysis.power_law import PowerLaw
from gbench.report.analysis.results import Frame, Results
from gbench.report.papers import claim
from gbench.report.papers.claim import Claim
from gbench.report.text.names import column_title, decoder_title, settings_title

FIGURES = {"m": "2a", "decoder.T": "2b", "code.n": "2c", "code.d_v": "2d"}
# The swept key, its column, and the exponent and the rate that are claimed for NNMS.
_LAWS = {
    "m": ("m", -0.5, "O(1/√m)"),
    "decoder.T": ("T", 1.0, "O(T)"),
    "code.n": ("n", 0.5, "O(√n)"),
    "code.d_v": ("d_v", 0.5, "O(√dᵥ)"),
}


def decoder_claims(results: Results) -> Iterator[Claim]:
    """Judges the paper's claims about each swept key of which it speaks."""
    for key in (key for key in _LAWS if key in results.swept):
        others = [other for other in results.swept if other not in (key, "decoder")]
        for _, rows in results.slices(key):
            has_theorem = rows["w"].notna().all() and rows["bound"].notna().all()
            if has_theorem and rows[key].nunique() > 1:
                yield from _claims(key, rows, settings_title(rows[others].iloc[0].items()))


def _claims(key: str, rows: Frame, part: str) -> Iterator[Claim]:
    column, exponent, rate = _LAWS[key]
    decoder, theorem = rows.iloc[0][["decoder", "theorem"]]
    if (theorem, column) == ("adiga_nbp", "d_v"):
        exponent, rate = 1.0, "O(dᵥ)"
    is_claimed = decoder == "nnms" or (decoder, column) == ("nbp", "d_v")
    is_claimed &= bool(rows["bits"].isna().all() and (rows["schedule"] != "layered").all())
    figure, whose = FIGURES[key] if is_claimed else "", decoder_title(decoder)

    # The theorem is linear in T + 1, which a power of T would miss at small T.
    offset, name = (1, "T + 1") if column == "T" else (0, column_title(key).split()[-1])
    found = exact_slope(np.log(rows[column] + offset), np.log(rows["bound"]))
    most = claim.band_around(exponent)[1]
    yield Claim(
        about="bound",
        statement=f"The bound for {whose} is {rate}",
        figure=figure,
        measured=f"exponent {found} in {name}",
        criterion=f"the exponent is at most {most:g}: the claimed {exponent:g}, with a tolerance",
        verdict=found.verdict(high=most),
        part=part,
    )

    if rows["gap"].notna().any():
        law = PowerLaw.fit(rows, column)
        verdict, room = claim.against_bound(rows, column)
        measured = [law.described(column_title(key).split()[-1]), room]
        tightness = claim.tightness(law.exponent, exponent)
        if column == "m":
            measured.insert(1, floor := claim.quantile_floor(rows, "test_frames"))
            tightness = claim.tightness_in_m(law.exponent, bool(floor))
        if column == "d_v" and rows["d_c"].nunique() != 1:
            measured.append("the row weight grows with dᵥ, so this is the effect of both")
        yield Claim(
            about="gap",
            statement=f"The gap of {whose} is {rate}",
            figure=figure,
            measured="; ".join(filter(None, measured)),
            criterion="no gap is above the bound",
            verdict=verdict,
            tightness="" if (rows["steps"] < claim.LEAST_STEPS).any() else tightness,
            part=part,
        )
