"""A sweep ends with a table and a figure, in which no run is missing."""

import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from krasulina_experiments import load, sweep
from krasulina_experiments.sweep import save_figure

SMALL = "-m schedule=theorem1_sharp data.law=sphere steps=30 trials=32 hydra.sweep.dir=sweep"


def points(axes, marker):
    """The (x, y) of every point that is drawn with a marker, sorted."""
    return sorted(tuple(xy) for line in axes.lines if line.get_marker() == marker for xy in line.get_xydata())


def test_the_table_and_figure_have_each_runs_measurements(krasulina, tmp_path, monkeypatch):
    monkeypatch.setattr(sweep, "save_figure", save_figure)
    assert "sweep/sweep.png" in krasulina(f"{SMALL} data.condition=4,2 seed=0,1", status=0).out
    assert (tmp_path / "sweep/sweep.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "sweep/sweep.pdf").read_bytes().startswith(b"%PDF")

    swept = load("sweep")
    pd.testing.assert_frame_equal(swept.table, pd.read_csv("sweep/sweep.csv"))
    assert swept.table[["data.condition", "seed"]].to_numpy().tolist() == [[4, 0], [4, 1], [2, 0], [2, 1]]
    for result, (_, row) in zip(swept.runs, swept.table.iterrows(), strict=True):
        (rate,) = [fit for fit in result.summary["measurements"] if fit["name"] == "rate"]
        assert list(row[["rate", "rate_low", "rate_high"]]) == [rate["estimate"], rate["low"], rate["high"]]
        assert row["rate_predicted"] == result.summary["cases"]["main"]["predicted_rate"]
        assert result.claims
        assert all(row[f"verdict.{claim['id']}"] == claim["verdict"] for claim in result.claims)

    axes = Figure().subplots()
    assert swept.plot(ax=axes) is axes.figure
    assert points(axes, "o") == sorted(zip(swept.table["data.condition"], swept.table["rate"], strict=True))
    # The seeds are repeats, which one line joins.
    (line,) = [line for line in axes.lines if line.get_linestyle() == "-"]
    np.testing.assert_allclose(line.get_ydata(), swept.table.groupby("data.condition")["rate"].mean())

    (tmp_path / "sweep/sweep.csv").unlink()
    pd.testing.assert_frame_equal(load("sweep").table, swept.table)


def test_refused_and_violated_runs_are_marked_and_named(krasulina, tmp_path):
    ended = krasulina(f"{SMALL} data.k=11,2 bound_scale=1,1e-3", status=3)
    assert ended.out.count("is violated") == 1
    assert "theorem1_sharp is violated in run 3 (data.k=2, bound_scale=0.001)" in ended.out
    assert "Refused: runs 0 (data.k=11, bound_scale=1), 1 (data.k=11" in ended.out

    swept = load("sweep")
    assert list(swept.table["status"]) == ["refused", "refused", "finished", "violated"]
    assert "above the dimension" in swept.table["note"][0]
    assert [result.path.name for result in swept.runs] == ["2", "3"]
    figure = swept.plot()
    assert [x for x, _ in points(figure.axes[0], "x")] == [11, 11]
    names = {text.get_text() for text in figure.legends[0].get_texts()}
    assert names >= {"bound_scale=1", "bound_scale=0.001", "a claim is violated", "refused or unfinished"}

    krasulina("--report sweep", status=0)
    (page,) = [path.read_text() for path in tmp_path.glob("results/report/*/report.html")]
    from_the_sweeps_on = page.partition('id="sweeps"')[2]
    after_the_figure = from_the_sweeps_on.partition("data:image/png")[2]
    assert "above the dimension" in after_the_figure

    # Without the table, as in version 0.1, a gap in the numbers is all that tells of a refusal.
    (tmp_path / "sweep/sweep.csv").unlink()
    (tmp_path / "sweep/2/trajectories.csv").write_text("")
    assert list(load("sweep").table["status"]) == ["refused", "refused", "damaged", "violated"]
    assert any(axes.has_data() for axes in load("sweep").plot().axes)


def test_each_case_has_its_columns_and_a_list_is_a_name(krasulina):
    line = "-m experiment=dimension dimension.values=[5,9] data=spectrum data.eigenvalues=[1,0],[2,0]"
    krasulina(f"{line} steps=20 trials=4 hydra.sweep.dir=sweep", status=0)
    swept = load("sweep")
    assert {"last_mean[d_5]", "last_mean[d_9]"} <= set(swept.table)
    axes = Figure().subplots()
    swept.plot(axes, "last_mean")
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["[1,0]", "[2,0]"]
    assert len(points(axes, "o")) == 4
    with pytest.raises(ValueError, match="one of rate"):
        swept.plot(axes, "speed")


def test_a_sweep_that_measures_nothing_draws_its_verdicts(krasulina):
    line = "-m experiment=audit audit.claims=[lemma8] audit.instances=20,0 hydra.sweep.dir=sweep"
    krasulina(line, status=2)
    (axes,) = load("sweep").plot().axes
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["lemma8"]
    assert points(axes, "o") == [(0, 0)]
    assert points(axes, "x") == [(1, 0)]


def test_a_users_table_is_left_alone_and_a_dry_run_writes_none(krasulina, tmp_path):
    krasulina(f"{SMALL} seed=0,1 dry_run=true", status=0)
    assert not list(tmp_path.iterdir())
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/sweep.csv").write_text("mine\n")
    assert "left as it is" in krasulina(f"{SMALL} seed=0,1", status=0).out
    assert (tmp_path / "sweep/sweep.csv").read_text() == "mine\n"
    assert list(load("sweep").table["seed"]) == [0, 1]

    shutil.move("sweep/0", "sweep/first")
    shutil.move("sweep/1", "sweep/second")
    with pytest.raises(ValueError, match="not the folder of a run"):
        load("sweep")
