"""What the terminal says at the end of a run, and `gbench list`."""

import re
from pathlib import Path

import pytest
from support import EXAMPLES, SMALL, SMALL_CNN, gbench, rows_of, write

from gbench.cli.commands.list import _HEADINGS


def ending(line):
    """The lines of the tables, and the sentences."""
    out = "\n" + gbench(f"{line} name=x").out
    *tables, text = out.partition("\nResults:")[0].split("\n\n")[1:]
    return "\n".join(tables).splitlines(), re.split(r"(?<=\.)\s", text.strip())


@pytest.mark.parametrize(
    "line",
    [
        f"{SMALL} m=50,60 seeds=2",
        f"{SMALL} decoder=nnms,bp post=none,osd code.errors=information",
        f"{SMALL} recipe=practical certify=holdout seeds=2",
        f"{SMALL_CNN} certify=holdout",
        "bound m=1e4,1e12 report=false",
    ],
)
def test_a_run_ends_in_100_columns_and_four_sentences(line):
    table, sentences = ending(line)
    assert len(table) > 2 and max(map(len, table)) <= 100 and 2 <= len(sentences) <= 4


def test_the_sentences_say_what_the_rows_show():
    _, (found, paper, proved, advice) = ending(f"{SMALL} code=tanner m=10,20000 train.steps=200")
    errors = sorted(float(row["test_error"]) for row in rows_of("x"))
    assert (
        f"BER at Eb/N0 = 2 dB is {errors[0]:.3g} to {errors[1]:.3g}" in found and "above 1" in paper
    )
    assert [0.5 < float(row["error_bound"]) < 1 for row in rows_of("x")] == [False, True]
    assert "no better than guessing" in proved and "on purpose, with as few as 10 frames" in advice
    _, (_, paper, proved, _) = ending(SMALL_CNN)
    assert "false as printed" in paper and "nothing is guaranteed" in proved


def test_with_certificates_the_tables_have_no_column_that_the_sentences_leave_unexplained():
    table, sentences = ending(f"{SMALL_CNN} cnn=mlp cnn.width=16,256 certify=holdout")
    means, *certificates = (line for line in table if "error" in line)
    assert "bound" not in means and "for the trained model" in certificates[0]
    assert "held-out error" in " ".join(certificates)
    assert any(sentence.startswith("Quote") for sentence in sentences)


def test_the_ending_and_the_report_count_the_same_limits_and_name_the_tests_own():
    out = gbench(f"{SMALL} decoder.T=1 m=10,1000,20000 test.frames=2000 report=true name=x").out
    limits = [float(row["error_bound"]) for row in rows_of("x")]
    assert limits[2] < limits[1] < 0.5 < limits[0]
    assert "beats guessing in 2 of 3" in out and "test_error_hi" in out
    assert "beats guessing in 2 of 3" in Path("runs/x/report.html").read_text()


def test_a_certificate_at_another_ebn0_is_never_set_beside_the_test_error_without_both_named():
    gbench(f"{SMALL} name=x")
    out = gbench("rescore x certify=fresh channel.ebn0_db=6").out
    for text in (out, Path("runs/x/report.html").read_text()):
        assert "test BER at Eb/N0 = 2 dB" in text and "trained decoder at Eb/N0 = 6 dB" in text
    assert "BER at Eb/N0 = 6 dB is at most" in gbench("verify x").out


def test_the_list_leaves_out_a_file_that_hydra_would_not_read():
    write("mine/decoder/unread.yml", "_target_: parts.Unread")
    write("mine/decoder/usable.yaml", "_target_: parts.Usable")
    out = gbench("list --config-dir mine").out
    assert "usable" in out and "unread" not in out


def test_the_list_fits_a_screen_and_each_group_has_the_rest():
    lines = gbench(f"list --config-dir {EXAMPLES}").out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100 and "ecct" in "".join(lines)
    described = gbench(f"list {' '.join(_HEADINGS)} --config-dir {EXAMPLES}").out
    assert max(map(len, described.splitlines())) <= 100
    assert all(name in described for name in ("certify=laplace", "galanti", "input_gradient"))
    assert gbench("list certify").out == gbench("list certificate").out
    assert "decoder" in gbench("list decoders", status=2).err


def test_a_gap_is_called_noise_only_where_it_is_within_two_standard_errors():
    for line, is_noise in (("decoder=minsum", True), ("code=tanner m=10 train.steps=200", False)):
        _, (found, *_) = ending(f"{SMALL} {line}")
        (row,) = rows_of("x")
        assert (abs(float(row["gap"])) < 2 * float(row["gap_se"])) == is_noise
        assert ("within its noise" in found) == is_noise


def test_the_gaps_of_several_seeds_are_not_called_noise_one_by_one():
    _, (found, *_) = ending(f"{SMALL} m=50,60 seeds=2")
    assert all(abs(float(row["gap"])) < 2 * float(row["gap_se"]) for row in rows_of("x"))
    assert "noise" not in found
