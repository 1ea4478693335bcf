"""A claim's own parameters, unknown constant, rule, schedule, batch and step: in a run, in a search, and mistaken."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest

from krasulina_experiments import load

HEADER = """\
import numpy as np
from krasulina_core import BatchRule, Hypothesis, MeanBound, Range, Rule, TailBound
class Shrinking(Rule):
    # It divides tan θ by 1 + η·rate at each step, whatever the sample.
    def __init__(self, rate): self.rate = rate
    def step(self, W, x, eta):
        W = W.copy()
        W[0, 0] *= 1 + eta * self.rate
        return W / np.linalg.norm(W)
def one_component(s):
    return [Hypothesis("k = 1", s.spectrum.k, "==", 1), Hypothesis("k′ = 1", s.rows, "==", 1)]
"""
FIRST_LINE = HEADER.count("\n") + 1
RUN = "--config-dir . experiment=trajectories claim=mine data.k=1 data.d=2 init.distance=0.5 trials=16 workers=1"
SEARCH = "--config-dir . experiment=search claim=mine workers=1"

# From Δ⁰ = ½, tan²θ is (1 + η·rate)^(−2T) at step T.
BRINGS_ALL = """Mine = MeanBound(id="mine", metric="tangents", unknown=Range(1e-3, 100),
    parameters={"rate": Range(0.25, 4), "T": Range(1, 100, whole=True)},
    rule=lambda s: Shrinking(s.rate), schedule=lambda s: 1 / s.T, at=lambda s: s.T,
    bound=lambda s, t: s.C * np.exp(-2 * s.rate))"""


def write(code):
    Path("mine.py").write_text(HEADER + code, encoding="utf-8")
    Path("claim").mkdir(exist_ok=True)
    Path("claim/mine.yaml").write_text("_target_: mine.Mine")


def mean(options, bound="0.5"):
    return f"Mine = MeanBound(id='mine', bound=lambda s, t: {bound}, {options})"


@pytest.fixture
def judged(krasulina):
    """Runs the command, and gives the one claim and its case as they were saved."""
    folders = iter(range(100))

    def call(line, status=0):
        folder = f"run{next(folders)}"
        krasulina(f"{line} hydra.run.dir={folder}", status=status)
        summary = json.loads(Path(folder, "summary.json").read_text())
        (claim,) = [claim for claim in summary["claims"] if claim["origin"] == "user"]
        return claim, summary["cases"].get(claim["case"])

    return call


# ---- In a run


@pytest.mark.parametrize(
    ("keys", "rate", "T"), [("", 1, 10), ("parameters.rate=2 parameters.T=3.5", 2, 4), ("steps=500", 1, 10)]
)
def test_a_run_takes_the_claims_rule_schedule_and_step_at_its_parameters(judged, keys, rate, T):
    write(BRINGS_ALL)
    claim, case = judged(f"{RUN} {keys}")
    numbers = claim["numbers"]
    assert claim["verdict"] == "holds"
    assert numbers["parameters"] == {"rate": rate, "T": T}
    assert numbers["judged_from"] == numbers["judged_until"] == T
    assert numbers["least_constant"] == pytest.approx(
        (1 + rate / T) ** (-2 * T) / math.exp(-2 * rate), rel=2e-4
    )
    assert (case["algorithm"], case["constants"]["eta"]) == ("rule_of_mine", 1 / T)
    assert claim["note"].startswith(f"with C = 100, rate = {rate}, T = {T}: ")


def test_keys_that_choose_otherwise_are_obeyed_and_named(judged):
    write(BRINGS_ALL)
    claim, case = judged(f"{RUN} schedule.eta=0.2")
    assert claim["numbers"]["least_constant"] == pytest.approx(1.2**-20 / math.exp(-2), rel=2e-4)
    assert claim["note"].startswith("for another schedule than its own: ")

    claim, case = judged(f"{RUN} algorithm=krasulina")
    assert (case["algorithm"], case["constants"]["eta"]) == ("krasulina", 0.1)
    assert claim["changes"]["replaced"] == "rule"


def test_an_experiment_file_chooses_as_a_key_does(judged):
    write(BRINGS_ALL)
    Path("experiment").mkdir()
    Path("experiment/own.yaml").write_text(
        "# @package _global_\ndefaults: [trajectories, _self_]\nschedule: {eta: 0.2}"
    )
    claim, case = judged(RUN.replace("trajectories", "own"))
    assert (claim["changes"]["replaced"], case["constants"]["eta"]) == ("schedule", 0.2)


def test_a_schedule_may_be_a_function_and_a_batch_is_rounded_up(judged):
    options = (
        "schedule=lambda s: lambda t: 1 / t, batch=lambda s: 1 / s.eps, parameters={'eps': Range(0.01, 1)}"
    )
    write(
        mean(f"{options}, hypotheses=lambda s: [Hypothesis('N', s.batch, '==', 4)]", "0.5 / (t + 1) ** 0.5")
    )
    claim, case = judged(f"{RUN} parameters.eps=0.3 steps=9")
    assert (claim["verdict"], case["batch"]) == ("holds", 4)
    # On data of rank 1, a step of Algorithm 1 of size η multiplies tan θ by (1 − η cos²θ)/(1 + η sin²θ).
    tangent = 1.0
    for t in range(1, 10):
        squared_sine = tangent**2 / (1 + tangent**2)
        tangent *= (1 - (1 - squared_sine) / t) / (1 + squared_sine / t)
    assert load("run0").trajectories["mean"].iloc[-1] == pytest.approx(tangent**2 / (1 + tangent**2))


def test_a_range_follows_its_unit_and_nothing_is_claimed_outside_it(judged):
    write(mean("parameters={'level': Range(1, 4, unit=lambda s: s.initial_distance / 2)}", "s.level"))
    claim, _ = judged(f"{RUN} steps=5")
    assert claim["numbers"]["parameters"] == {"level": 0.5}
    claim, _ = judged(f"{RUN} steps=5 parameters.level=0.01")
    assert (claim["verdict"], claim["note"]) == ("not_applicable", "needs 0.25 ≤ level ≤ 1")


@pytest.mark.parametrize(
    ("keys", "words"), [("steps=9", "use steps=10"), ("judge_from=11", "before judge_from")]
)
def test_a_run_that_misses_the_one_step_says_so(judged, keys, words):
    write(BRINGS_ALL)
    claim, _ = judged(f"{RUN} {keys}")
    assert claim["verdict"] == "inconclusive"
    assert words in claim["note"]


def test_a_claim_about_one_step_is_not_judged_at_another(judged):
    claim_text = "Mine = TailBound(id='mine', threshold=lambda s, t: 1e-6, probability=lambda s, t: 0.5, {})"
    write(claim_text.format("at=lambda s: 1237"))
    claim, _ = judged(f"{RUN} schedule.eta=0.01 steps=5000")
    assert (claim["verdict"], claim["numbers"]["at"]) == ("holds", 1237)
    write(claim_text.format(""))
    judged(f"{RUN} schedule.eta=0.01 steps=5000 trials=64", status=3)


def test_over_every_path_the_constant_is_its_own_lower_limit(judged):
    write(BRINGS_ALL)
    claim, _ = judged(f"{RUN} exact=true")
    assert claim["evidence"] == "exact"
    for name in "least_constant", "least_constant_low":
        assert claim["numbers"][name] == pytest.approx(1.1**-20 / math.exp(-2), rel=2e-4)


def test_a_sweep_over_a_parameter_lists_the_least_constants(krasulina):
    write(BRINGS_ALL)
    krasulina(f"-m {RUN} parameters.T=1,2 hydra.sweep.dir=swept", status=0)
    table = pd.read_csv("swept/sweep.csv")
    assert table["least_constant.mine"].tolist() == pytest.approx(
        [math.e**2 / 4, math.e**2 / 1.5**4], rel=2e-4
    )


def test_a_schedule_object_stays_a_suggestion_as_in_version_0_2(judged):
    write("from krasulina_core.schedules import Constant\n" + mean("schedule=lambda s: Constant(0.7)"))
    _, case = judged(f"{RUN} steps=5")
    assert case["constants"]["eta"] != 0.7


# ---- Mistakes

MISTAKES = {
    "a field's name": (mean("parameters={'delta': Range(0.1, 1)}"), "would hide s.delta"),
    "a property's name": (mean("parameters={'eta': Range(0.1, 1)}"), "would hide s.eta"),
    "the constant's name": (mean("parameters={'C': Range(0.1, 1)}"), "would hide s.C"),
    "no name for a key": (mean("parameters={'a.b': Range(0.1, 1)}"), "a parameter's name"),
    "a pair for a range": (mean("parameters={'eps': (0.1, 1)}"), "must be a Range"),
    "a range from 0": (mean("parameters={'eps': Range(0, 1)}"), "0 < low"),
    "a range backwards": (mean("unknown=Range(5, 1)"), "0 < low ≤ high"),
    "a constant with a unit": (mean("unknown=Range(1, 5, unit=lambda s: s.b)"), "has no unit"),
    "a negative unit": (mean("parameters={'eps': Range(1, 2, unit=lambda s: -1)}"), "must give a positive"),
    "a bound that falls": (mean("unknown=Range(1, 5)", "0.5 / s.C"), "must grow with s.C"),
    "a bound without its constant": (mean("unknown=Range(1, 5)", "0.5"), "never reads s.C"),
    "another C": (mean("unknown=Range(1, 5)", "(lambda C: 0.5 * C)(2)"), "never reads s.C"),
    "a constant elsewhere": (mean("unknown=Range(1, 5), at=lambda s: s.C"), "s.C is given only"),
    "a misspelt parameter": (mean("parameters={'eps': Range(1, 2)}, at=lambda s: s.esp"), "has no esp"),
    "a batch of 0": (mean("batch=lambda s: 0"), "positive number of samples"),
    "a batch of NaN": (mean("batch=lambda s: np.nan"), "positive number of samples"),
    "a step of 0": (mean("at=lambda s: 0"), "positive number of steps"),
    "a step that never comes": (mean("at=lambda s: np.inf"), "positive number of steps"),
    "a negative step size": (mean("schedule=lambda s: -0.1"), "positive step size"),
    "a class for a rule": (mean("rule=lambda s: Shrinking"), "must give a krasulina_core.Rule"),
    "a rule and algorithms": (mean("rule=lambda s: Shrinking(1), algorithms=['oja']"), "not both"),
}


@pytest.mark.parametrize("command", [RUN, SEARCH], ids=["run", "search"])
@pytest.mark.parametrize(("code", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_with_its_line_before_anything_is_written(krasulina, command, code, words):
    write(code)
    krasulina(f"{command} hydra.run.dir=out").assert_refused(words, f"mine.py, line {FIRST_LINE}")
    assert not Path("out").exists()


def test_a_constant_that_a_helper_reads_only_on_other_problems_is_no_mistake(judged):
    helper = "def noise(s): return s.C * s.noise if s.noise else 0\n"
    write(helper + mean("unknown=Range(1, 5)", "0.6 + noise(s)"))
    claim, _ = judged(f"{RUN} steps=20")
    assert claim["numbers"]["least_constant"] == 0


@pytest.mark.parametrize(
    ("keys", "words"),
    [("parameters.rat=1", "Did you mean rate?"), ("parameters.rate=fast", "parameters.rate must")],
)
def test_a_bad_key_is_refused(krasulina, keys, words):
    write(BRINGS_ALL)
    krasulina(f"{RUN} {keys}").assert_refused(words)


def test_a_schedule_with_no_value_outside_the_hypotheses_names_them(krasulina):
    write(
        mean(
            "schedule=lambda s: 0.1 - s.delta, hypotheses=lambda s: [Hypothesis('δ < 0.1', s.delta, '<', 0.1)]"
        )
    )
    krasulina(f"{RUN} delta=0.3").assert_refused("positive step size", "which needs δ < 0.1")


def test_claims_share_a_run_only_if_they_bring_the_same(krasulina):
    claims = "Mine = [MeanBound(id=name, bound=lambda s, t: 0.5, schedule={}) for name in 'ab']"
    write("step = lambda s: 0.1\n" + claims.format("step"))
    krasulina(f"{RUN} steps=5", status=0)
    write(claims.format("lambda s: 0.1"))
    krasulina(f"{RUN} steps=5").assert_refused("a and b bring different", "judge=a")
    krasulina(f"{RUN} steps=5 judge=b", status=0)


def test_a_claim_that_is_judged_under_what_another_brings_says_so(krasulina):
    write("""Mine = [
    MeanBound(id="brings", batch=lambda s: np.inf, schedule=lambda s: 0.5, bound=lambda s, t: 0.6),
    MeanBound(id="plain", bound=lambda s, t: 0.6),
]""")
    krasulina(f"{RUN} steps=20 hydra.run.dir=run", status=0)
    notes = {claim["id"]: claim["note"] for claim in load("run").claims}
    assert notes["plain"].startswith("for the schedule and batch of the claim brings: ")
    assert not notes["brings"].startswith("for ")


@pytest.mark.parametrize(("probability", "too_few"), [(1 / 17, True), (1 / 16, False)])
def test_a_quantile_beyond_the_trials_gives_no_estimate_of_the_constant(krasulina, probability, too_few):
    write(f"""Mine = TailBound(id="mine", unknown=Range(1e-3, 100), at=lambda s: 5,
    threshold=lambda s, t: s.C / 1000, probability=lambda s, t: {probability})""")
    ended = krasulina(f"{RUN} schedule.eta=0.5 hydra.run.dir=run", status=0)
    (claim,) = load("run").claims
    assert claim["numbers"]["too_few_for_constant"] is too_few
    assert ("that it allows is" in claim["note"]) is not too_few
    assert ("least C ≥" in ended.out) is too_few


@pytest.mark.filterwarnings("error")
def test_an_error_of_zero_at_the_claims_step_is_drawn(judged):
    write("""Mine = TailBound(id="mine", at=lambda s: 60, schedule=lambda s: 1 / s.b,
    threshold=lambda s, t: 0.01, probability=lambda s, t: 0.1)""")
    judged(f"{RUN} data.k=2 data.d=10 init.distance=0.25 trials=128")
    result = load("run0")
    assert result.trajectories["quantile_mine"].iloc[-1] == 0
    figure = result.plot()
    figure.savefig("again.png")
    assert figure.subfigs[1].axes[0].get_ylim()[0] <= 0


@pytest.mark.parametrize("line", [RUN, SEARCH])
def test_a_unit_cannot_read_the_batch_that_the_claim_brings(krasulina, line):
    write(mean("parameters={'T': Range(1, 10, unit=lambda s: s.batch)}, batch=lambda s: 100"))
    assert "parameters are worked out first, then its batch" in krasulina(line, status=2).err


# ---- In a search


@pytest.mark.parametrize(
    ("most", "verdict", "words"),
    [(30, "holds", "tested for T from "), (1e12, "inconclusive", "it was tested only for T from ")],
)
def test_a_range_that_is_mostly_out_of_reach_rules_out_holds(judged, most, verdict, words):
    write(f"""Mine = MeanBound(id="mine", metric="tangents", hypotheses=one_component,
    parameters={{"T": Range(2, {most}, whole=True)}},
    rule=lambda s: Shrinking(1), schedule=lambda s: 1 / s.T, at=lambda s: s.T,
    bound=lambda s, t: s.initial("tangents") / 2)""")
    claim, _ = judged(f"{SEARCH} search.problems=150")
    assert claim["verdict"] == verdict
    assert words in claim["note"]


def test_the_search_finds_a_failure_at_a_parameter_and_its_command_repeats_it(judged):
    # With η = 1/T the rule is slower than this unless rate ≤ T, roughly: (1 + x)² ≥ eˣ only up to x = 2.51.
    write("""Mine = MeanBound(id="mine", metric="tangents", hypotheses=one_component,
    parameters={"rate": Range(0.01, 5), "T": Range(1, 1000, whole=True)},
    rule=lambda s: Shrinking(s.rate), schedule=lambda s: 1 / s.T, at=lambda s: s.T,
    bound=lambda s, t: s.initial("tangents") * np.exp(-s.rate))""")
    found, _ = judged(f"{SEARCH} algorithm=oja schedule=inverse_time", status=3)
    values = found["numbers"]["parameters"]
    assert values["T"] == 1
    assert values["rate"] in (3, 4, 5)

    again, case = judged(found["numbers"]["command"], status=3)
    assert again["numbers"]["parameters"] == values
    assert (case["algorithm"], again["changes"]["replaced"]) == ("rule_of_mine", "")
    assert sum("had no effect" in note for note in load("run0").summary["notes"]) == 2


def test_the_search_meets_a_hypothesis_on_a_parameter_and_takes_no_other_schedule(judged):
    # This is true for ηb ≤ 2 alone, and the hypothesis is on the parameter from which the claim makes its step.
    write("""Mine = MeanBound(id="mine", parameters={"size": Range(0.01, 100)}, schedule=lambda s: s.size / s.b,
    hypotheses=lambda s: [
        Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
        Hypothesis("b < ∞", s.b, "<", np.inf),
        Hypothesis("size = 2", s.size, "==", 2),
    ],
    bound=lambda s, t: s.initial_distance * 1.000001)""")
    claim, case = judged(f"{SEARCH} search.problems=60")
    assert claim["verdict"] == "holds"
    assert case["constants"]["eta"] * case["constants"]["b"] == pytest.approx(2)


# Algorithm 1 under the step 2/(gap·(t₀ + t)) ends at a mean of (4/3) Σⱼ λ₁λⱼ/(gap²·t) on `signs`, if the λⱼ are equal.
NOISE_TERM = """
def t0(s): return 400 * (s.b / s.spectrum.gap) ** 2
def schedule(s): return lambda t, offset=t0(s): 2 / (s.spectrum.gap * (offset + t))
def bound(s, t):
    gap, lambda_1, n = s.spectrum.gap, s.spectrum.lambda_1, t0(s) + t
    return s.C * (s.initial_distance * (t0(s) / n) ** 2 + {noise})
