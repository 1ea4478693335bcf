"""The numbers that the manual quotes are those of results/reference."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from krasulina_experiments import load
from krasulina_experiments.wording import interval, number

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "results/reference"
README, SIMULATIONS = ((ROOT / page).read_text() for page in ("README.md", "docs/simulations.md"))
SUMMARIES = {
    path.parent.relative_to(REFERENCE).as_posix(): json.loads(path.read_text())
    for path in REFERENCE.rglob("summary.json")
}


def row(page, name):
    (line,) = re.findall(rf"(?m)^\| `{name}` \|.*", page)
    return [cell.strip() for cell in line.split("|")[2:-1]]


def fits(run):
    return {entry["name"]: entry for entry in SUMMARIES[run]["measurements"]}


def with_interval(fit):
    return f"{number(fit['estimate'])} ({interval(fit['low'], fit['high'])})"


def test_the_readmes_verdicts():
    claims = pd.DataFrame(claim for summary in SUMMARIES.values() for claim in summary["claims"])
    verdicts = claims[~claims.verdict.isin(["not_applicable", "vacuous"])].groupby("id").verdict.agg(set)
    listed = dict(re.findall(r"(?m)^\| `(\w+)` \| (\w+) \|", README))
    assert {name: {listed.get(name, "holds")} for name in verdicts.index} == verdicts.to_dict()
    assert set(listed) <= set(verdicts.index)
    audited = SUMMARIES["audit"]["claims"]
    searched = [claim for claim in audited if (claim["case"], claim["verdict"]) == ("search", "holds")]
    assert f"| {len(searched)} other statements" in README


def test_the_readmes_numbers():
    steps, t0s = SUMMARIES["theorem1/escape"], SUMMARIES["theorem2/escape"]["details"]["marks"]
    b = next(iter(steps["cases"].values()))["constants"]["b"]
    starts, late = (
        SUMMARIES[run]["claims"][0]["numbers"]
        for run in ("theorem1/initialization", "theorem2/one_component")
    )
    rate = fits("theorem1/ten_components")["rate / paper's rate"]["estimate"]
    slope = fits("theorem2/one_component")["slope of ln mean in ln(t + t₀)"]["estimate"]
    quoted = {
        "theorem1": [f"{rate:.1f} times"],
        "proposition1": [number(eta * b) for eta in steps["details"]["marks"].values()],
        "lemma4": [number(starts["bound"]), f"{starts['count']} of {starts['trials']:,}"],
        "theorem2": [f"−{-slope:.2f}", number(late["judged_until"]), number(late["last_ratio"])],
        "proposition4": [number(t0s["paper"]), f"about {t0s['achieved']:.0f} "],
    }
    assert [
        text for name, texts in quoted.items() for text in texts if text not in row(README, name)[1]
    ] == []


@pytest.mark.parametrize("run", re.findall(r"\(results/reference/(\w+/\w+)/\w+\.png\)", README))
def test_the_readmes_plots_can_be_drawn_again(run):
    assert load(REFERENCE / run).plot().axes


@pytest.mark.parametrize("run", ["one_component", "two_components", "sharp_t0"])
def test_the_table_of_theorem2(run):
    case, (slope, level) = SUMMARIES[f"theorem2/{run}"]["cases"]["main"], fits(f"theorem2/{run}").values()
    sizes = number(case["constants"]["t0"]), number(case["steps"])
    assert row(SIMULATIONS, run) == [
        *sizes,
        with_interval(slope),
        with_interval(level),
        number(level["expected"]),
    ]


@pytest.mark.parametrize("case", ["t0_40", "t0_80", "t0_160", "t0_320"])
def test_the_table_of_escapes(case):
    assert row(SIMULATIONS, case)[0] == with_interval(SUMMARIES["theorem2/escape"]["cases"][case]["escape"])


@pytest.mark.parametrize(("column", "data"), list(enumerate(["rank_k", "full_rank", "digits"])))
def test_the_table_of_other_algorithms(column, data):
    summary = SUMMARIES[f"beyond/compare_{data}"]
    for place, rules in enumerate(summary["details"]["ranking"], 1):
        for rule in rules:
            mean, median, *_ = (
                number(each["estimate"]) for each in summary["measurements"] if each["case"] == rule
            )
            assert row(SIMULATIONS, rule)[column] == f"{place}: {median} ({mean})"
    pairs = {(pair["first"], pair["second"]): pair for pair in summary["details"]["pairs"]}
    for rule in "implicit_krasulina", "oja":
        pair = pairs[rule, "krasulina"]
        assert row(SIMULATIONS, f"{rule} ÷ krasulina")[column] == with_interval(
            pair | {"estimate": pair["ratio"]}
        )


def test_how_close_this_projects_bounds_come():
    first, second = (
        load(REFERENCE / run).trajectories for run in ("theorem1/ten_components", "theorem2/one_component")
    )
    assert (first["bound_theorem1_any_start"] / first["mean"]).max() <= 1.01
    assert (second["bound_theorem2_variance"] / second["prediction"]).between(1, 1.02).all()
    assert round(SUMMARIES["theorem2/escape"]["details"]["marks"]["drift"]) == 77


def test_the_other_papers():
    (claim,) = SUMMARIES["papers/huang_niles_weed_ward"]["claims"]
    assert f"{round(claim['numbers']['last_ratio'], -3):,.0f} times the mean" in SIMULATIONS
    searches = [
        each["claims"][0]
        for run, each in SUMMARIES.items()
        if each["experiment"] == "search" and "papers" in run
    ]
    assert {claim["id"]: claim["verdict"] for claim in searches} == {
        "huang_niles_weed_ward": "holds",
        "zhang_balzano": "violated",
        "zhang_balzano_isotropic": "holds",
    }


def test_the_reference_is_small():
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*")) < 5e6
