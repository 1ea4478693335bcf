"""experiment=search with small budgets, and the keys by which a command states a problem."""

import itertools
import json
import math
import shlex
from dataclasses import replace
from pathlib import Path

import cloudpickle
import pytest

from krasulina_core.search import rounds, tasks, tester
from krasulina_core.search.reports import Reading, Repeat
from krasulina_core.simulation.streams import Streams
from krasulina_experiments import load
from krasulina_experiments.execution import engine

ROOT = Path(__file__).parents[2]
BATTERY = f"--config-dir {shlex.quote(str(ROOT / 'benchmarks'))} claim=conjecture"
EXAMPLES = f"--config-dir {shlex.quote(str(ROOT / 'examples'))}"
CLAIMS = """
import numpy as np
from krasulina_core import Hypothesis, MeanBound

def calm(s):
    step = Hypothesis("step", s.schedule.at(1) * s.b, "<=", 1)
    return [Hypothesis("rank", s.spectrum.rank, "==", s.spectrum.k), step]

def claim(hypotheses=calm, bound=lambda s, t: s.initial_distance, **more):
    return MeanBound(id="mine", hypotheses=hypotheses, bound=bound, **more)

def cliff(t, first):
    if first > 0.4:
        raise ValueError("too large")
    return first * np.ones_like(t)

late = claim(bound=lambda s, t: s.initial_distance * np.where(t > 70, 1e-3, 1))
impossible = claim(lambda s: [*calm(s), Hypothesis("λₖ > λ₁", s.spectrum.lambda_k, ">", s.spectrum.lambda_1)])
trivial = claim(bound=lambda s, t: s.spectrum.k)
sometimes_nan = claim(bound=lambda s, t: s.initial_distance + 0 * np.sqrt(s.tau - 0.5))
constant_only = claim(bound=lambda s, t: s.initial_distance + 0 * s.eta)
typo = claim(bound=lambda s, t: s.lambda_k)
typo_in_hypotheses = claim(lambda s: [Hypothesis("x", s.rank, "==", 1)])

def tiny_steps(s):
    return [
        Hypothesis("k′ = k", s.rows, "==", s.spectrum.k),
        Hypothesis("near", s.initial_distance, "<=", 0.1),
        Hypothesis("c·gap ≥ 2", s.c * s.spectrum.gap, ">=", 2),
        Hypothesis("t₀", s.t0, ">=", 1e12 * (s.c * s.b) ** 2),
    ]

def falls(s, t):
    return 2 * s.initial_distance * (s.t0 / (s.t0 + t)) ** 2

def with_noise(s, t):
    return falls(s, t) + (s.c * s.b) ** 2 / (s.t0 + t)

no_noise = claim(tiny_steps, falls)
in_tangents = claim(tiny_steps, with_noise, metric="tangents")
own_steps = claim(
    lambda s: [*calm(s), Hypothesis("own", s.schedule.name, "==", "cliff")],
    lambda s, t: s.initial_distance * np.exp(-t * (s.schedule.parameters["first"] < 0.1)),
)
"""


@pytest.fixture
def search(krasulina, tmp_path, monkeypatch):
    """Gives the entry of the one claim. All is made small, and tasks go through a pickle but to no process."""
    for name, value in {
        "execution.engine.PROCESSES_FROM_SECONDS": math.inf,
        "execution.pools.Threads.share": lambda pool, value: cloudpickle.loads(cloudpickle.dumps(value)),
        "runners.search.TEST_SECONDS": 0.003,
        "search_verdict.confirmation.RUN_SECONDS": 0.02,
        "search_verdict.confirmation.FEWEST_TRIALS": 256,
    }.items():
        monkeypatch.setattr(f"krasulina_experiments.{name}", value)
    monkeypatch.setattr("krasulina_core.search.tester.MOST_SNAPSHOTS", 16)
    monkeypatch.setattr(rounds, "SHRINKING_WORK", 20)
    (tmp_path / "mine.py").write_text(CLAIMS)
    for group, text in {
        "claim": "_target_: mine.trivial",
        "schedule": "_target_: mine.cliff\nfirst: 0.3",
    }.items():
        (tmp_path / "conf" / group).mkdir(parents=True)
        (tmp_path / "conf" / group / f"{'mine' if group == 'claim' else 'cliff'}.yaml").write_text(text)

    def call(keys, status, problems=24, folder="run"):
        ended = krasulina(
            f"{keys} experiment=search search.problems={problems} hydra.run.dir={folder}", status=status
        )
        if status == 2:
            return ended
        (claim,) = json.loads((tmp_path / folder / "summary.json").read_text())["claims"]
        return claim

    return call


