import contextlib
import gzip
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from support import code_of, dense, irregular, shared_data, tanner

from gbench.decoding.code import Code
from gbench.decoding.formats import read_code
from gbench.decoding.formats.alist import format_alist
from gbench.errors import InputError

H = np.array([[1, 0, 1, 0, 0, 0], [0, 1, 0, 1, 1, 0], [0, 0, 1, 1, 0, 1]])
HEAD, LARGEST, WEIGHTS = "6 3\n", "2 3\n", "1 1 2 2 1 1\n2 3 3\n"
COLUMNS, ROWS = "1\n2\n1 3\n2 3\n2\n3\n", "1 3\n2 4 5\n3 4 6\n"
ALIST = HEAD + LARGEST + WEIGHTS + COLUMNS + ROWS


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_code(Path(name), **options)


def table(separator, pattern="{}", end="\n"):
    return "".join(separator.join(map(pattern.format, row)) + end for row in H)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("h.alist", ALIST),
        ("h.txt", ALIST),
        ("H.ALIST", "\ufeff# by hand\r\n" + ALIST.replace("\n", "\t % note\r\n\r\n")),
        ("h.alist", "# \xe9t\xe9\n".encode("latin-1") + ALIST.encode()),
        ("h.alist", HEAD + LARGEST + WEIGHTS + "1 0\n2 0\n1 3\n2 3\n2 0\n3 0\n1 3 0\n2 4 5\n3 4 6"),
        ("h.alist", HEAD + LARGEST + WEIGHTS + COLUMNS),
        ("h.alist", HEAD + LARGEST + WEIGHTS + ROWS),
        ("h.alist", HEAD + LARGEST + COLUMNS + ROWS),
        ("h.alist", HEAD + LARGEST + (WEIGHTS + COLUMNS + ROWS).replace("\n", " ")),
        ("h.alist", HEAD + LARGEST + COLUMNS),
        ("h.alist", HEAD + LARGEST + ROWS),
        ("h.alist", HEAD + LARGEST + WEIGHTS + "1 1\n2 1\n1 3\n2 3\n2 1\n3 1\n1 3 1\n2 4 5\n3 4 6"),
        ("h.alist.gz", gzip.compress(ALIST.encode(), mtime=0)),
        ("h.txt", table(" ")),
        ("h.txt", table("")),
        ("h.txt", table(" ", "{:.18e}")),
        ("h.txt", str(H)),
        ("h.csv", "\ufeffsep=;\r\n" + table(";", end=";\r\n") + ";;;;;\r\n"),
        ("h.csv", table(",", '"{}"')),
        ("h.tsv", table("\t", end="\r")),
    ],
)
def test_text_as_it_is_really_saved(name, content):
    assert np.array_equal(dense(read(name, content)), H)


@pytest.mark.parametrize("code", [tanner(), irregular()])
def test_every_format_gives_the_same_code(code):
    h = dense(code)
    np.save("a.npy", h.astype(bool))
    np.savez("b.npz", H=h.astype(float), G=np.eye(2))
    scipy.sparse.save_npz("c.npz", scipy.sparse.csr_array(h))
    scipy.io.savemat("d.mat", {"pcm": h, "n": code.n})
    scipy.io.savemat("e.mat", {"H": scipy.sparse.csc_array(h.astype(bool))})
    np.savetxt("f.csv", h, delimiter=",")
    Path("g.alist").write_text(format_alist(code))
    digests = [read_code(path).digest for path in Path().glob("?.*")]
    assert digests == [code.digest] * 7


