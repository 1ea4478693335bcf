"""Odd but valid settings: no true claim is violated, nothing crashes, and what misleads is said."""

import json
import re

import numpy as np
import pytest

from krasulina_core.simulation.splitting import Splitting
from krasulina_core.verification.claims import Finding
from krasulina_experiments import load, run
from krasulina_experiments.runners.escape import _supported_by_splitting


def random_keys(rng):
    """A command with an odd spectrum, start and schedule. An option that is listed twice is twice as likely."""

    def pick(*options):
        return options[rng.integers(len(options))]

    k = pick(1, 1, 2, 3)
    head = np.sort(10 ** rng.uniform(-pick(0, 1, 6), 0, k))[::-1]
    tail = head[-1] * pick(0, 0, 1e-9, 0.3, 0.999) * np.ones(pick(0, 1, 4))
    eigenvalues = np.concatenate([head, tail]) * pick(1, 1, 3, 1e-20, 1e20)
    d = len(eigenvalues)
    rows = min(d, k + pick(0, 0, 1, 2))
    start = f"init.distance={min(k, d - rows) * pick(0, 1e-30, 1e-17, 1e-9, 0.05, 0.1, 0.25, 1)}"
    eta = pick(1e-12, 1e-3, 0.5, 1, 1.999, 2, 7) / eigenvalues.sum()
    schedule = pick(
        "theorem1",
        "theorem1_sharp",
        f"constant schedule.eta={eta}",
        f"constant schedule.eta={eta}",
        "theorem2",
        "theorem2_sharp",
        f"inverse_time schedule.c={100 * eta} schedule.t0={pick(0, 100, 1e9)}",
        f"two_phase schedule.eta={eta} schedule.switch={pick(0, 5)} schedule.c={eta}",
    )
    decays = schedule.startswith(("theorem2", "inverse_time"))
    return (
        f"experiment={'theorem2' if decays else 'theorem1'} "
        f"data=spectrum data.eigenvalues=[{','.join(map(str, eigenvalues))}] data.k={k} "
        f"data.law={pick('signs', 'signs', 'sphere', 'spikes', 'gaussian')} "
        f"{pick(start, start, start, 'init=gaussian')} init.rows={rows} schedule={schedule} "
        f"tau={pick(1e-6, 0.3, 0.5, 0.999)} delta={pick(1e-12, 0.1, 0.3, 0.999)} "
        f"trials={pick(1, 2, 7, 32, 200)} steps={pick(1, 2, 12, 40)} judge_from={pick(0, 1, 1, 1, 10)} "
        f"metrics=[{pick('tangents', 'determinant', 'distance')}] seed={rng.integers(1000)}"
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_random_valid_config_runs_and_its_verdicts_are_earned(seed, krasulina, monkeypatch):
    monkeypatch.setattr("krasulina_experiments.judging.MOST_PARTICLES", 64)
    ended = krasulina(f"{random_keys(np.random.default_rng(seed))} workers=1 hydra.run.dir=run")
    if ended.status == 2:
        # A theorem's own schedule does not exist for unbounded data, a random start or some values of Δ⁰.
        ended.assert_refused("schedule=theorem")
        return
    assert ended.status == 0, ended.out
    claims = load("run").claims
    assert claims
    for claim in claims:
        if claim["verdict"] == "holds" and claim["shape"] == "mean":
            assert claim["numbers"]["judged_from"] <= claim["numbers"]["judged_until"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("data.condition=50 steps=500 trials=8", "the run is too short"),
        ("experiment=trajectories data=file data.path=samples.csv data.k=1 schedule.eta=1 steps=9", "ηb = "),
        ("experiment=theorem2 algorithm=oja schedule=theorem2_sharp trials=16", "slope of ln mean"),
        (
            "experiment=noise noise.d=[100] noise.k=[1] noise.rho=[0.01] noise.etas=[[0.01]] trials=2 steps=900",
            "no evidence",
        ),
        (
            "experiment=escape data=full_rank schedule=theorem2 data.gap=1e-10 steps=5 trials=2",
            "the paper asks",
        ),
        (
            "experiment=escape data=full_rank schedule=inverse_time schedule.c=1e-250 steps=5 trials=2",
            "is enough up to the last step",
        ),
        ("experiment=dimension dimension.values=[4,5] data.k=1 steps=400 trials=4", "The rates are all "),
        ("experiment=initialization lemma4.slack=1e-200 trials=50", "vacuous"),
    ],
)
def test_a_run_says_what_would_mislead(line, words, krasulina, samples):
    assert words in " ".join(krasulina(line, status=0).out.split())


