"""The decoder paper's Remark 1: the gap is O(1/√m), O(T), O(√n) and O(√d_v), or O(d_v) for NBP."""

from collections.abc import Iterator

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
# The paper names these among the factors of the gap, but its bound has neither.
_OTHER_FACTORS = {"code.k": "k", "code.d_c": "d_c"}


def decoder_claims(results: Results) -> Iterator[Claim]:
    """Yields judged claims on how a decoder's gap depends on a swept m, T, n, d_v, k or d_c.

    There is one for each setting of the other swept keys that has a bound and measured gaps.
    """
    for key in (key for key in (*_LAWS, *_OTHER_FACTORS) if key in results.swept):
        others = [other for other in results.swept if other not in (key, "decoder")]
        for _, rows in results.slices(key):
            has_theorem = rows["w"].notna().all() and rows["bound"].notna().all()
            if has_theorem and rows[key].nunique() > 1 and rows["gap"].notna().any():
                part = settings_title(rows[others].iloc[0].items())
                yield (_rate if key in _LAWS else _independence)(key, rows, part)


def _independence(key: str, rows: Frame, part: str) -> Claim:
    column = _OTHER_FACTORS[key]
    law, band = PowerLaw.fit(rows, column), claim.band_around(0)
    words = column_title(key).removesuffix(f" {column}")
    is_short = (rows["steps"] < claim.LEAST_STEPS).any()
    return Claim(
        statement=f"The gap of {decoder_title(rows['decoder'].iloc[0])} does not depend on the "
        + words,
        measured=f"{law.described(words)}; {claim.against_bound(rows, column)[1]}",
        criterion=f"the exponent is within ±{band[1]:g}",
        verdict=claim.UNSETTLED if is_short else law.exponent.verdict(*band),
        part=part,
    )


def _rate(key: str, rows: Frame, part: str) -> Claim:
    column, exponent, rate = _LAWS[key]
    decoder, theorem = rows.iloc[0][["decoder", "theorem"]]
    if (theorem, column) == ("adiga_nbp", "d_v"):
        exponent, rate = 1.0, "O(dᵥ)"
    is_claimed = decoder == "nnms" or (decoder, column) == ("nbp", "d_v")
    is_claimed &= bool(rows["bits"].isna().all() and (rows["schedule"] != "layered").all())
    figure, whose = FIGURES[key] if is_claimed else "", decoder_title(decoder)

    law, name = PowerLaw.fit(rows, column), column_title(key).split()[-1]
    verdict, room = claim.against_bound(rows, column)
    measured, tightness = [law.described(name), room], claim.tightness(law.exponent, exponent)
    if column == "m":
        measured.insert(1, floor := claim.quantile_floor(rows, "test_frames"))
        tightness = claim.tightness_in_m(law.exponent, bool(floor))
    if column == "d_v" and rows["d_c"].nunique() != 1:
        measured.append("the row weight grows with dᵥ, so this is the effect of both")
    return Claim(
        statement=f"The gap of {whose} is {rate}",
        figure=figure,
        measured="; ".join(filter(None, measured)),
        criterion="no gap is above the bound",
        verdict=verdict,
        tightness="" if (rows["steps"] < claim.LEAST_STEPS).any() else tightness,
        part=part,
    )