Mine = MeanBound(id="mine", unknown=Range(1e-3, 1e9), conditional=True, schedule=schedule, bound=bound,
    hypotheses=lambda s: [*one_component(s), Hypothesis("b < ∞", s.b, "<", np.inf),
        Hypothesis("Δ⁰ ≤ 1/4", s.initial_distance, "<=", 0.25), Hypothesis("τ ≤ 1/2", s.tau, "<=", 0.5)])
"""


def test_a_constant_that_keeps_growing_is_no_support_and_its_exponents_are_right(judged):
    # The true term has b² or so where this has λ₁, so it is wrong by the factors d and λ₁.
    write(NOISE_TERM.format(noise="(s.b / s.spectrum.trace) ** 2 * lambda_1 / (gap**2 * n)"))
    claim, _ = judged(f"{SEARCH} search.problems=200")
    growth = claim["numbers"]["growth"]
    assert claim["verdict"] == "inconclusive"
    for name in "d", "large_scale":
        assert growth[name]["trend"] == "grows"
        assert growth[name]["low"] < 1 < growth[name]["high"] + 0.05
    assert growth["horizon"]["trend"] != "grows"
    assert growth["small_scale"]["trend"] == "does not grow"
    assert claim["numbers"]["least_constant_low"] > 1e4
    assert "keeps growing with the dimension" in claim["note"]
