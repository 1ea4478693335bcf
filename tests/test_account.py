"""What the report's page and the end of a suite tell first, and what they fold away."""

import html
import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

from krasulina_core.theory.registry import BUILT_IN
from krasulina_experiments import commands, run
from krasulina_experiments.config.suites import read_suite
from krasulina_experiments.report import build_report
from krasulina_experiments.report.mathematics import prose, typeset
from krasulina_experiments.store.saved import read_summary
from krasulina_experiments.store.summary import Measurement
from krasulina_experiments.terminal.overview import show_briefly, show_conclusions
from krasulina_experiments.verdicts import paper
from krasulina_experiments.verdicts.account import Account

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results/reference"
SMALL = ["data.d=5", "data.k=2", "data.condition=3", "trials=128", "steps=3000", "workers=1"]
# A symbol, a function, a number or a sign in the text of a formula.
TOKEN = re.compile(r"min|max|exp|gap|Δ⁰|λ₁|λₖ|t₀|√2|\d+|\S")
SIGNS = {
    "−": "-", "·": "*", "^": "**", "²": "**2", "³": "**3", "{": "(", "[": "(", "}": ")", "]": ")",
    "√2": "(2**0.5)",
}  # fmt: skip


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A small run of each theorem."""
    return {
        name: run(name, [*SMALL, f"hydra.run.dir={tmp_path_factory.mktemp(name)}"])
        for name in ("theorem1", "theorem2")
    }


@pytest.fixture(params=["page", "terminal"])
def told(request, tmp_path, capsys):
    """The words that a reader sees of some summaries: on the page with its folds closed, or at the end of a suite."""

    def tell(*summaries):
        if request.param == "terminal":
            capsys.readouterr()
            show_conclusions({str(number): summary for number, summary in enumerate(summaries)})
            out = capsys.readouterr().out
            assert max(map(len, out.splitlines())) <= 100
            return " ".join(out.split())
        for number, summary in enumerate(summaries):
            folder = tmp_path / f"runs/run_{number}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "summary.json").write_text(summary.model_dump_json(), encoding="utf-8")
        return unfolded(build_report([tmp_path / "runs"], tmp_path / "out"))

    return tell


def unfolded(page):
    markup = page.read_text(encoding="utf-8").partition("<body>")[2]
    markup = re.sub(r"</summary>.*?</details>", "", markup, flags=re.DOTALL)
    markup = re.sub(r"<math.*?</math>", " FORMULA ", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def edited(summary, claim_id, **fields):
    """A copy of a summary, with some fields of one claim changed."""
    claims = [claim.model_copy(update=fields) if claim.id == claim_id else claim for claim in summary.claims]
    return summary.model_copy(update={"claims": claims}, deep=True)


def evaluate(formula, values):
    """The value of a formula's text, in which symbols that stand side by side are multiplied."""
    functions = {"min": min, "max": max, "exp": math.exp}
    code = ""
    for token in TOKEN.findall(formula):
        word = f"({values[token]!r})" if token in values else SIGNS.get(token, token)
        if re.search(r"[\d)]$", code) and re.match(r"[\w(]", word):
            code += "*"
        code += word
    return eval(code, {"__builtins__": {}}, functions)


def symbols_of(result):
    """The values that the statements' symbols have at the last step of a run. Σ has the eigenvalues of its case."""
    case = result.typed.cases["main"]
    return {
        "d": case.d, "k": case.k, "t": case.steps, "τ": case.tau, "δ": case.delta, "L": -math.log(case.delta),
        "Δ⁰": case.initial_distance, "b": case.constants["b"], "gap": case.spectrum["gap"],
        "λ₁": case.spectrum["lambda_1"], "λₖ": case.spectrum["lambda_k"],
    }  # fmt: skip


def right_side(line):
    return re.split(" [≤≥=] ", line.text)[-1]


def test_theorem_1_as_it_is_shown_gives_the_step_and_the_bound_of_a_run(runs):
    result = runs["theorem1"]
    values = symbols_of(result)
    values["F"] = math.hypot(values["λ₁"], values["λₖ"])
    values["η"] = evaluate(right_side(paper.THEOREM1.hypotheses[0]), values)
    assert values["η"] == pytest.approx(result.typed.cases["main"].constants["eta"])
    (bound,) = paper.THEOREM1.conclusions["theorem1"]
    assert evaluate(right_side(bound), values) == pytest.approx(
        result.trajectories["bound_theorem1"].iloc[-1]
    )


