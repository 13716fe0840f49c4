from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support import irregular, shared_data, tanner

from gbench.decoding.code import build_code
from gbench.decoding.config import CodeConfig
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
        ("h.alist", HEAD + WEIGHTS + COLUMNS + ROWS),
        ("h.alist", HEAD + LARGEST + COLUMNS + ROWS),
        ("h.alist", HEAD + COLUMNS + ROWS),
        ("h.alist", HEAD + LARGEST + (WEIGHTS + COLUMNS + ROWS).replace("\n", " ")),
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
    assert np.array_equal(read(name, content).dense(), H)


@pytest.mark.parametrize("code", [tanner(), irregular()])
def test_every_format_gives_the_same_code(code):
    h = code.dense()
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
    assert read("s.txt", "1 -1\n", lift=3).dense()[0].tolist() == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("h.alist", ALIST[:-4], "cut short"),
        ("h.alist", ALIST.replace("3 4 6", "3 4 5"), "disagree about row 3"),
        ("h.alist", ALIST.replace("3 4 6", "3 4 7"), "out of range"),
        ("h.alist", "1000000000 5\n3 6\n", "32,768"),
        ("h.alist", "6 3\n", "ends"),
        ("h.qc", "100 50 1000\n1 2\n", "32,768"),
        ("h.qc", "2 2 4\n0 1\n", "promises 2 rows"),
        ("h.qc", "2 1 4\n0 9\n", "not below Z"),
        ("h.txt", "0 5 -1 2\n1 2 3 4\n", "code.lift"),
        ("h.csv", "a,b,c,d\n1,0,1,1\n", "line 1 has 'a'"),
        ("h.csv", "1,0,1,1\n1,,1,1\n", "line 2 has an empty cell"),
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
    with pytest.raises(InputError, match="32,768"):
        read_code(Path("h.npy"))


def test_several_arrays_need_a_choice():
    np.savez("two.npz", hx=H, hz=H[::-1])
    with pytest.raises(InputError, match=r"code\.variable"):
        read_code(Path("two.npz"))
    assert np.array_equal(read_code(Path("two.npz"), variable="hz").dense(), H[::-1])


def test_a_transposed_matrix_is_never_guessed(tmp_path):
    np.save(path := str(tmp_path / "t.npy"), tanner().dense().T)
    with pytest.raises(InputError, match=r"code\.transpose"):
        build_code(CodeConfig("file", path=path))
    assert build_code(CodeConfig("file", path=path, transpose=True)).digest == tanner().digest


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
    assert build_code(CodeConfig("bch", 63, 45)).digest == published.digest
