import sys

import pytest

import courtyard as cy
from experiments import lesson
from experiments.bench.__main__ import report_kernels
from experiments.bench.kernels import MODELS, PLAIN


def test_the_lesson_matches_and_a_mismatch_fails(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["lesson"])
    for experiment, status in ((lesson.LESSON, 0), (cy.Experiment(world=cy.World(restitution=0.8)), 1)):
        monkeypatch.setattr(lesson, "LESSON", experiment)
        with pytest.raises(SystemExit) as stopped:
            lesson.main()
        assert stopped.value.code == status and ("MISMATCH" in capsys.readouterr().out) == status


@pytest.mark.slow
def test_the_benchmarks_kernels_agree_and_its_ratios_follow_from_its_times(capsys):
    assert report_kernels(20, 64, seconds=0)
    rows = {line[:32].strip(): line[32:].replace("×", "").split() for line in capsys.readouterr().out.splitlines()[2:]}
    assert [rows[name][-1] for name in (*PLAIN, *MODELS)] == ["yes"] * 4
    baseline = min(float(rows[name][1]) for name in PLAIN)
    for name in ("simulator", "evaluate, closed_form"):
        assert rows[name][2] == f"{baseline / float(rows[name][1]):.2f}"
    assert rows["evaluate, 11 posts"][2] == f"{float(rows['evaluate, 11 posts'][1]) / float(rows['simulator'][1]):.2f}"
