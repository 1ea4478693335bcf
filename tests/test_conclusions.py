"""What a reader is told: how loose each bound is, what was not tried, and in which order."""

import json
import math
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from krasulina_core.theory.registry import BUILT_IN
from krasulina_core.verification.claims import Changes, Finding
from krasulina_experiments import commands, load, run
from krasulina_experiments.config.suites import read_suite
from krasulina_experiments.report import build_report
from krasulina_experiments.store.saved import read_summary
from krasulina_experiments.store.summary import ClaimRecord
from krasulina_experiments.verdicts.conclusions import gather
from krasulina_experiments.verdicts.looseness import looseness_cell
from krasulina_experiments.verdicts.sentences import sentence

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/release/0.1.0/finished"
SMALL = ["data.d=4", "data.k=2", "trials=128", "workers=1"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A small run of each theorem. That of Theorem 2 is too short for the 1/t regime."""
    steps = {"theorem1": 6000, "theorem2": 500}
    return {
        name: run(name, [*SMALL, f"steps={steps[name]}", f"hydra.run.dir={tmp_path_factory.mktemp(name)}"])
        for name in steps
    }


def claim_of(summary, name):
    return next(claim for claim in summary.claims if claim.id == name)


def conclusion(name, *summaries):
    """What the runs together say of one claim."""
    named = {f"run {n}": summary for n, summary in enumerate(summaries)}
    return next(claim for claim in gather(named) if claim.id == name)


def test_the_ratio_of_the_rates_is_that_of_theory(runs):
    # For small steps ln E Δ falls by 2ηλₖ a step, and Theorem 1 promises ητλₖ with τ = ½.
    claim = claim_of(runs["theorem1"].typed, "theorem1")
    assert claim.numbers["rate_ratio"] == pytest.approx(4, rel=0.01)
    assert claim.slack == claim.numbers["least_ratio"]
    assert f"the error falls {claim.numbers['rate_ratio']:.2f} times as fast" in repr(runs["theorem1"])


def test_a_decaying_step_gives_the_ratio_at_the_end_and_its_caveat(runs):
    result = runs["theorem2"]
    last = result.trajectories.iloc[-1]
    assert claim_of(result.typed, "theorem2").numbers["rate_ratio"] is None
    ratio = last["bound_theorem2"] / last["mean_in_basin"]
    assert f"bound ends at {ratio:.2f}× the error" in result._repr_html_()
    assert f"{ratio:.2f} times at the end" in claim_of(result.typed, "theorem2").note
    for shown in repr(result), result._repr_html_():
        assert "too short to reach the 1/t regime" in shown
    told = conclusion("theorem2", result.typed)
    assert told.counts == "1 holds; too short for the 1/t regime"
    assert "holds on the one problem tested (too short for the 1/t regime)" in sentence(told)


def test_a_run_that_is_too_short_does_not_set_the_looseness(runs):
    short = runs["theorem2"].typed
    long = short.model_copy(deep=True)
    long.cases["main"].settled = 10
    claim_of(long, "theorem2").numbers["last_ratio"] = 7000
    told = conclusion("theorem2", short, long)
    assert told.looseness_cell == "bound ends at 7,000× the error"
    assert told.counts == "2 holds; 1 too short for the 1/t regime"


def test_a_probability_is_given_as_itself_with_its_limit(runs):
    summary = runs["theorem1"].typed
    claim = claim_of(summary, "proposition1")
    # With no event in 128 trials, the upper limit p at level 1e-3 solves (1 − p)¹²⁸ = 1e-3. The bound is δ = 0.1.
    assert 0.052 < -math.expm1(math.log(1e-3) / 128) < 0.053
    assert (
        claim.note
        == "no trial of 128 left the basin, so the chance is under 0.053, where the claim allows 0.1"
    )
    assert looseness_cell([claim]) == "chance under 0.053; allows 0.1"
    assert looseness_cell([claim_of(summary, "proposition1_sharp")]) == "no trial failed; allows none"

    def cell_with(verdict="holds", **numbers):
        return looseness_cell(
            [claim.model_copy(update={"verdict": verdict, "numbers": claim.numbers | numbers})]
        )

    assert cell_with("violated", count=40, low=0.199, high=0.45) == "chance over 0.19; allows 0.1"
    assert cell_with(exact={"value": 0.03125, "bound": 0.1}) == "chance 0.0312; allows 0.1"
    split = {"estimate": 1e-4, "low": 8e-5, "high": 1.21e-4, "converged": True}
    assert cell_with(splitting=split) == "chance under 0.00013; allows 0.1"


def test_of_several_chances_the_closest_is_told(runs):
    unseen = runs["theorem1"].typed
    seen = unseen.model_copy(deep=True)
    claim_of(seen, "proposition1").numbers |= {"count": 2, "low": 0.0004, "high": 0.0849}
    told = sentence(conclusion("proposition1", unseen, seen))
    assert (
        "nearest to its limit, 2 of 128 trials failed, so the chance is under 0.085 (99.9% confidence)"
        in told
    )


def test_a_looseness_that_only_some_problems_have_is_not_said_of_all(runs):
    with_rate = runs["theorem1"].typed
    without = with_rate.model_copy(deep=True)
    claim_of(without, "theorem1").numbers["rate_ratio"] = None
    assert "tested: the error falls" in sentence(conclusion("theorem1", with_rate, with_rate))
    assert "tested: on 1 of them, the error falls" in sentence(conclusion("theorem1", with_rate, without))


def test_a_bound_that_holds_though_it_ends_under_the_mean_says_why(runs):
    summary = runs["theorem2"].typed.model_copy(deep=True)
    claim_of(summary, "theorem2").numbers["last_ratio"] = 0.97
    assert "0.97 times the measured error (under 1, but within sampling error)" in sentence(
        conclusion("theorem2", summary)
    )


def test_the_cases_are_named_beside_the_count_of_those_by_leaps(runs):
    stepping = runs["theorem1"].typed
    leaping = stepping.model_copy(deep=True)
    claim_of(leaping, "theorem1").evidence = "approximate"
    claim_of(leaping, "theorem1").approximation = "leaps"
    assert conclusion("theorem1", stepping, leaping).counts == "2 holds; 1 approximated by leaps"


def test_steps_that_were_not_judged_and_a_lone_problem_are_said(runs):
    summary = runs["theorem1"].typed.model_copy(deep=True)
    claim_of(summary, "theorem1").numbers["judged_until"] = 3000
    assert "(judged only down to the rounding floor)" in sentence(conclusion("theorem1", summary))

    # Naming the paper's source does not make a claim the paper's.
    mine = replace(BUILT_IN["proposition1"], id="mine")
    summary.claims.append(ClaimRecord.of(Finding(mine, "holds", "certified", ""), "main"))
    told = conclusion("mine", summary)
    assert told.origin == "user"
    assert told.counts == "one problem only"


@pytest.mark.parametrize(
    ("changes", "clause"),
    [
        (Changes(judge_from=5), "), from step 5 on, "),
        (Changes(scale=2), "), for the bound times 2, "),
    ],
)
def test_a_change_to_a_claim_reads_as_part_of_the_sentence(runs, changes, clause):
    summary = runs["theorem1"].typed.model_copy(deep=True)
    claim_of(summary, "theorem1").changes = changes
    assert clause in sentence(conclusion("theorem1", summary))


def test_a_released_run_gives_its_ratio_of_rates():
    written, typed = read_summary(RELEASED / "theorem1")
    rates = {fit["name"]: fit["estimate"] for fit in written["measurements"]}
    claim = claim_of(typed, "theorem1_sharp")
    assert claim.numbers["rate_ratio"] == rates["rate / sharp rate"]
    assert looseness_cell([claim]).endswith("as fast")
    assert all("rate_ratio" not in saved["numbers"] for saved in written["claims"])


def test_another_rule_in_a_released_run_does_not_overturn_the_theorem(tmp_path):
    other = shutil.copytree(RELEASED / "theorem1", tmp_path / "other")
    summary = json.loads((other / "summary.json").read_text())
    summary["cases"]["main"]["algorithm"] = "heavy_ball"
    (sharp,) = [claim for claim in summary["claims"] if claim["id"] == "theorem1_sharp"]
    sharp["verdict"] = "violated"
    (other / "summary.json").write_text(json.dumps(summary))
    build_report([RELEASED / "theorem1", other], tmp_path / "out")
    table = (tmp_path / "out/verdicts.md").read_text(encoding="utf-8").replace("\\", "")
    assert re.findall(r"\| (Sharp Theorem 1.*?) \| \w+ \| (\w+)", table) == [
        ("Sharp Theorem 1 [algorithm=heavy_ball]", "violated"),
        ("Sharp Theorem 1", "holds"),
    ]
    assert "algorithm=heavy_ball" in repr(load(other))
    assert "algorithm=heavy_ball" in " ".join(load(other).plot().get_suptitle().split())


def test_the_overview_of_a_sweep_names_the_rule(krasulina):
    keys = (
        "algorithm=krasulina,oja judge_any_algorithm=true schedule=theorem1_sharp steps=3 trials=8 workers=1"
    )
    overview = krasulina(f"-m experiment=theorem1 {keys}").out.partition("All 2 runs")[2]
    names = re.findall(r"(?m)^(theorem1_sharp.*?)  ", overview)
    assert sorted(names) == ["theorem1_sharp", "theorem1_sharp [algorithm=oja]"]


def test_a_suite_gives_a_few_lines_a_run_and_ends_with_its_theorem(krasulina, monkeypatch):
    suite = read_suite("theorem2", quick=True)
    small = {name: ["experiment=theorem2", *SMALL, "steps=5000"] for name in ("first", "second")}
    monkeypatch.setattr(commands, "read_suite", lambda *name, **options: replace(suite, runs=small))
    out = krasulina("--suite theorem2 --quick", status=0).out
    runs, _, ending = out.partition("\n\n")
    assert len(runs.splitlines()) <= 1 + 3 * len(small)
    assert "holds: Theorem 2, Proposition 4, " in runs
    assert " ".join(runs.split()).endswith("; too short for the 1/t regime")

    assert ending.startswith("The algorithm")
    assert "Verdict: It holds in these runs (too short for the 1/t regime)." in ending
    assert "2 problems: d = 4, k = 2, with 128 trials of 5,000 steps" in ending
    assert "Theorem 1" not in ending
    assert "Quick run:" in ending
    *lines, _path_of_the_report = ending.splitlines()
    assert max(map(len, lines)) <= 100