def test_the_step_that_a_note_suggests_does(krasulina, samples):
    line = "experiment=trajectories data=file data.path=samples.csv data.k=1 steps=3000 trials=16"
    out = krasulina(f"{line} schedule.eta=1", status=0).out
    suggested = re.search(r"Try\s(schedule=.*)\.\n", out)[1]
    krasulina(f"{line} {suggested} hydra.run.dir=run", status=0)
    assert load("run").trajectories["mean"].iloc[-1] < 0.03


def test_nothing_is_predicted_at_a_step_too_large_for_the_formula(krasulina):
    krasulina(
        "experiment=trajectories data=full_rank_20 schedule.eta=3 steps=20 trials=2 hydra.run.dir=run",
        status=0,
    )
    assert load("run").trajectories["prediction"].isna().all()


def test_one_trial_gives_no_interval(krasulina):
    krasulina("trials=1 steps=200 hydra.run.dir=run", status=0)
    result = load("run")
    intervals = {(measured["low"], measured["high"]) for measured in result.summary["measurements"]}
    assert intervals == {(None, None)}
    assert result.trajectories["low"].isna().all()


@pytest.mark.parametrize("schedule", ["constant", "inverse_time"])
def test_a_guarantee_against_escapes_is_marked_only_where_its_hypotheses_are_met(schedule, krasulina):
    line = f"experiment=escape schedule={schedule} steps=5 trials=8 escape.values=[0.1]"
    for folder, keys in {"met": "", "far": "init.distance=1.5", "other": "algorithm=oja"}.items():
        krasulina(f"{line} {keys} hydra.run.dir={folder}", status=0)
        marks = load(folder).summary["details"]["marks"]
        is_marked = any(marks.get(name) for name in ("paper", "monotone", "sharp"))
        assert is_marked == (folder == "met")


def lose_the_cases(summary):
    summary["cases"] = None


def lose_a_verdict(summary):
    del summary["claims"][0]["verdict"]


@pytest.mark.parametrize("damage", [lose_the_cases, lose_a_verdict])
def test_a_rerun_into_a_damaged_summary_is_refused(damage, krasulina, tmp_path):
    krasulina("steps=10 hydra.run.dir=run", status=0)
    summary = load("run").summary
    damage(summary)
    (tmp_path / "run/summary.json").write_text(json.dumps(summary))
    krasulina("steps=10 hydra.run.dir=run").assert_refused("summary.json is damaged")


def test_a_figure_that_fails_costs_no_verdict(krasulina, monkeypatch):
    monkeypatch.setattr("krasulina_experiments.pipeline.save_figure", lambda run: 1 / 0)
    assert "could not be drawn" in krasulina("steps=10 hydra.run.dir=run", status=0).out
    assert load("run").claims


def test_a_lemma_that_does_not_apply_is_left_out_of_its_figure(krasulina):
    krasulina("experiment=initialization init=gaussian delta=1e-12 trials=50 hydra.run.dir=run", status=0)
    assert load("run").claims[1]["verdict"] == "not_applicable"
    assert load("run").plot().axes


@pytest.mark.parametrize(("counted_low", "verdict"), [(0.0, "holds"), (0.005, "inconclusive")])
def test_splitting_settles_a_bound_only_if_the_plain_count_allows_its_estimate(counted_low, verdict):
    counted = Finding(None, "inconclusive", "empirical", "", numbers={"bound": 0.01, "low": counted_low})
    assert _supported_by_splitting(counted, Splitting(1e-4, 8e-5, 2e-4, converged=True)).verdict == verdict


def test_a_verdict_by_splitting_still_names_the_other_rule(tmp_path):
    keys = (
        "data=spectrum data.eigenvalues=[1,0.5] data.law=spikes schedule=theorem2 steps=60 trials=1 "
        "escape.method=splitting escape.values=[40] escape.particles=200 algorithm=oja judge_any_algorithm=true"
    )
    result = run("escape", [*keys.split(), f"hydra.run.dir={tmp_path / 'run'}"])
    (settled,) = [claim for claim in result.claims if "splitting" in claim["numbers"]]
    assert settled["verdict"] == "holds"
    assert settled["note"].startswith("for algorithm=oja: splitting puts")