def test_base_matrices():
    shifts = "1 2 4 8 16\n5 10 20 9 18\n25 19 7 14 28\n"
    assert read("t.txt", shifts, lift=31).digest == tanner().digest
    assert read("t.qc", "5 3 31\n\n" + shifts).digest == tanner().digest
    punctured = read("p.qc", "5 3 31\n" + shifts + "\n1 0 1 1 1\n")
    assert punctured.punctured.tolist() == list(range(31, 62))
    assert punctured.rate == 64 / 124
    assert dense(read("s.txt", "1 -1\n", lift=3))[0].tolist() == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("h.alist", ALIST[:-4], "cut short"),
        ("h.alist", ALIST.replace("3 4 6", "3 4 5"), "disagree about row 3"),
        ("h.alist", ALIST.replace("3 4 6", "3 4 7"), "out of range"),
        ("h.alist", "1000000000 5\n3 6\n", "131,072"),
        ("h.alist", "6 3\n", "ends"),
        ("h.alist", HEAD + WEIGHTS + COLUMNS + ROWS, "largest column and row weights"),
        ("h.alist", HEAD + COLUMNS + ROWS, "largest column and row weights"),
        ("h.alist", "3 3\n2 2\n1 2\n2 3\n1 3\n", "two ways"),
        ("h.qc", "200 50 1000\n1 2\n", "131,072"),
        ("h.qc", "2 2 4\n0 1\n", "promises 2 rows"),
        ("h.qc", "2 1 4\n0 9\n", "not below Z"),
        ("h.txt", "0 5 -1 2\n1 2 3 4\n", "code.lift"),
        ("h.csv", "a,b,c,d\n1,0,1,1\n", "line 1 has 'a'"),
        ("h.csv", "1,0,1,1\n1,,1,1\n", "line 2 has an empty cell"),
        ("h.csv", ",1,0,1,1\n,0,1,1,0\n", "first column is empty"),
        ("h.tsv", "\t1\t0\t1\n\t0\t1\t1\n", "first column is empty"),
        ("h.tsv", "1\t\t1\t1\n1\t1\t\t1\n", "line 1 has an empty cell"),
        ("h.csv", "0,1,2,3\n1,0,1,1\n0,1,1,0\n", "code.header=true"),
        ("h.csv", "0,1,0,1,1\n1,0,1,1,0\n2,1,1,0,0\n", "code.index=true"),
        ("h.txt", "1 2 4 5\n1 3 4 6\n2 3 4 7\n", r"bits, add code.format=rows\.$"),
        ("h.txt", "2 4 5\n1 3 4 6\n2 3 4 7\n", r"bits, add code.format=rows\.$"),
        ("h.txt", "54 9318 14392 2561\n55 7263 4635 2530\n56 24731 23583\n", "DVB"),
        ("h.txt", "0 3 0 0 7 0\n5 0 0 2 0 0\n", "non-binary matrix"),
        ("h.alist", "4 2 16\n1 2\n1 1 1 1\n2 2\n1 7\n", "non-binary alist"),
        ("h.txt", "4 2 16\n1 2\n1 1 1 1\n2 2\n1 7\n", "h.txt: "),
        ("h.alist", "2 1\n1 2\n1 1\n2\n1 7\n1 3\n1 7 2 3\n", "non-binary alist"),
        (
            "h.txt",
            "".join(f"{r + 1} {c + 1}\n" for r, c in np.argwhere(np.tile(H, 2))),
            "h.txt: ",
        ),
        ("h.xlsx", b"PK\x03\x04\0", "workbook"),
        ("h.alist.gz", gzip.compress(ALIST.encode(), mtime=0)[:-9], "cut short"),
        ("h.mtx", "%%MatrixMarket matrix coordinate integer general\n1 2 1\n1 1 3\n", "has 3"),
        ("h.csv", "1,0,1,1\n1,0,1\n", "line 2 has 3 entries"),
        ("h.csv", "1,0;0,0;1,0\n0,0;1,0;1,0\n", "decimal commas"),
        ("h.txt", table(" ").encode("utf-16"), "UTF-8"),
        ("h.txt", "[1 1 0 1; 0 1 1 0]", "one row a line"),
        ("h.csv", "#DIV/0!,1,0,1\n1,0,1,1\n", "line 1 has '#DIV/0!'"),
        ("h.txt", "", "no numbers"),
        ("h.txt", "0 0 0 0\n", "no ones"),
        ("h.npy", b"not an array", "cannot be read"),
        ("h.npz", b"PK\x03\x04 cut", "cannot be read"),
        ("h.mat", b"MATLAB", "cannot be read"),
    ],
)
def test_bad_files_name_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_lifting_a_plain_matrix_is_refused():
    with pytest.raises(InputError, match="only 0 and 1"):
        read("h.txt", table(" "), lift=24)


