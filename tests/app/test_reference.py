"""The numbers that the manual quotes are those of results/reference."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from krasulina_core.theory.registry import PROVED
from krasulina_experiments import load
from krasulina_experiments.wording import interval, number

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "results/reference"
README = (ROOT / "README.md").read_text()
FINDINGS = (ROOT / "docs/findings.md").read_text()
SIMULATIONS = (ROOT / "docs/simulations.md").read_text()
PAPERS = (ROOT / "docs/papers.md").read_text()
SUMMARIES = {
    path.parent.relative_to(REFERENCE).as_posix(): json.loads(path.read_text())
    for path in REFERENCE.rglob("summary.json")
}


def row(page, name):
    """The other cells of the one row of a page's tables that begins with `name`."""
    (line,) = re.findall(rf"(?m)^\| `{name}` \|.*", page)
    return [cell.strip() for cell in line.split("|")[2:-1]]


def fits(run):
    """The measurements of a run, by name."""
    return {entry["name"]: entry for entry in SUMMARIES[run]["measurements"]}


def with_interval(fit):
    return f"{number(fit['estimate'])} ({interval(fit['low'], fit['high'])})"


def test_the_listed_verdicts():
    claims = pd.DataFrame(claim for summary in SUMMARIES.values() for claim in summary["claims"])
    tested = claims[~claims.verdict.isin(["not_applicable", "vacuous"])]
    verdicts = tested.groupby("id").verdict.agg(set)
    listed = dict(re.findall(r"(?m)^\| `(\w+)` \| (\w+) \|", FINDINGS))
    assert {name: {listed.get(name, "holds")} for name in verdicts.index} == verdicts.to_dict()
    assert {"theorem1", "theorem2"} <= set(listed) <= set(verdicts.index)
    audited = SUMMARIES["audit"]["claims"]
    searched = [claim for claim in audited if (claim["case"], claim["verdict"]) == ("search", "holds")]
    assert f"| {len(searched)} other statements" in FINDINGS
    assert f"{sum(claim['origin'] == 'paper' for claim in searched)} of them are the paper's" in FINDINGS


def test_the_numbers_beside_the_verdicts():
    escape_by_step = SUMMARIES["theorem1/escape"]
    etas = escape_by_step["details"]["marks"]
    b = next(iter(escape_by_step["cases"].values()))["constants"]["b"]
    t0s = SUMMARIES["theorem2/escape"]["details"]["marks"]
    lemma4 = SUMMARIES["theorem1/initialization"]["claims"][0]["numbers"]
    theorem2 = SUMMARIES["theorem2/one_component"]["claims"][0]["numbers"]
    rate = fits("theorem1/ten_components")["rate / paper's rate"]["estimate"]
    slope = fits("theorem2/one_component")["slope of ln mean in ln(t + t₀)"]["estimate"]
    quoted = {
        "theorem1": [f"{rate:.1f} times"],
        "proposition1": [number(eta * b) for eta in etas.values()],
        "lemma4": [number(lemma4["bound"]), f"{lemma4['count']} of {lemma4['trials']:,}"],
        "theorem2": [f"−{-slope:.2f}", number(theorem2["judged_until"]), number(theorem2["last_ratio"])],
        "proposition4": [number(t0s["paper"]), f"about {t0s['achieved']:.0f} "],
    }
    for claim_id, texts in quoted.items():
        for text in texts:
            assert text in row(FINDINGS, claim_id)[1]


def ratios(claim_id, name):
    """Each value of one of a claim's numbers, from every run that has it."""
    claims = [
        claim for summary in SUMMARIES.values() for claim in summary["claims"] if claim["id"] == claim_id
    ]
    return [claim["numbers"][name] for claim in claims if claim["numbers"].get(name)]


def test_the_readme_quotes_the_best_and_the_worst_of_each_bound():
    words = " ".join(README.split())
    assert {f"{ratio:.1f}" for ratio in ratios("theorem1", "rate_ratio")} == {"4.0"}
    problems = len(ratios("theorem1", "rate_ratio"))
    assert f"4.0 times as fast as it promises, on each of {problems} problems" in words

    at_d_3, at_d_100 = (
        SUMMARIES[f"theorem2/{run}"]["claims"][0]["numbers"]["last_ratio"]
        for run in ("one_component", "ten_components")
    )
    worst = max(ratios("theorem2", "last_ratio"))
    assert f"about {round(at_d_3, -3):,.0f} times too high at d = 3" in words
    assert f"about {number(at_d_100, 1)} times too high at d = 100" in words
    assert f"{number(worst, 1)} times on the worst" in words

    beside_the_paper = [
        *ends_where_it_holds("theorem1", of="theorem1_any_start"),
        *ends_where_it_holds("theorem2", of="theorem2_variance"),
    ]
    assert f"between {min(beside_the_paper):.0f} and {max(beside_the_paper):.0f} times" in words
    ends = ratios("theorem1_any_start", "last_ratio")
    levels = ratios("theorem2_variance", "last_ratio")
    assert f"by up to {number(max(*ends, *levels), 2)} times" in words

    rates = ratios("theorem1_any_start", "rate_ratio")
    assert f"{min(rates):.2f} to {max(rates):.2f} times" in row(FINDINGS, "theorem1_any_start")[1]
    assert f"{number(min(ends))} to {number(max(ends))} times" in row(FINDINGS, "theorem1_any_start")[1]
    assert f"{min(levels):.2f} to {max(levels):.0f} times" in row(FINDINGS, "theorem2_variance")[1]


