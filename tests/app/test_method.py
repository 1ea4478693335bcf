"""The key `method`: when a run takes leaps, and that every kind of input works with them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from krasulina_experiments import load

EXAMPLES = Path(__file__).parents[2] / "examples"
TINY_STEPS = (
    "experiment=trajectories schedule=inverse_time schedule.c=20 schedule.t0=1e24 steps=1e30 trials=4"
)
# About a second of single steps.
AFFORDABLE = "experiment=trajectories data=full_rank schedule.eta=1e-5 steps=3e5 trials=16"


def method_of(folder):
    return load(folder).summary["cases"]["main"]["method"]


def test_auto_takes_single_steps_if_they_fit_and_else_leaps(krasulina, numbers):
    for name, keys in {
        "fits": "",
        "steps": "method=steps",
        "hurried": "steps=1e9 max_minutes=0.1",
        "leaps": "steps=1e9 method=leaps",
    }.items():
        krasulina(f"{AFFORDABLE} {keys} hydra.run.dir={name}", status=0)
    assert (method_of("fits"), method_of("hurried")) == ("steps", "leaps")
    assert numbers("fits") == numbers("steps")
    assert numbers("hurried") == numbers("leaps")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("method=jumps", ["method must be", "leaps"]),
        ("method=leaps experiment=trajectories steps=1e6", ["never gets small enough"]),
        (f"{TINY_STEPS} method=leaps algorithm=grouse", ["algorithm=oja"]),
        (f"{TINY_STEPS} algorithm=grouse", ["max_minutes", "Leaps cannot shorten it"]),
        (f"{TINY_STEPS} method=steps", ["max_minutes", "method=leaps"]),
        (f"{TINY_STEPS} method=steps max_minutes=inf", ["limit"]),
        (f"{TINY_STEPS} steps=1e101", ["steps must be at most"]),
        ("method=leaps experiment=dimension", ["all d dimensions"]),
        ("method=leaps experiment=escape", ["needs single steps"]),
    ],
)
def test_a_method_that_cannot_be_used_is_refused_with_the_reason(line, words, krasulina):
    krasulina(line).assert_refused(*words)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "keys",
    [
        "data=full_rank data.law=gaussian algorithm=oja",
        "data=full_rank data.d=30 data.k=2 data.law=sphere init=gaussian init.rows=3 metrics=[tangents]",
        "data=rank_k data.law=spikes data.d=1e6",
        "data=atoms",
        "data=file data.path=samples.csv data.k=2",
        "--config-dir examples data=box",
        "data=full_rank steps=1000000000000000000000000000001 judge_from=1e29",
    ],
)
def test_leaps_take_any_data_start_and_metric_through_1e30_steps(keys, krasulina, samples):
    shutil.copytree(EXAMPLES, "examples")
    krasulina(f"{TINY_STEPS} {keys} hydra.run.dir=run", status=0)
    result = load("run")
    assert method_of("run") == "leaps"
    assert set(result.trajectories["simulated_by"]) == {"leaps"}
    assert result.trajectories["t"].iloc[-1] == 1e30
    assert (result.distances("main")[:, -1] < 1e-20).all()


def test_leaps_take_a_users_schedule(krasulina):
    Path("mine/schedule").mkdir(parents=True)
    Path("mine/mine.py").write_text("def decaying(t):\n    return 20 / (t + 1e24)\n")
    Path("mine/schedule/mine.yaml").write_text("_target_: mine.decaying\n")
    common = "experiment=trajectories data=full_rank steps=1e30 trials=4"
    krasulina(f"--config-dir mine {common} schedule=mine hydra.run.dir=own", status=0)
    krasulina(f"{TINY_STEPS} {common} hydra.run.dir=built_in", status=0)
    np.testing.assert_allclose(load("own").distances("main"), load("built_in").distances("main"), rtol=1e-6)


def test_theorem_2_is_reached_at_the_papers_constants(krasulina):
    krasulina("experiment=theorem2 data.d=100 data.k=10 trials=32 hydra.run.dir=run", status=0)
    result = load("run")
    (theorem,) = [claim for claim in result.claims if claim["id"] == "theorem2"]
    assert (theorem["verdict"], theorem["evidence"]) == ("holds", "approximate")
    assert not any(claim["evidence"] == "certified" for claim in result.claims)

    case = result.summary["cases"]["main"]
    t0 = case["constants"]["t0"]
    assert case["steps"] + t0 >= 10 * (case["settled"] + t0) > 1e13
