from pathlib import Path

import pytest
from support import gbench

from gbench.audit import run_audit


def test_both_counterexamples_break_the_printed_bound_and_no_proved_one_breaks():
    trials = list(run_audit())
    assert {trial.bound.name for trial in trials if trial.is_broken} == {"galanti", "golowich"}
    assert all(trial.bound.status == "refuted" for trial in trials if trial.is_broken)
    printed = [trial for trial in trials if trial.bound.name == "galanti"]
    assert [t.claimed for t in printed[:3]] == pytest.approx([0.0823, 0.188, 0.417], rel=2e-3)
    assert [t.attained for t in printed[:3]] == pytest.approx([0.778, 1.478, 2.840], rel=0.05)
    (theorem,) = [trial for trial in printed if "128×128" in trial.case]
    assert (theorem.claimed, theorem.attained) == pytest.approx((0.368, 0.5), rel=5e-3)


def test_a_users_false_bound_is_caught():
    Path("mine/bound").mkdir(parents=True)
    Path("mine/bound/rosy.py").write_text("def bound(facts):\n    return facts.m ** -0.5\n")
    Path("mine/bound/rosy.yaml").write_text(
        "applies_to: network\nstatus: proved\nfunction: rosy:bound"
    )
    lines = gbench("audit --config-dir mine", status=1).out.splitlines()
    assert any(line.split()[:3] == ["rosy", "proved", "BROKEN"] for line in lines)
    assert "no proof" in lines[-1]
