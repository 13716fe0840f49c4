"""A CSV table with a row for each sample: a column of labels, and features in the others."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from gbench.core.limits import check_memory, memory_bytes
from gbench.core.shell import override
from gbench.core.tables import (
    NUMBER,
    TextTable,
    text_bytes,
    text_lines,
    with_header,
    without_header,
)
from gbench.core.words import listed
from gbench.errors import InputError, require
from gbench.networks.datasets.arrays import Contents, Part
from gbench.networks.datasets.columns import Cells, Column
from gbench.networks.datasets.dataset import Dataset
from gbench.networks.datasets.features import read_features
from gbench.networks.datasets.labels import Array
from gbench.networks.datasets.options import Options, composed, matching
from gbench.networks.datasets.parts import named_for

_USUAL_LABELS = ("label", "labels", "class", "target", "y")
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)
_NO_HEADER = "add dataset.header=false, and give dataset.label the column's number, from 1"
_BYTES_PER_CHARACTER = 40  # a short cell as a Python string, and then as numbers

_File = dict[str, Cells]


def read_feature_table(path: Path, test: Path | None, options: Options) -> Contents:
    """Reads a table's features, labels and any groups, with notes for the user.

    Every column with no other use in `options` is a feature, and categories become one-hot. The
    test set is the table `test`, or the rows that the column `options.test` marks, or absent.
    """
    first, notes = _read(path, options)
    names = list(first)
    label = _label_name(names, options)
    groups = [_find(name, names) for name in options.group]
    split = _find(options.test, names, "file or column") if options.test and not test else None
    ignored = {_find(name, names) for name in options.ignore}
    kept = {_find(name, names) for name in options.keep}
    require(label not in groups, "dataset.group names the labels. Name a column such as patient.")
    features = [name for name in names if name not in {label, split, *groups, *ignored}]

    files = [first]
    if test is not None:
        used = [label, *features, *groups]
        second, more = _read_test(test, used, ignored, options)
        files.append(second)
        notes += more

    def column(name: str) -> Column:
        return Column(name, [file[name] for file in files if name in file])

    count = len(first[label].texts)
    require(count > 4, "it has fewer than five rows.")
    labels = column(label).labels(None if label in kept else options.keeping(label))
    columns = {name: column(name) for name in (*features, *sorted(ignored - {label, *groups}))}
    blocks, more = read_features([columns[x] for x in features], labels[:count], kept, options)
    notes += more
    of_groups = [column(x).groups(x in kept, f"add {options.keeping(x)}") for x in groups]
    numeric = {name for name, block in zip(features, blocks, strict=True) if block.dtype != bool}
    others = {name: x.codes_or_amounts() for name, x in columns.items() if name not in numeric}
    if split:
        rows, more = _split_by(column(split))
        notes += more
    else:
        rows = np.split(np.arange(len(labels)), [count])[: len(files)]
    inputs = np.concatenate(blocks, axis=1, dtype=np.float64)
    parts = [
        Part(
            inputs[r],
            labels[r],
            tuple(x[r] for x in of_groups),
            {name: x[r] for name, x in others.items() if r.max() < len(x)},
        )
        for r in rows
    ]
    sources = tuple(name for name, x in zip(features, blocks, strict=True) for _ in x.T)
    one_hot = (place for place, name in enumerate(sources) if name not in numeric)
    words = (columns[name].words() for name in features if name not in numeric)
    texts = (str(text) for own in words for text in np.unique(own))
    return Contents(parts, notes, sources, dict(zip(one_hot, texts, strict=True)))


def read_unlabelled_table(path: Path, data: Dataset, options: Options) -> Array:
    """Reads a table as further inputs [rows, features] for `data`, encoded as its own are.

    Columns are found by their names, so any others are passed over. A missing number is NaN, and an
    unknown category is 0 in all of its inputs. It refuses a `data` that is no table.
    """
    names = data.input_names
    require(names, f"{data.name} is no table of features, so give a .npz file or a folder.")
    require(options.header is not False, "a table needs a header here, to name its columns.")
    file = _read(path, replace(options, label=names[0], header=True))[0]
    columns = {x: Column(x, [file[_find(x, list(file))]]) for x in dict.fromkeys(names)}
    inputs = [
        columns[name].words() == data.categories[place]
        if place in data.categories
        else columns[name].numbers("Mend the cell, or remove its row.", allows_gaps=True)
        for place, name in enumerate(names)
    ]
    return np.stack(inputs, axis=1, dtype=np.float64)


def _read(path: Path, options: Options, source: str = "") -> tuple[_File, list[str]]:
    """Returns the columns by name, and notes on what else the file holds."""
    size = _BYTES_PER_CHARACTER * text_bytes(path)
    check_memory(size, memory_bytes(), "it", "Save it as .npz.")
    table = _text_table(path, options)
    require(table.rows, "it has no rows.")
    cells = list(zip(*(row for _, row in table.rows), strict=True))
    if options.header is None:
        _check_header(table, cells, options)
    counts = Counter(composed(name) for name in table.names if name)
    repeated = [name for name, count in counts.items() if count > 1]
    require(not repeated, f"it has two columns named {listed(repeated)}.")
    require(
        not any(_SUMMARY.fullmatch(texts[-1]) and texts.count(texts[-1]) == 1 for texts in cells),
        f"line {table.rows[-1][0]} is a row of totals. Remove it.",
    )
    columns, notes = {}, []
    if table.titles:
        lines = listed([str(line) for line in table.titles])
        notes.append(f"These lines above the header of {path.name} are not used: {lines}.")
    typed = [*options.keep, *options.group, *options.ignore, *filter(None, [options.label])]
    for position, (name, texts) in enumerate(zip(table.names, cells, strict=True)):
        if not name and not any(texts):
            continue
        is_index = position == 0 and name.lower() in ("", "unnamed: 0")  # as pandas saves one
        if is_index and not any(matching(each, [name]) for each in typed):
            notes.append(f"The first column of {path.name} has no name, and is not used.")
            continue
        require(name or is_index, f"column {position + 1} has values but no header.")
        columns[name] = Cells(table, texts, source)
    return columns, notes


def _text_table(path: Path, options: Options) -> TextTable:
    if options.header is False:
        return without_header(text_lines(path))
    labels = [options.label] if options.label else _USUAL_LABELS
    return with_header(
        text_lines(path),
        lambda names: any(matching(label, names) for label in labels),
        f"the column {labels[0]}. Name yours with dataset.label. If it has no header, {_NO_HEADER}",
    )


def _check_header(table: TextTable, cells: list[tuple[str, ...]], options: Options) -> None:
    """Refuses a header that may be a row of data, in which the label's name merely occurs."""
    names = [name for name in table.names if name]
    is_data = all(
        not name or NUMBER.fullmatch(table.digits(name)) or name in texts
        for name, texts in zip(table.names, cells, strict=True)
    )
    require(
        not (is_data or NUMBER.fullmatch(options.label or "")),
        f"the line that would be its header looks like data: {listed(names, 5)}. If it has no "
        f"header, {_NO_HEADER}. If that is its header, add dataset.header=true.",
    )


