"""This project's tight bounds in a run: when they give way, and the experiments that show them."""

import math
from pathlib import Path

import pytest

from krasulina_core.errors import InputError
from krasulina_experiments import run

SHORT = ["data.d=6", "steps=20", "trials=16", "workers=1"]
RELEASED = {"theorem1", "proposition1", "theorem1_sharp", "proposition1_sharp"}
ADDED = {"theorem1_any_start", "theorem1_gaussian_start"}
NAMESAKES = """
from krasulina_core import MeanBound, StepInequality

bound = MeanBound(id="theorem1_any_start", title="mine", bound=lambda s, t: 1.5)
step = StepInequality(id="odds_recursion", title="mine", sides=lambda step: (step.gain, step.eta * step.b))
"""


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch, unrendered_figures):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("judge_any_algorithm=true", RELEASED | ADDED),
        ("bound_scale=0.5", RELEASED),
        ("algorithm=oja judge_any_algorithm=true", RELEASED),
    ],
)
def test_they_are_judged_only_as_stated(keys, expected):
    result = run("theorem1", [*SHORT, *keys.split()])
    assert {claim["id"] for claim in result.claims} == expected
    # The bound from a Gaussian start does not apply to this run, so nothing is said of it.
    said_to_be_left_out = {note.split()[0] for note in result.summary["notes"] if "left out" in note}
    assert said_to_be_left_out == {"theorem1_any_start"} - expected


@pytest.mark.parametrize(
    ("experiment", "target", "keys", "name"),
    [
        ("theorem1", "bound", SHORT, "theorem1_any_start"),
        (
            "audit",
            "step",
            ["audit.instances=50", "audit.claims=[odds_recursion]", "workers=1"],
            "odds_recursion",
        ),
    ],
)
def test_a_users_claim_of_the_same_id_takes_their_place(experiment, target, keys, name):
    Path("namesakes.py").write_text(NAMESAKES)
    Path("claim").mkdir()
    Path("claim/mine.yaml").write_text(f"_target_: namesakes.{target}")
    result = run(experiment, [*keys, "claim=mine"], config_dir=".")
    (claim,) = [claim for claim in result.claims if claim["id"] == name]
    assert (claim["title"], claim["verdict"]) == ("mine", "holds")
    assert ("only this one problem" in claim["note"]) == (experiment == "theorem1")


def test_the_steps_from_a_gaussian_start_are_those_of_the_trials_and_under_the_bound():
    result = run(
        "arrival", ["data.k=1", "arrival.d=[5,40]", "schedule=constant", "schedule.eta=0.5", "workers=1"]
    )
    promised = {promise["case"]: promise for promise in result.summary["details"]["promised"]}
    # E T⁰ = 37, and κ = 10/9.
    assert promised["d_40_rows_3"]["steps"] == math.ceil(math.log(37 / 5e-7) / -math.log(1 - 5 / 9))
    assert promised["d_40_rows_1"]["id"] == "theorem1_any_start"
    assert len(result.summary["measurements"]) == 4
    for fit in result.summary["measurements"]:
        arrived = (result.distances(fit["case"]) <= 1e-6).mean(axis=0)
        assert arrived[math.floor(fit["estimate"]) - 1] < 0.5 <= arrived[math.ceil(fit["estimate"])]
        assert fit["low"] <= fit["estimate"] <= fit["high"] <= promised[fit["case"]]["steps"]
    assert result.plot().axes


def test_arrival_says_where_it_has_nothing_to_show():
    result = run("arrival", ["data=full_rank", "arrival.d=[4]", "steps=5", "trials=2", "workers=1"])
    assert result.summary["measurements"] == []
    assert result.summary["details"]["promised"] == []
    assert "did not reach" in result.summary["notes"][-1]
    assert result.plot().axes
    with pytest.raises(InputError, match=r"arrival\.d holds 3"):
        run("arrival", ["data.k=2", "arrival.d=[3]"])