def mine(name):
    return f"--config-dir conf claim=mine claim._target_=mine.{name}"


def rerun(krasulina, claim, status):
    krasulina(claim["numbers"]["command"].removeprefix("krasulina ") + " hydra.run.dir=again", status=status)
    return load("again").summary["claims"]


@pytest.mark.parametrize(
    ("keys", "problems"),
    [
        (mine("late"), 24),
        (f"{BATTERY} claim.name=only_early algorithm=oja", 60),
        (f"{EXAMPLES} claim=zhang_balzano algorithm=grouse", 600),
    ],
    ids=["by two runs", "by enumeration", "a published tail bound"],
)
def test_a_false_bound_is_refuted_by_its_command(search, krasulina, keys, problems):
    claim = search(keys, 3, problems)
    assert claim["verdict"] == "violated"
    assert all(each["met"] for each in claim["hypotheses"])
    (again,) = rerun(krasulina, claim, 3)
    assert (again["id"], again["slack"], again["evidence"]) == (
        claim["id"],
        claim["slack"],
        claim["evidence"],
    )
    assert load("run").plot().axes


@pytest.mark.parametrize(
    "keys",
    [
        f"{BATTERY} claim.name=oja_exact algorithm=oja",
        f"{BATTERY} claim.name=never_rises",
        "search.claims=proposition1_sharp",
    ],
    ids=["mean", "tail", "escape"],
)
def test_an_attained_bound_holds(search, keys):
    claim = search(keys, 0, problems=60)
    assert (claim["verdict"], claim["slack"] is None or claim["slack"] >= 1) == ("holds", True)
    assert f"no failure on {claim['numbers']['problems']} problems" in claim["note"]
    assert claim["numbers"]["run"]["verdict"] != "not_applicable"


def test_a_missing_noise_term_is_refuted_by_leaps(search, krasulina):
    claim = search(mine("no_noise"), 3, problems=200)
    assert (claim["verdict"], claim["evidence"]) == ("violated", "approximate")
    assert "method=leaps" in claim["numbers"]["command"]
    assert rerun(krasulina, claim, 3)[0]["slack"] == claim["slack"]


def test_without_leaps_it_is_out_of_reach_and_does_not_hold(search):
    claim = search(f"{mine('no_noise')} method=steps", 0, problems=100)
    assert (claim["verdict"], claim["evidence"]) == ("inconclusive", "empirical")
    assert claim["numbers"]["with_noise"] > claim["numbers"]["ended"] == claim["numbers"]["by_leaps"] == 0


def test_a_holds_by_leaps_says_so_and_carries_the_claims_warning(search):
    claim = search(mine("in_tangents"), 0, problems=200)
    numbers = claim["numbers"]
    assert (claim["verdict"], claim["evidence"]) == ("holds", "approximate")
    assert f"Leaps, an approximation, were used on {numbers['by_leaps']} problems" in claim["note"]
    assert f"Of those with noise, {numbers['ended']} ran to their last regime" in claim["note"]
    assert "Warning: Σ tan²θ is unbounded" in claim["note"]
    assert "too costly" not in claim["note"]
    # The problem shown has run for a time constant at least, which is t₀/(c·gap) steps.
    assert numbers["problem"]["steps"] > 1e12
    assert load("run").plot().axes


def test_a_problem_that_stays_past_the_bound_is_inconclusive(search, monkeypatch):
    """Every problem is made to seem 20% past the bound, and its repeats too noisy to settle that."""
    ratios = itertools.cycle([0.2, 2.2])
    monkeypatch.setattr(tester.Tester, "repeat", lambda self, tested: Repeat(next(ratios), 64, work=10))
    with_margins = tester._with_margins

    def seems_past(*arguments, **keywords):
        return replace(
            with_margins(*arguments, **keywords), past_bound=Reading(step=1, slack=0.8, margin=0.5)
        )

    monkeypatch.setattr(tester, "_with_margins", seems_past)
    claim = search(mine("constant_only"), 0, problems=40)
    assert (claim["verdict"], claim["slack"]) == ("inconclusive", pytest.approx(1 / 1.2))
    assert "past the bound by 20.0%" in claim["note"]


def test_leaps_are_refused_for_a_rule_that_has_none(search):
    search(f"{mine('late')} algorithm=grouse method=leaps", 2).assert_refused("method=leaps")


def test_a_run_may_log_few_steps(krasulina):
    krasulina("experiment=trajectories steps=1000 trials=4 logged=4 hydra.run.dir=run", status=0)
    assert load("run").trajectories["t"].tolist() == [0, 1, 10, 100, 250, 500, 750, 1000]