def test_a_huge_header_is_refused_before_any_data_is_read():
    with Path("h.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**6, 10**9)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="131,072"):
        read_code(Path("h.npy"))


def test_several_arrays_need_a_choice():
    np.savez("two.npz", hx=H, hz=H[::-1])
    with pytest.raises(InputError, match=r"code\.variable"):
        read_code(Path("two.npz"))
    assert np.array_equal(dense(read_code(Path("two.npz"), variable="hz")), H[::-1])


def test_a_transposed_matrix_is_never_guessed(tmp_path):
    np.save(path := str(tmp_path / "t.npy"), dense(tanner()).T)
    with pytest.raises(InputError, match=r"code\.transpose"):
        code_of("file", path=path)
    assert code_of("file", path=path, transpose=True).digest == tanner().digest


@pytest.mark.parametrize(
    ("name", "n", "rows", "k", "edges"),
    [
        ("BCH_N63_K45.txt", 63, 18, 45, 432),
        ("CCSDS_N128_K64.alist", 128, 64, 64, 512),
        ("MACKAY_N96_K48.alist", 96, 48, 48, 288),
        ("WIMAX_288_576.alist", 576, 288, 288, 1824),
        ("10GBPS-ETHERNET_1723_2048.alist", 2048, 384, 1723, 12288),
        ("DEBUG_6_3.alist", 6, 3, 3, 8),
        ("AR4JA_4096_8192.qc", 10240, 6144, 4096, 30720),
        ("wman_N0576_R34_z24.txt", 576, 144, 432, 2112),
        ("hx_400_16_6.npz", 400, 192, 208, 1344),
    ],
)
def test_researchers_files(name, n, rows, k, edges):
    code = read_code(shared_data("codes") / name, lift=24 if "z24" in name else None)
    assert (code.n, code.n_checks, code.k, code.edges) == (n, rows, k, edges)
    assert code.rate == (0.5 if "AR4JA" in name else k / n)


def test_our_bch_matrix_is_the_published_one():
    published = read_code(shared_data("codes") / "BCH_N63_K45.txt")
    assert code_of("bch", 63, 45).digest == published.digest


def test_a_folder_is_called_a_folder():
    with pytest.raises(InputError, match="is a folder"):
        read_code(Path.cwd())


@pytest.mark.parametrize("last", ["2 3 4 7", "2 3 7 0"])
def test_lists_of_bits_are_never_lifted_by_mistake(last):
    with pytest.raises(InputError, match=r"code\.format=rows"):
        read("h.txt", f"1 2 4 5\n1 3 4 6\n{last}\n", lift=8)


@pytest.mark.parametrize("first", ["1 3 0", "1 3 -1"])
def test_padded_lists_of_bits_are_refused(first):
    with pytest.raises(InputError, match="padding"):
        read("h.txt", f"{first}\n2 4 5\n3 4 6\n", form="rows", index=False)


def test_the_numbers_of_lists_of_bits_are_never_read_as_bits():
    text = "0 3 4\n1 2 4 5\n2 1 3 6\n"
    with pytest.raises(InputError, match=r"code\.index"):
        read("h.txt", text, form="rows")
    code = read("h.txt", text, form="rows", index=True)
    assert (code.variable + 1).tolist() == [3, 4, 2, 4, 5, 1, 3, 6]


def lines_of(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def table_layouts(matrix):
    """Each as its text, with the settings under which it must be read."""
    frame, plain = pd.DataFrame(matrix), {"header": False, "index": False}
    for separator in ",;\t ":
        for header, index in itertools.product((False, True), repeat=2):
            text = frame.to_csv(sep=separator, header=header, index=index)
            yield text, {"header": header, "index": index}
    yield frame.rename(columns="V{}".format).to_csv(quoting=1), {"header": True}
    yield lines_of([range(1, matrix.shape[1] + 1), *matrix]), {"header": True, "index": False}
    yield (
        lines_of([[i + 1, *row] for i, row in enumerate(matrix)]),
        {"header": False, "index": True},
    )
    yield lines_of([[*row, ""] for row in matrix], ","), plain
    for position in (0, 2):
        for separator in ",\t":
            yield (
                lines_of([[*row[:position], "", *row[position:]] for row in matrix], separator),
                None,
            )


def layouts(h):
    by_row, by_column = ([np.flatnonzero(line) + 1 for line in each] for each in (h, h.T))
    head, weights = [h.shape[::-1], (h.sum(0).max(), h.sum(1).max())], [h.sum(0), h.sum(1)]

    def padded(lists, value):
        return [[*each, *[value] * (max(map(len, lists)) - len(each))] for each in lists]

    for padding in (0, 1, -1):
        lists = padded(by_column, padding) + padded(by_row, padding)
        yield "h.alist", lines_of(head + weights + lists), {}
    for body in (by_column + by_row, by_column, by_row):
        yield "h.alist", lines_of(head + weights + body), {}
        yield "h.txt", lines_of(head + body), {}
    yield "h.alist", lines_of(head + weights + [each - 1 for each in by_column + by_row]), {}
    from_0 = [each - 1 for each in by_row]
    for lists in (by_row, from_0):
        yield "h.txt", lines_of(lists), {"form": "rows", "header": False, "index": False}
    for lists in (padded(by_row, 0), padded(from_0, -1)):
        yield "h.txt", lines_of(lists), None
    for matrix in (h, scipy.sparse.coo_array(h)):
        scipy.io.mmwrite("market.mtx", matrix)
        yield "h.txt", Path("market.mtx").read_text(), {}
    yield "h.txt", lines_of(h, ""), {}
    yield from (("h.csv", text, settings) for text, settings in table_layouts(h))


def check_same_or_refused(expected, name, text, settings, **always):
    for suffix, content in (("", text), (".gz", gzip.compress(text.encode()))):
        if settings is not None:
            assert read(name + suffix, content, **always, **settings).digest == expected, text
        with contextlib.suppress(InputError):
            assert read(name + suffix, content, **always).digest == expected, text


@pytest.mark.parametrize("seed", range(25))
def test_a_random_matrix_in_every_layout_comes_back_the_same_or_is_refused(seed):
    rng = np.random.default_rng(seed)
    checks = rng.integers(3, 9)
    h = (rng.random((checks, checks + rng.integers(1, 12))) < rng.uniform(0.2, 0.6)).astype(int)
    h[rng.integers(checks, size=h.shape[1]), np.arange(h.shape[1])] = 1
    h[np.arange(checks), rng.integers(h.shape[1], size=checks)] = 1
    for layout in layouts(h):
        check_same_or_refused(Code.from_matrix(h).digest, *layout)


@pytest.mark.parametrize("seed", range(25))
def test_so_does_a_random_base_matrix(seed):
    rng = np.random.default_rng(seed)
    shifts, lift = rng.integers(-1, 9, (rng.integers(2, 6), rng.integers(6, 9))), 11
    shifts[0, 1], shifts[1, 2] = -1, 8
    blocks = [[np.roll(np.eye(lift), s, axis=1) * (s >= 0) for s in row] for row in shifts]
    expected = Code.from_matrix(np.block(blocks)).digest
    for zero_block in ("-1", "-", "NaN"):
        for text, settings in table_layouts(np.where(shifts < 0, zero_block, shifts.astype(str))):
            check_same_or_refused(expected, "base.csv", text, settings, lift=lift)
    np.save("base.npy", np.where(shifts < 0, np.nan, shifts))
    assert read_code(Path("base.npy"), lift).digest == expected


@pytest.mark.parametrize(
    ("name", "settings", "answer"),
    [
        ("base_pandas_header.csv", {"lift": 7}, r"header row.*code\.header"),
        ("base_pandas_header.csv", {"lift": 7, "header": True}, (42, 21, 77)),
        ("empty_first_column.csv", {}, "first column is empty"),
        ("base_dashes.txt", {"lift": 7}, (42, 21, 77)),
        ("columns_only.alist", {}, (7, 4, 12)),
        ("padded_with_ones.alist", {}, (7, 4, 12)),
        ("hamming.mtx", {}, (7, 4, 12)),
        ("hamming.alist.gz", {}, (7, 4, 12)),
        ("row_lists.txt", {}, r"^(?!.*code\.lift).*code\.format=rows"),
        ("row_lists.txt", {"format": "rows"}, (7, 4, 12)),
    ],
)
def test_files_that_were_once_misread_or_refused(name, settings, answer):
    path = str(shared_data("cases") / name)
    if isinstance(answer, str):
        with pytest.raises(InputError, match=answer):
            code_of("file", path=path, **settings)
    else:
        code = code_of("file", path=path, **settings)
        assert (code.n, code.k, code.edges) == answer