def ends_where_it_holds(theorem, *, of):
    """The last ratio of one bound to the mean, on each problem on which a theorem of the paper's has one too."""
    for summary in SUMMARIES.values():
        ends = {
            (claim["id"], claim["case"]): claim["numbers"].get("last_ratio") for claim in summary["claims"]
        }
        yield from (ends[of, case] for case in summary["cases"] if ends.get((theorem, case)))


def test_the_readmes_count_of_errata():
    errata = [claim["evidence"] for claim in SUMMARIES["audit"]["claims"] if claim["verdict"] == "violated"]
    assert sorted(errata) == ["certified"] + 5 * ["exact"]
    assert "six statements in its appendix are false as printed. Five have" in README


def test_the_readmes_plots_can_be_drawn_again():
    runs = re.findall(r"\(results/reference/(\w+/\w+)/\w+\.png\)", README)
    assert runs
    for run in runs:
        assert any(axes.has_data() for axes in load(REFERENCE / run).plot().axes), run


@pytest.mark.parametrize(
    "run",
    [
        "theorem2/one_component",
        "theorem2/two_components",
        "theorem2/ten_components",
        "theorem2/ill_conditioned",
        "beyond/theorem2_digits",
        "theorem2/sharp_t0",
    ],
)
def test_the_table_of_theorem2(run):
    case = SUMMARIES[run]["cases"]["main"]
    slope = fits(run)["slope of ln mean in ln(t + t₀)"]
    level = fits(run)["(t + t₀)·mean"]
    assert row(SIMULATIONS, run.split("/")[1]) == [
        case["method"],
        number(case["constants"]["t0"]),
        number(case["steps"]),
        with_interval(slope),
        with_interval(level),
        number(level["expected"]),
    ]


def test_the_numbers_quoted_for_leaps():
    assert (
        with_interval(fits("theorem2/one_component")["mean by leaps / mean by single steps"]) in SIMULATIONS
    )
    at_d_100 = SUMMARIES["theorem2/ten_components"]["claims"][0]["numbers"]
    assert number(at_d_100["last_ratio"]) in row(FINDINGS, "theorem2")[1]


@pytest.mark.parametrize("case", ["t0_40", "t0_80", "t0_160", "t0_320"])
def test_the_table_of_escapes(case):
    assert row(SIMULATIONS, case)[0] == with_interval(SUMMARIES["theorem2/escape"]["cases"][case]["escape"])


@pytest.mark.parametrize(("column", "data"), list(enumerate(["rank_k", "full_rank", "digits"])))
def test_the_table_of_other_algorithms(column, data):
    summary = SUMMARIES[f"beyond/compare_{data}"]
    ranking = summary["details"]["ranking"]
    assert ranking
    for place, rules in enumerate(ranking, 1):
        for rule in rules:
            estimates = [number(fit["estimate"]) for fit in summary["measurements"] if fit["case"] == rule]
            mean, median = estimates[:2]
            assert row(SIMULATIONS, rule)[column] == f"{place}: {median} ({mean})"
    pairs = {(pair["first"], pair["second"]): pair for pair in summary["details"]["pairs"]}
    for rule in "implicit_krasulina", "oja":
        pair = pairs[rule, "krasulina"]
        ratio = with_interval(pair | {"estimate": pair["ratio"]})
        assert row(SIMULATIONS, f"{rule} ÷ krasulina")[column] == ratio


def test_how_close_this_projects_bounds_come():
    rank_k = load(REFERENCE / "theorem1/ten_components").trajectories
    full_rank = load(REFERENCE / "theorem2/one_component").trajectories
    assert (rank_k["bound_theorem1_any_start"] / rank_k["mean"]).max() <= 1.01
    assert (full_rank["bound_theorem2_variance"] / full_rank["prediction"]).between(1, 1.02).all()
    assert round(SUMMARIES["theorem2/escape"]["details"]["marks"]["drift"]) == 77


def test_the_other_papers():
    (claim,) = SUMMARIES["papers/huang_niles_weed_ward"]["claims"]
    assert f"{round(claim['numbers']['last_ratio'], -3):,.0f} times the mean" in PAPERS
    searches = [
        summary["claims"][0]
        for run, summary in SUMMARIES.items()
        if summary["experiment"] == "search" and "papers" in run
    ]
    assert {claim["id"]: claim["verdict"] for claim in searches} == {
        "huang_niles_weed_ward": "holds",
        "jain": "holds",
        "xu": "violated",
        "xu_repaired": "holds",
        "zhang_balzano": "violated",
        "zhang_balzano_isotropic": "holds",
    }


@pytest.mark.parametrize("run", ["jain_in_the_limit", "jain", "jain_search"])
def test_the_table_of_least_constants(run):
    numbers = SUMMARIES[f"papers/{run}"]["claims"][0]["numbers"]
    assert row(PAPERS, run)[:2] == [number(numbers["least_constant"]), number(numbers["least_constant_low"])]


def test_what_the_manual_says_of_the_growth_of_jains_constant():
    growth = SUMMARIES["papers/jain_search"]["claims"][0]["numbers"]["growth"]
    trends = {name: ladder["trend"] for name, ladder in growth.items()}
    assert trends.pop("gap") == "unclear"
    assert set(trends.values()) == {"does not grow"}


def test_the_claims_that_are_proved_are_marked():
    listed = re.findall(r"(?m)^\| `(\w+)` \| \w+ \|", FINDINGS)
    marked = [name for name in listed if row(FINDINGS, name)[-1] == "[proved](../proofs/Statements.v)"]
    assert marked == [name for name in listed if name in PROVED]


def test_the_reference_is_small():
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*")) < 5e6