def test_a_failure_that_cannot_be_confirmed_is_inconclusive(search, monkeypatch):
    monkeypatch.setattr("krasulina_core.verification.mean_evidence.refutes_mean", lambda *arguments: False)
    monkeypatch.setattr(rounds, "SHRINKING_WORK", 0)
    monkeypatch.setattr(rounds, "MOST_SUSPECTS_BEFORE_PUSHING", 1)
    monkeypatch.setattr("krasulina_experiments.judging._with_particles", lambda case, paths, engine: paths)
    claim = search(mine("late"), 0)
    assert (claim["verdict"], "seems to fail" in claim["note"]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("impossible", "inconclusive", "did not meet λₖ > λ₁"),
        ("trivial", "inconclusive", "only 0 put it to a test"),
        ("sometimes_nan", "inconclusive", "is NaN at t = 0, on this problem:\nkrasulina"),
        ("constant_only", "holds", "no value with schedule=inverse_time"),
    ],
)
def test_the_verdict_says_what_was_not_tried(search, name, verdict, words):
    claim = search(mine(name), 0, 60 if name in ("sometimes_nan", "constant_only") else 8)
    assert claim["verdict"] == verdict
    assert words in claim["note"]


@pytest.mark.parametrize("name", ["typo", "typo_in_hypotheses"])
def test_a_formula_that_never_works_is_bad_input(search, name):
    search(mine(name), 2, 4).assert_refused("mine.py, line", "AttributeError")


def test_a_users_schedule_is_varied(search, krasulina):
    claim = search(f"{mine('own_steps')} schedule=cliff", 3)
    assert claim["numbers"]["problem"]["parameters"]["first"] < 0.1
    rerun(krasulina, claim, 3)


def test_a_claim_about_another_rule_is_not_applicable(search):
    assert search(f"{EXAMPLES} claim=oja_tail", 0)["note"] == "needs algorithm=oja"


def test_a_search_resumes(search, monkeypatch):
    whole, saving, performed = search(mine("late"), 3, folder="whole"), engine.Checkpoint.save, []

    def stop(checkpoint, arrays):
        saving(checkpoint, arrays)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(engine.Checkpoint, "save", stop)
        with pytest.raises(SystemExit):
            search(mine("late"), None)
    perform = tasks.perform
    monkeypatch.setattr(tasks, "perform", lambda *given: performed.append(given[0][1]) or perform(*given))
    assert search(mine("late"), 3) == whole
    assert Streams(0).child("search mine").child("2") == performed[0]


def test_exact_sees_what_trials_cannot(krasulina):
    """For x = ±e₁ and η = 1, one step takes tan θ from 1 to 1/3."""
    keys = "experiment=trajectories judge=theorem1_sharp data.k=1 init.distance=0.5 schedule.eta=1 steps=1 trials=2"
    krasulina(f"{keys} exact=true bound_scale=0.4 hydra.run.dir=attained", status=0)
    assert load("attained").summary["claims"][0]["numbers"]["exact"]["value"] == pytest.approx(0.1)
    krasulina(f"{keys} exact=true bound_scale=0.39999", status=3)
    krasulina(f"{keys} bound_scale=0.39999", status=0)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("data=atoms data.atoms=[[1,0],[1]]", "equally long"),
        ("data=atoms data.weights=[1]", "each of the 2 atoms"),
        ("data=atoms data.weights=[1,1e-20]", "at least 1e-12"),
        ("data=atoms data.k=3", "above the rank"),
        ("data=atoms data.atoms=[[0],[0]] data.k=1", "above the rank"),
        ("data=atoms data.atoms=[[2,0],[0,1e-7]]", "counts as rounding"),
        ("data=atoms data.atoms=[[2,0],[0,1e-13]] data.eigenvalues=[2,1]", "counts as rounding"),
        ("data=spectrum data.eigenvalues=[1,0.9999999999999] data.k=1", "counts as rounding"),
        ("data=atoms data.eigenvalues=[3,2,1]", "must span 3"),
        ("data=atoms data.eigenvalues=[1,2,3]", "largest first"),
        ("data=padded_spectrum data.d=2", "data.d=2"),
        ("init.shares=[1]", "data.k=2 entries"),
        ("init.shares=[0,0]", "at least one"),
        ("data.d=3 init.shares=[1,1]", "at most"),
        ("init.shares=[0,1] init.distance=1.5", "above 1"),
        ("judge=theorem3", "theorem1"),
        ("exact=true steps=100", "steps=21 or fewer"),
        ("exact=true data.law=sphere steps=1", "data=atoms"),
    ],
)
def test_bad_keys_are_refused(krasulina, keys, words):
    krasulina(f"experiment=trajectories {keys}").assert_refused(words)
