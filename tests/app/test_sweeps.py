"""A sweep ends with a table and a figure, in which no run is missing."""

import csv
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from krasulina_experiments import Sweep, load, sweep
from krasulina_experiments.config.overrides import expand_sweep
from krasulina_experiments.store.sweep_table import read_table, tabulate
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


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("tau=0.1,0.2,0.3 tau=0.6,0.7", ["tau=0.6", "tau=0.7"]),
        ("tau=0.1,0.2 +tau=0.6", ["tau=0.6"]),
        ("tau=0.1,0.2 seed=4,5 tau=0.6", ["tau=0.6 seed=4", "tau=0.6 seed=5"]),
        ("a=1,2 b=3,4 a=5,6", ["a=5 b=3", "a=5 b=4", "a=6 b=3", "a=6 b=4"]),
        ("seed=range(20000) seed=3", ["seed=3"]),
    ],
)
def test_a_swept_key_that_is_given_again_takes_its_last_values(typed, expected):
    assert [" ".join(run) for run in expand_sweep(typed.split())] == expected


def cells_of(path):
    with path.open(newline="") as file:
        return [cell for row in csv.reader(file) for cell in row]


def test_no_text_is_a_formula_in_a_spreadsheet_and_all_is_loaded_as_it_was(tmp_path):
    texts = ["=2*3", "@MAX(B2)", "+a", "-a", "\t=A1", "'=A1", "'tis", "a=b"]
    values = [{"name": text, "shift": -1.5} for text in texts]
    (tmp_path / "sweep.csv").write_bytes(tabulate(tmp_path, values, refusals={0: "=A2 is refused"}))
    assert {cell for cell in cells_of(tmp_path / "sweep.csv") if cell.strip().startswith(tuple("=+-@"))} == {
        "-1.5"
    }
    table = read_table(tmp_path)
    assert list(table["name"]) == texts
    assert set(table["shift"]) == {-1.5}
    assert table["note"][0] == "=A2 is refused"


def test_a_table_of_an_earlier_version_keeps_its_text(tmp_path):
    (tmp_path / "sweep.csv").write_text("run,name,status,note\n0,=2*3,refused,'x' is odd\n1,'tis,finished,\n")
    table = read_table(tmp_path)
    assert list(table["name"]) == ["=2*3", "'tis"]
    assert table["note"][0] == "'x' is odd"


def test_the_name_of_a_case_is_no_formula_either(krasulina, gated, tmp_path):
    (tmp_path / "mine/algorithm/-A1.yaml").write_text("_target_: gated.Gated\ngate: absent\n")
    line = "--config-dir mine experiment=compare algorithm=-A1 compare.algorithms=[oja] compare.sizes=[1]"
    krasulina(f"{line} steps=4 trials=4 workers=1 hydra.run.dir=run", status=0)
    assert "-A1" not in cells_of(tmp_path / "run/trajectories.csv")
    assert set(load("run").trajectories["case"]) == {"oja", "-A1"}


def test_the_other_runs_are_given_when_one_is_deleted_or_damaged(krasulina, tmp_path):
    krasulina(f"{SMALL} seed=3,4,5", status=0)
    shutil.rmtree("sweep/0")
    with warnings.catch_warnings(action="error"):
        assert [result.summary["config"]["seed"] for result in load("sweep").runs] == [4, 5]
    assert len(points(load("sweep").plot().axes[0], "o")) == 3
    krasulina("--report sweep", status=0)

    (tmp_path / "sweep/2/trajectories.csv").write_text("")
    with pytest.warns(UserWarning, match="Run 2 is left out"):
        assert [result.path.name for result in load("sweep").runs] == ["1"]


def test_a_claims_slack_and_least_constant_are_drawn(tmp_path):
    table = pd.DataFrame(
        {
            "run": [0, 1, 2],
            "data.k": [1, 2, 4],
            "status": ["finished", "violated", "violated"],
            "note": [None, "other", "mine"],
            "verdict.mine": ["holds", "holds", "violated"],
            "slack.mine": [3.0, 2.0, 0.5],
            "least_constant.mine": [0.3, 0.5, 2.0],
            "least_constant_low.mine": [0.2, 0.4, 1.5],
            "verdict.other": ["holds", "violated", "holds"],
            "slack.other": [9.0, 0.1, 8.0],
            "verdict.idle": "not_applicable",
            "slack.idle": np.nan,
        }
    )
    swept = Sweep(tmp_path, table)

    axes = Figure().subplots()
    swept.plot(axes, "slack.mine")
    # The last point is there twice, since a ring marks the violation of this claim, and of no other.
    assert points(axes, "o") == [(1, 3), (2, 2), (4, 0.5), (4, 0.5)]

    (axes,) = swept.plot(measurement="least_constant.mine").axes
    (bars,) = axes.collections
    assert [list(bar[:, 1]) for bar in bars.get_segments()] == [[0.2, 0.3], [0.4, 0.5], [1.5, 2.0]]

    (legend,) = swept.plot(measurement="slack").legends
    assert [text.get_text() for text in legend.get_texts()] == ["mine", "other", "a claim is violated"]
    with pytest.raises(ValueError, match=r"slack\.other, not 'slack\.idle'"):
        swept.plot(measurement="slack.idle")
