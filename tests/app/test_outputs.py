"""The files of a run, the Python interface to them, and the manual's account of both."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from krasulina_experiments import load, run
from krasulina_experiments.config.known_keys import BUNDLED, GROUPS, key_owners, options

DOCS = Path(__file__).parents[2] / "docs"
# A step at which some trials leave the basin and some stay.
ESCAPING = [
    "data.law=sphere",
    "data.condition=4",
    "schedule=constant",
    "schedule.eta=2.0",
    "steps=300",
    "trials=100",
]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run("theorem1", [*ESCAPING, f"hydra.run.dir={tmp_path_factory.mktemp('run')}"])


def test_a_run_leaves_its_files_and_nothing_else(result):
    files = {str(path.relative_to(result.path)) for path in result.path.rglob("*") if path.is_file()}
    assert files == {
        "run.json",
        "summary.json",
        "trajectories.csv",
        "cases/main/trials.npz",
        "cases/main/problem.npz",
        "theorem1.png",
        "theorem1.pdf",
    }
    assert (result.path / "theorem1.png").read_bytes().startswith(b"\x89PNG")
    assert (result.path / "theorem1.pdf").read_bytes().startswith(b"%PDF")


def test_the_summary_is_strict_json_with_the_promised_fields(result):
    summary = json.loads((result.path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["format"], summary["experiment"]) == (1, "theorem1")
    assert summary["config"]["schedule"] == {"kind": "constant", "eta": 2.0}
    assert {"versions", "commit", "hardware"} <= set(summary)
    case = summary["cases"]["main"]
    assert case["constants"] == pytest.approx({"b": 2, "eta": 2})
    assert case["escape"]["low"] < case["escape"]["estimate"] < case["escape"]["high"]

    claim = next(claim for claim in summary["claims"] if claim["id"] == "theorem1")
    assert (claim["case"], claim["verdict"], claim["evidence"]) == ("main", "not_applicable", "exact")
    (unmet,) = [hypothesis for hypothesis in claim["hypotheses"] if not hypothesis["met"]]
    assert 2 in (unmet["left"], unmet["right"])


def test_the_columns_follow_from_the_trials(result):
    with np.load(result.path / "cases/main/trials.npz") as trials:
        t = trials["t"]
        distance = trials["distance"]
        exit_step = trials["exit_step"]
    inside = (exit_step[:, None] == -1) | (t < exit_step[:, None])
    table = result.trajectories
    assert 0 < inside[:, -1].sum() < len(distance) == 100

    assert (t[0], t[-1]) == (0, 300)
    assert table["t"].tolist() == t.tolist()
    assert table["trials_in_basin"].tolist() == inside.sum(axis=0).tolist()
    np.testing.assert_allclose(table["mean"], distance.mean(axis=0), rtol=1e-12)
    np.testing.assert_allclose(table["mean_in_basin"], distance.mean(axis=0, where=inside), rtol=1e-12)
    assert ((table["low"] <= table["mean_in_basin"]) & (table["mean_in_basin"] <= table["high"])).all()
    # Exactly, so floats survive the file to their last digit.
    assert np.array_equal(table[["q05", "median", "q95"]].T, np.quantile(distance, [0.05, 0.5, 0.95], axis=0))
    assert {"case", "prediction", "bound_theorem1", "bound_theorem1_sharp"} <= set(table)


@pytest.mark.filterwarnings("error")
def test_load_gives_the_run_back_without_a_warning(result):
    loaded = load(str(result.path))
    assert loaded.claims == result.claims
    pd.testing.assert_frame_equal(loaded.trajectories, result.trajectories)
    assert loaded.trajectories["carried_by_few"].dtype == bool
    assert "not_applicable" in repr(loaded)


def test_a_result_draws_its_figure(result):
    figure = result.plot()
    assert isinstance(figure, Figure)
    assert any(axes.lines for axes in figure.axes)


def test_a_fourth_bound_does_not_look_like_the_first(result):
    many = load(result.path)
    template = next(claim for claim in many.claims if claim["id"] == "theorem1")
    for n in range(6):
        many.summary["claims"].append({**template, "id": f"mine{n}", "origin": "user", "verdict": "holds"})
        many.trajectories[f"bound_mine{n}"] = 1.0
    lines = [line for line in many.plot().axes[0].lines if line.get_label().endswith(": holds")]
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == len(lines) == 6


def test_run_works_repeatedly_and_raises_nothing_on_a_violation(krasulina):
    keys = ["schedule=theorem1_sharp", "steps=8", "trials=512"]
    violated = run("theorem1", [*keys, "bound_scale=1e-9"])
    plain = run("theorem1", keys)
    assert violated.path != plain.path
    assert "violated" in {claim["verdict"] for claim in violated.claims}
    assert "violated" not in {claim["verdict"] for claim in plain.claims}
    assert run("theorem1", ["dry_run=true"]) is None


@pytest.mark.parametrize("name", ["summary.json", "trajectories.csv"])
@pytest.mark.parametrize("kept", [0, 2000, -3])
def test_load_refuses_a_file_that_was_cut_short(name, kept, result, tmp_path):
    for file in "summary.json", "trajectories.csv":
        whole = (result.path / file).read_bytes()
        (tmp_path / file).write_bytes(whole[:kept] if file == name else whole)
    with pytest.raises(ValueError, match=f"{name} is (missing or )?damaged"):
        load(tmp_path)


def undocumented(names, *pages: str) -> list[str]:
    """The names that stand in no `code span` of the pages, either alone or as the key of KEY=VALUE."""
    text = "".join((DOCS / page).read_text() for page in pages)
    spans = set(re.findall(r"`([^`\n]+)`", text))
    keys = {span.partition("=")[0] for span in spans}
    return sorted(set(names) - spans - keys)


def test_every_key_and_option_is_documented():
    keys = [key for key in key_owners() if not key.endswith(".kind")]
    choices = [f"{group}={name}" for group in GROUPS for name in options(BUNDLED, group)]
    assert {"tau", "data.path", "escape.method"} <= set(keys)
    assert undocumented([*keys, *choices], "configuration.md", "data.md") == []


def field_names(summary) -> set[str]:
    """The names of the fields of a summary, at each level for which the manual has a table."""
    records = [summary, summary["details"], *summary["measurements"]]
    for case in summary["cases"].values():
        records += [case, case["escape"], case["constants"]]
    for claim in summary["claims"]:
        records += [claim, claim["numbers"], *claim["hypotheses"]]
    return {name for record in records for name in record}


def column_names(trajectories) -> set[str]:
    """The names of the columns, with a claim's id replaced as the manual replaces it."""
    return {re.sub("^(bound|measured|low|high)_.*", r"\1_<claim id>", column) for column in trajectories}


def test_every_field_and_column_is_documented(krasulina):
    keys_by_experiment = {
        "theorem1": ["schedule=theorem1_sharp", "trials=512"],
        "theorem2": ["schedule=theorem2_sharp", "trials=16"],
        "initialization": ["trials=100"],
        "dimension": ["dimension.values=[4,5]", "steps=100", "trials=4"],
        "escape": ["escape.values=[3]", "escape.method=splitting", "escape.particles=20", "steps=5"],
        "noise": ["noise.d=[30]", "steps=100", "trials=2"],
        "compare": ["steps=10", "trials=2", "compare.algorithms=[krasulina]", "compare.sizes=[1]"],
    }
    names = set()
    for experiment, keys in keys_by_experiment.items():
        result = run(experiment, keys)
        names |= field_names(result.summary) | column_names(result.trajectories)
    assert {"caveats", "origin", "about_runs", "least_ratio", "bound_<claim id>"} <= names
    assert undocumented(names, "outputs.md") == []
