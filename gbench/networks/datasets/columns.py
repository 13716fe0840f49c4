"""Reads one column of a table as numbers, categories, labels or groups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gbench.core.tables import NUMBER, TextTable
from gbench.errors import InputError, require
from gbench.networks.datasets.labels import Array, refuse_quantity
from gbench.networks.datasets.options import composed

_TRUTH = {"true": "1", "false": "0"}
_NO_VALUE = re.compile(r"|nan|na|n/a|null|none|\?|[-–—.]|#.*[!?A]", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = re.compile(r"0*(\d+)(\.0*)?")
# Amounts with units, dates and the like, whose order one-hot columns would lose.
_AMOUNT = re.compile(r"\W*([A-Z]{3}\s|R\$|kr\.?\s)?\W*\d.*")
# People type these answers in either case. Among other letters, the case has a meaning.
_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


@dataclass(frozen=True)
class Cells:
    """The cells that one file has in a column."""

    table: TextTable
    texts: Sequence[str]
    source: str = ""  # how a message names the file, if it is not dataset.path


class Column:
    """One column of a table, with the rows of the training file and then those of any test file.

    `texts` has each file's different cell texts, and `codes` has each row's index into them.
    """

    def __init__(self, name: str, files: Sequence[Cells]) -> None:
        self.name, self._files = name, files
        self.texts: list[str] = []
        self.digits: list[str] = []  # the same, with the decimal point that Python reads
        codes = []
        for cells in files:
            found, texts = pd.factorize(np.array(cells.texts, object))
            codes.append(found + len(self.texts))
            self.texts += texts.tolist()
            self.digits += map(cells.table.digits, texts)
        self.codes: Array = np.concatenate(codes)  # for each row, its place in `texts`

    def place(self, code: int) -> str:
        """Returns words such as "line 7" for the first row that has `texts[code]`."""
        row = int(np.argmax(self.codes == code))
        lines = [(line, cells.source) for cells in self._files for line, _ in cells.table.rows]
        return "line {}{}".format(*lines[row])

    @cached_property
    def _values(self) -> Array:
        """The number that each of `texts` stands for, or NaN."""
        digits = (_TRUTH.get(text.lower(), text) for text in self.digits)
        return np.array([float(text) if NUMBER.fullmatch(text) else np.nan for text in digits])

    @property
    def is_numbers(self) -> bool:
        return not np.isnan(self._values).any()

    @property
    def is_mostly_numbers(self) -> bool:
        """Whether at least half of the filled cells are numbers, or amounts such as `5 kg`."""
        amounts = ~np.isnan(self._values) | self._matches(_AMOUNT)
        filled = self.codes[~self._is_missing[self.codes]]
        return bool(2 * amounts[filled].sum() >= len(filled))

    @property
    def nones(self) -> list[str]:
        """Its spellings of the word "none", which among classes is a class and no gap."""
        return [text for text in self.texts if text.lower() == "none"]

    @cached_property
    def _is_missing(self) -> Array:
        return self._matches(_NO_VALUE)

    def _matches(self, pattern: re.Pattern[str]) -> Array:
        return np.array([bool(pattern.fullmatch(text)) for text in self.texts])

    def numbers(self, way_on: str, largest: float = 3e38, *, allows_gaps: bool = False) -> Array:
        """Returns each row's number as a float, with true as 1 and false as 0.

        With `allows_gaps`, an empty cell or a mark such as NA gives NaN, unless all cells are such.
        It refuses any other cell that is no number or is beyond ±`largest`, with a message that
        ends in `way_on`. It also refuses points or commas that could be thousands separators.
        """
        is_gap = self._is_missing
        is_fine = (np.abs(self._values) <= largest) | (is_gap & allows_gaps & ~is_gap.all())
        if not is_fine.all():
            code = int(is_fine.argmin())
            text = self.texts[code]
            if is_gap[code]:
                fault = "has no value" + f", but {text!r}" * bool(text)
            elif np.isnan(self._values[code]):
                fault = f"is {text[:30]!r}. Give plain numbers, without units or thousands marks"
            else:
                fault = f"is {text[:30]}, beyond the float32 in which networks compute"
            raise InputError(f"{self.place(code)}: {self.name} {fault}. {way_on}")
        start = 0
        for cells in self._files:
            if cells.table.delimiter != ",":
                self._check_marks(np.unique(self.codes[start : start + len(cells.texts)]))
            start += len(cells.texts)
        values: Array = self._values[self.codes]
        return values

    def _check_marks(self, codes: Array) -> None:
        marked = [code for code in codes if set(self.texts[code]) & {*".,"}]
        texts = [self.texts[code] for code in marked]
        is_unclear = all(map(_THOUSANDS.fullmatch, texts)) and len(marked) < len(codes)
        if marked and (is_unclear or len({"," in text for text in texts}) > 1):
            raise InputError(
                f"{self.place(marked[0])}: {self.name} is {texts[0]}, and the column does not show "
                "whether that mark is a decimal point. Save numbers without thousands separators."
            )

    def words(self) -> Array:
        """Returns the text of each row, in Unicode's composed form (NFC)."""
        words: Array = np.array([composed(text) for text in self.texts])[self.codes]
        return words

    def refuse_missing(self, what: str, allowed: Collection[str], way_on: str = "") -> None:
        """Refuses an empty cell, and a mark such as NA unless it is among the `allowed` texts.

        The message says that the row has no `what`. `way_on` says how to have a mark taken as it
        stands, as in "add dataset.keep=[label]".
        """
        for code in np.flatnonzero(self._is_missing).tolist():
            text = self.texts[code]
            if not text or text not in allowed:
                mark = f", if {text!r} marks a missing one. If it does not, {way_on}" * bool(text)
                raise InputError(
                    f"{self.place(code)} has no {what}{mark}. Every row needs one, and leaving "
                    "rows out could hide errors."
                )

    def values(self) -> Array:
        """Returns each row's cell, as a float if every cell is a number, and else as text."""
        are_numbers = all(map(NUMBER.fullmatch, self.digits))
        values: Array = (self._values if are_numbers else np.array(self.texts))[self.codes]
        return values

    def check_spellings(self, what: str, keep: str) -> None:
        """Refuses two texts that differ only in case or spacing, such as Cat and cat.

        Single letters that are all common pass, unless they are answers such as y and n. The
        message calls a cell `what`, and offers the override `keep`.
        """
        words = [composed(text) for text in self.texts]
        plain = [" ".join(word.lower().split()) for word in words]
        is_alphabet = all(len(word) == 1 for word in words)
        if is_alphabet and not any(set(plain) <= answers for answers in _ANSWERS):
            counts = np.unique(self.words(), return_counts=True)[1]
            if 5 * counts.min() >= np.median(counts) and counts.min() > 1:  # or it may be a slip
                return
        firsts: dict[str, str] = {}
        for code, word in enumerate(words):
            if (first := firsts.setdefault(plain[code], word)) != word:
                raise InputError(
                    f"{self.place(code)} has the {what} {word!r}, and others have {first!r}. Spell "
                    f"them alike or, if they differ in meaning, add {keep}."
                )

    def labels(self, keep: str | None) -> Array:
        """Returns each row's label, and refuses labels that look mistyped or are no classes.

        The labels are floats if every cell is a number, and else texts. `keep` is the override that
        a refusal offers. With None, only empty cells are refused.
        """
        labels = self.values()
        if keep is None:
            self.refuse_missing("label", self.texts)
            return labels
        signs = ["-", "–", "—"] if "+" in self.texts else []
        self.refuse_missing("label", [*self.nones, *signs], f"add {keep}")
        numeric = np.array([bool(NUMBER.fullmatch(text)) for text in self.digits])
        if not numeric.all() and numeric[self.codes].mean() >= 0.9:
            code = int(numeric.argmin())
            raise InputError(
                f"{self.place(code)} has the label {self.texts[code]!r}, where the others are "
                f"numbers. If it is a class, add {keep}."
            )
        require(
            2 * len(np.unique(labels)) <= len(labels),
            "nearly every row has a label of its own, as with an id or the target of a regression. "
            "gbench needs classes: check dataset.label.",
        )
        refuse_quantity(labels, f"the column {self.name}", f"add {keep}")
        self.check_spellings("label", keep)
        return labels

    def groups(self, is_kept: bool, way_on: str) -> Array:
        """Returns the name of each row's group, as text. It refuses an empty cell.

        With `is_kept`, names stay as they are typed. Without, P7 becomes p7 and 7.0 becomes 7, and
        a mark such as NA is refused with a message that offers `way_on`.
        """
        self.refuse_missing("group", self.texts if is_kept else (), way_on)
        return self.words() if is_kept else self._names()[self.codes]

    def codes_or_amounts(self) -> Array:
        """Returns a number for each row, which is equal where the cells mean the same.

        A column of numbers of which some have fractions keeps its values. Any other gets integer
        codes that ignore case, and each cell with no value gets a negative code of its own.
        """
        if self.is_numbers and (self._values % 1 > 0).any():
            return np.asarray(self._values[self.codes])
        codes = np.unique(self._names(), return_inverse=True)[1][self.codes]
        is_empty = self._is_missing[self.codes]
        return np.where(is_empty, -1 - np.arange(len(codes)), codes)

    def _names(self) -> Array:
        # A float would merge long ids.
        return np.array(
            [
                whole[1] if (whole := _WHOLE.fullmatch(digits)) else composed(text.lower())
                for text, digits in zip(self.texts, self.digits, strict=True)
            ]
        )
