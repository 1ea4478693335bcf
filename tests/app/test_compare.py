"""`experiment=compare`, from its grid to its ranking."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from krasulina_experiments import run


def test_the_ranking_and_its_numbers_come_from_the_saved_trials(krasulina):
    grid = ["compare.sizes=[0.01,3]", "compare.t0s=[]", "compare.powers=[0.8]"]
    result = run("compare", ["compare.algorithms=[grouse,oja]", *grid, "steps=300", "trials=20", "workers=1"])
    details = result.summary["details"]
    oja = result.distances("oja")[:, -1]
    grouse = result.distances("grouse")[:, -1]
    assert details["ranking"] == [["oja"], ["grouse"]]
    assert details["pairs"][0]["ratio"] == pytest.approx(np.median(oja / grouse))

    measured = {
        measurement["quantity"]: measurement["estimate"]
        for measurement in result.summary["measurements"]
        if measurement["case"] == "oja"
    }
    assert measured["mean_distance"] == pytest.approx(oja.mean())
    assert measured["median_distance"] == pytest.approx(np.median(oja))
    assert list(details["tuning"]) == ["oja"]
    assert result.summary["cases"]["oja"]["schedule"]["parameters"]["power"] == 0.8

    axes = Figure().subplots()
    result.plot(ax=axes)
    assert len(axes.lines) == 2


def test_a_few_trials_give_no_ranking_and_a_rule_that_ignores_the_step_is_given_none(krasulina):
    Path("algorithm").mkdir()
    Path("algorithm/still.yaml").write_text("_target_: still.Still")
    Path("still.py").write_text(
        "import krasulina_core\nclass Still(krasulina_core.Rule):\n    def step(self, W, x, eta): return W"
    )
    keys = ["algorithm=still", "compare.algorithms=[oja]", "compare.sizes=[1]", "steps=30", "trials=4"]
    summary = run("compare", keys, config_dir=".").summary
    assert summary["notes"][0].startswith("No ranking")
    assert "eta" not in summary["cases"]["still"]["constants"]
    assert list(summary["details"]["tuning"]) == ["oja"]