# B is the larger of two terms, and each of these spectra makes a different one the larger.
@pytest.mark.parametrize("eigenvalues", [[1, 0.6, 0.5], [1, 1, 0.001]])
def test_theorem_2_as_it_is_shown_gives_the_constants_and_the_bound_of_a_run(eigenvalues):
    keys = [
        "data=spectrum",
        f"data.eigenvalues={eigenvalues}",
        "data.k=2",
        "trials=2",
        "steps=9",
        "workers=1",
    ]
    result = run("theorem2", keys)
    constants = result.typed.cases["main"].constants
    values = symbols_of(result) | {"F": math.hypot(*eigenvalues), "c": constants["c"]}
    limits, noise = paper.THEOREM2.hypotheses
    values["B"] = evaluate(right_side(noise), values)
    values["t₀"] = evaluate(right_side(limits), values)
    assert (values["B"], values["t₀"]) == pytest.approx((constants["B"], constants["t0"]))

    values["β"] = evaluate("2c·gap·τ", values)
    values["n"] = evaluate("t₀ + t + 1", values)
    (bound,) = paper.THEOREM2.conclusions["theorem2"]
    assert evaluate(right_side(bound), values) == pytest.approx(
        result.trajectories["bound_theorem2"].iloc[-1]
    )


@pytest.mark.parametrize("theorem", paper.THEOREMS, ids=lambda theorem: theorem.id)
def test_every_symbol_of_a_theorem_is_defined_and_typeset(theorem):
    lines = [*theorem.hypotheses, *(line for lines in theorem.conclusions.values() for line in lines)]
    glossary = " ".join(term for term, _ in [*paper.PROBLEM_SYMBOLS, *paper.BASIN_SYMBOLS])
    defined = set(TOKEN.findall(glossary)) | {"E", "P", "min", "max", "exp"}
    words = " ".join(line.words for line in lines)
    defined |= set(re.findall(r"(\S+) (?==|stands for|and t₀ satisfy|satisfy)", words))
    for line in lines:
        used = {token for token in TOKEN.findall(line.text) if token[0].isalpha()}
        assert used <= defined
        assert typeset(line.latex).startswith("<math")
        assert "\\" not in typeset(line.latex)


def test_each_built_in_claim_belongs_to_a_theorem_and_has_a_title_of_its_own():
    listed = [name for theorem in paper.THEOREMS for name in (*theorem.conclusions, *theorem.own_bounds)]
    assert sorted(listed) == sorted(BUILT_IN)
    own = [claim for claim in BUILT_IN.values() if claim.source == "this project"]
    assert {claim.id for claim in own if claim.shape == "mean"} == set(paper.GAINS)
    assert len({claim.title for claim in own}) == len(own)
    assert not any(re.search("Theorem|Proposition", claim.title) for claim in own)


def test_the_paper_comes_first_with_one_bound_of_this_projects(runs, told):
    text = told(runs["theorem1"].typed)
    assert "assembled from the appendix" in text
    order = [
        "The algorithm",
        "Frobenius",
        "Suppose that Σ has rank k",
        "d = 5, k = 2, with 128 trials of 3,000 steps",
        "Problems with d over 5 or k over 2",
        "“Any-start bound”",
        "2 more bounds of this project's, 1 claim that no problem here tests",
    ]
    places = [text.index(words) for words in order]
    assert places == sorted(places)
    for unused in "Theorem 2", "t₀", "leaps", "Large-step", "random start", "not applicable", "theorem1_":
        assert unused not in text


def test_the_worst_case_stands_beside_the_best_and_says_if_it_is_approximate(runs, told):
    stepping = edited(runs["theorem2"].typed, "theorem2", verdict="holds", numbers={"last_ratio": 20})
    stepping.cases["main"].settled = 10
    leaping = edited(stepping, "theorem2", numbers={"last_ratio": 300}, approximation="leaps")
    leaping.cases["main"].d = 70
    text = told(stepping, leaping)
    assert (
        "20 times the measured error at best (d = 5, k = 2), and 300 at worst (d = 70, k = 2, by leaps)"
        in text
    )
    assert "It holds in these runs (some approximated by leaps)" in text
    assert re.search("Approximated by leaps:? It holds on 1 problem: d = 70", text)
    assert "whole runs step by step with d over 5" in text
    assert "many tiny steps" in text


def test_this_projects_bound_is_compared_with_the_papers_only_where_both_apply(runs, told):
    inside = edited(runs["theorem1"].typed, "theorem1_any_start", numbers={"last_ratio": 2, "rate_ratio": 1})
    outside = edited(inside, "theorem1_any_start", numbers={"last_ratio": 700, "rate_ratio": 3})
    outside = edited(outside, "theorem1", verdict="not_applicable")
    _, applies, does_not = re.split("where Theorem 1 (?:applies|does not apply)", told(inside, outside))
    assert "rate is the measured one. The bound ends at 2.00 times the measured error." in applies
    assert "rate is 3.00 times too slow. The bound ends at 700 times" in does_not