def _label_name(names: list[str], options: Options) -> str:
    if options.label:
        return _find(options.label, names)
    require(options.header is not False, "give dataset.label the number of the column of labels.")
    others = [*options.ignore, *options.group]
    taken = {name for typed in others for name in matching(typed, names)}
    usual = [name for name in names if name.lower() in _USUAL_LABELS]
    found = [name for name in usual if name not in taken] or usual
    choices = " or ".join(override("dataset.label", name) for name in found)
    require(len(found) == 1, f"{' and '.join(found)} could each hold the labels. Add {choices}.")
    return found[0]


def _find(typed: str, names: list[str], what: str = "column") -> str:
    found = matching(typed, names)
    if not found:
        raise InputError(f"there is no {what} {typed} among {listed(names, 20)}.")
    require(len(found) == 1, f"{typed} could be the column {' or '.join(found)}. Type its case.")
    return found[0]


def _read_test(
    path: Path, used: list[str], ignored: set[str], options: Options
) -> tuple[_File, list[str]]:
    """Returns the test file's columns under the training file's names, and notes on the others.

    It must have the `used` columns, in any order. Any of the `ignored` ones are returned too.
    """
    try:
        columns, notes = _read(path, options, f" of {path.name}")
        names = list(columns)
        own = {name: name if name in columns else _find(name, names) for name in used}
        if options.header is False:
            width = len({*used, *ignored})
            require(len(names) == width, f"a row has {len(names)} cells, and not {width}.")
    except InputError as error:
        raise InputError(f"in {path}, {error}") from error
    if unused := sorted(set(names) - {*own.values(), *ignored}):
        notes.append(f"These columns of {path.name} are not used: {listed(unused)}.")
    left_out = {name: columns[name] for name in ignored if name in columns}
    return left_out | {name: columns[own[name]] for name in used}, notes


def _split_by(column: Column) -> tuple[list[Array], list[str]]:
    """Returns the indices of the training and the test rows that a column marks, and notes.

    Validation rows are the test set if none says test. The notes count the rows that are not used.
    """
    column.refuse_missing("part, such as train or test", column.texts)
    words = np.char.lower(column.words())
    names = np.unique(words).tolist()
    training, tests = named_for("train", names), named_for("test", names)
    tests = tests or named_for("validation", names)
    require(
        len(training) == len(tests) == 1,
        f"the column {column.name} holds {listed(names)}. To split the rows, it must say train "
        "for some and test for others.",
    )
    chosen = [training[0], tests[0]]
    notes = [
        f"The {(words == name).sum():,} rows whose {column.name} is {name} are not used."
        for name in names
        if name not in chosen
    ]
    return [np.flatnonzero(words == name) for name in chosen], notes
