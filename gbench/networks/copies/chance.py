"""How many distinct rows a table would have if each row were drawn by itself.

A few coarse features repeat by chance, and more so if they depend on each other. So a second
table is drawn, a column at a time: each value comes from a real row that is alike in the columns
so far. Copies do not survive that, since a row's later columns come from other rows.
"""

import numpy as np

from gbench.networks.copies.clusters import Numbers, Table, equal_rows, firsts

_MOST_COLUMNS = 64
_MOST_DISTINCT = 20_000


def narrowed(table: Table) -> Table:
    """Returns up to 64 of a table's most varied columns, with each value replaced by its rank.

    A one-hot category becomes one column. Columns that are constant, or in the same or the reverse
    order as another, are dropped, and so are a narrow table's linear combinations.
    """
    columns: list[Numbers] = []
    is_open = False  # whether the last column is a category that may have more levels
    for values in _without_sums(table).T:
        ranks = np.unique(values, return_inverse=True)[1]
        if ranks.max() == 1 and is_open and not columns[-1][ranks == 1].any():
            columns[-1] = columns[-1] + ranks * (columns[-1].max() + 1)
        elif ranks.max():
            columns.append(ranks)
            is_open = ranks.max() == 1
    columns.sort(key=lambda ranks: np.square(np.bincount(ranks)).sum())
    # A column in the order of another, as a power or an inverse is, says nothing more.
    by_order = {min(x.tobytes(), (x.max() - x).tobytes()): x for x in columns[:_MOST_COLUMNS]}
    return np.stack(list(by_order.values()) or [np.zeros(len(table), np.int64)], axis=1)


def _without_sums(table: Table) -> Table:
    """Drops the columns that are linear in those before, as a total is."""
    if not table.shape[1] <= _MOST_COLUMNS < len(table):
        return table
    centred = table - table.mean(axis=0, dtype=np.float64)
    rest = np.abs(np.diagonal(np.linalg.qr(centred, mode="r")))
    is_flag = np.isin(table, (0, 1)).all(axis=0)  # the last level of a category ends that category
    return table[:, is_flag | (rest > 1e-6 * np.linalg.norm(centred, axis=0))]


def distinct_by_chance(table: Table, *, alike: bool) -> int:
    """Counts the distinct rows of a random table with the size and the values of this one.

    `table` comes from `narrowed`. With `alike`, the draw keeps the dependence between columns.
    Without, it shuffles each alone. The seed is fixed.
    """
    generator = np.random.default_rng(0)
    if not alike:
        return len(firsts(equal_rows(generator.permuted(table, axis=0))))
    from sklearn.tree import DecisionTreeRegressor  # slow to import

    # Each distinct row counts once here, or copies would make up a leaf by themselves.
    distinct = table[generator.permutation(firsts(equal_rows(table)))[:_MOST_DISTINCT]]
    is_measured = 2 * (table.max() + 1) > len(distinct)  # some column has a value for most rows
    least = int(np.clip(len(distinct) // 10, 2, 16 if is_measured else 3))
    drawn = table[generator.permutation(len(table))]
    for column in range(1, table.shape[1]):
        if len(firsts(equal_rows(drawn[:, :column]))) == len(table):
            return len(table)
        tree = DecisionTreeRegressor(min_samples_leaf=least, random_state=0)
        tree.fit(distinct[:, :column], distinct[:, column])
        real, wanted = (tree.apply(rows[:, :column]) for rows in (table, drawn))
        order = real.argsort(kind="stable")
        start, end = (np.searchsorted(real[order], wanted, side) for side in ("left", "right"))
        drawn[:, column] = table[order[generator.integers(start, end)], column]
    return len(firsts(equal_rows(drawn)))