def test_slopes_by_single_steps_and_by_leaps_are_told_apart(runs, told):
    stepping = edited(runs["theorem2"].typed, "theorem2", verdict="holds")
    stepping.cases["main"].settled = 10
    fit = {"first": 10, "last": 3000, "expected": -1, "agrees": True, "low": -1.25, "high": -0.75}
    stepping.measurements = [Measurement(case="main", name="", quantity="slope", estimate=-0.9, **fit)]
    leaping = edited(stepping, "theorem2", approximation="leaps")
    leaping.measurements[0].estimate = -1.1
    text = told(stepping, leaping, leaping)
    assert "−0.90 (99.9% interval −1.25 to −0.75) step by step, and −1.10 (2 problems) by leaps" in text
    stepping.cases["main"].settled = 10**9
    assert "Measured slope" not in " ".join(fact.label for fact in Account({"": stepping}).chapters[0].facts)


def test_a_suites_line_says_why_a_theorem_does_not_apply(capsys):
    result = run("theorem1", [*SMALL, "steps=5", "schedule=theorem1_sharp"])
    capsys.readouterr()
    show_briefly(result)
    assert "Theorem 1 (unmet: η ≤ the paper's largest step)" in " ".join(capsys.readouterr().out.split())


def test_no_line_of_the_page_breaks_within_a_formula():
    assert prose("at most 1 − τ, for d = 30").split(" ") == [
        "at",
        "most",
        "1\xa0−\xa0τ,",
        "for",
        "d\xa0=\xa030",
    ]


@pytest.mark.parametrize(
    ("claim_id", "fields", "words"),
    [
        (
            "theorem1_sharp",
            {"verdict": "violated"},
            "“Large-step bound” is proved by machine. In simulation it is v",
        ),
        (
            "proposition1",
            {"verdict": "inconclusive"},
            "seldom lost) is proved by machine. In simulation it is not s",
        ),
        (
            "theorem1_sharp",
            {"origin": "user", "proof": None, "source": ""},
            "Your claim “Large-step bound” holds",
        ),
        ("theorem1_gaussian_start", {"origin": "user", "source": ""}, "random start” was not tested"),
    ],
)
def test_a_surprise_or_a_users_claim_is_never_folded(runs, told, claim_id, fields, words):
    assert words in told(edited(runs["theorem1"].typed, claim_id, **fields))


def test_every_one_of_many_surprises_is_told(runs, told):
    summary = runs["theorem1"].typed
    fields = {"origin": "user", "verdict": "violated", "proof": None}
    guesses = [summary.claims[0].model_copy(update=fields | {"title": f"Guess {n}"}) for n in range(9)]
    text = told(summary.model_copy(update={"claims": guesses}))
    assert len(set(re.findall(r"Guess \d", text))) == len(guesses)
    # A user's claim may have the theorem's id, and is not the theorem.
    assert "Suppose that" not in text


def test_another_rule_is_no_test_of_the_theorem(told):
    text = told(run("theorem1", [*SMALL, "steps=3", "algorithm=oja"]).typed)
    assert re.search(r"Not tested, since no problem here meets its hypotheses \(unmet: \w", text)
    assert "by machine" not in text


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_released_runs_are_told_without_a_proof_that_they_did_not_save(told, release):
    files = sorted((ROOT / "tests/release" / release / "finished").glob("*/summary.json"))
    summaries = [read_summary(file.parent).typed for file in files]
    assert Account({str(file): summary for file, summary in zip(files, summaries, strict=True)}).chapters
    text = told(*summaries)
    assert "Suppose that Σ has rank k" in text
    assert "by machine" not in text


def test_a_refused_run_of_a_suite_is_on_its_page(krasulina, monkeypatch, tmp_path):
    runs = {"made": ["steps=3", "trials=4"], "too_long": ["steps=1e15", "method=steps"]}
    suite = replace(read_suite("theorem1", quick=False), runs=runs)
    monkeypatch.setattr(commands, "read_suite", lambda name, **options: suite)
    assert "Refused: run too_long" in krasulina("--suite theorem1 hydra.run.dir=suite", status=2).out
    assert "The run too_long was refused: " in unfolded(tmp_path / "suite/report.html")


def test_the_page_of_all_the_suites_is_a_short_read(tmp_path):
    text = unfolded(build_report([REFERENCE], tmp_path))
    order = [
        "The algorithm",
        "Suppose that Σ",
        "Figure 1",
        "Suppose that gap",
        "Figure 2",
        "false as printed",
    ]
    places = [text.index(words) for words in order]
    assert places == sorted(places)
    assert "Figure 3" not in text
    assert len(re.findall(r"[^\W\d]{2,}", text)) < 1500
