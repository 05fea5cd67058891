import shutil

import pandas as pd
import pytest

import courtyard as cy
from experiments.results import combine_runs, load_runs


def test_version_1_run_loads_beside_a_new_one(run_main, root, tmp_path):
    old = root / "tests/data/run_v1"
    assert load_runs(old).success.iloc[-1] == load_runs(old, table="outcomes").success.mean()
    run_main("hydra.run.dir=new")
    table = load_runs(old, "new")
    assert table.run.nunique() == 2 and (table.horizon == 0).all() and (table.train_seed == 0).all()
    assert "All 2 finished runs" in combine_runs([old, tmp_path / "new"], tmp_path)


@pytest.mark.parametrize("version", ["old", "new"])
def test_truncated_table_is_named(run_main, root, tmp_path, version):
    if version == "old":
        shutil.copytree(root / "tests/data/run_v1", tmp_path / "run")
        names = ["results.csv", "calibration.csv", "outcomes.parquet"]
    else:
        run_main("estimator=[true_state,kalman]", "hydra.run.dir=run")
        names = ["results.csv", "calibration.csv", "comparisons.csv", "baselines.csv", "outcomes.parquet"]
    for path in (tmp_path / "run" / name for name in names):
        content = path.read_bytes()
        for truncated in (content[:-5], content[: content.rfind(b"\n", 0, -1) + 1], b""):
            path.write_bytes(truncated)
            with pytest.raises(cy.InputError, match=path.name):
                load_runs("run", table=path.stem)
        path.write_bytes(content)


def test_runs_that_share_launches_get_a_paired_difference(run_main, tmp_path):
    common = "launches=60", "k=[64]"
    run_main(*common, "hydra.run.dir=runs/exact")
    run_main(*common, "assumed.friction=0.6", "hydra.run.dir=runs/wrong")
    run_main(*common, "seed=1", "hydra.run.dir=runs/other_launches")
    assert "Paired difference" in combine_runs([tmp_path / "runs"], tmp_path)
    (row,) = pd.read_csv(tmp_path / "combined_comparisons.csv").itertuples()
    expected = cy.compare(*(load_runs(f"runs/{name}", table="outcomes").success for name in ("wrong", "exact")))
    assert (row.difference, row.low, row.high, row.p_value) == pytest.approx(tuple(expected)) and row.high < 0
    assert row.run_a.endswith("wrong") and row.run_b.endswith("exact")
