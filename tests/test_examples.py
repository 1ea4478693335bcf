"""Users' own rules, laws and claims: the worked examples, and the mistakes that people make."""

import runpy
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from krasulina_core import Setting
from krasulina_core.data.atoms import Atoms
from krasulina_core.verification.run_claims import RunClaim
from krasulina_experiments import load, run
from krasulina_experiments.config import claims, mistakes, plugins
from krasulina_experiments.config.compose import compose

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = ["schedule=constant", "schedule.eta=0.1", "data.k=2", "steps=40", "trials=4", "workers=1"]
PAPERS = ("theorem1", "proposition1", "theorem1_sharp", "proposition1_sharp")
TIGHT = ("theorem1_any_start", "theorem1_gaussian_start")

HEADER = """\
import numpy as np
from krasulina_core import Hypothesis, MeanBound, Rule, Sampler, StepInequality, TailBound
def update(W, x, eta):
    s = W @ x
    return np.linalg.qr((W + eta * np.outer(s, x - W.T @ s)).T).Q.T
"""


def rule(step, more=""):
    """A file whose rule has this one-line step, on line 7."""
    return f"class Mine(Rule):\n    def step(self, W, x, eta): {step}\n    {more}"


def bound(arguments="", id="mine", formula="0.5 + 0 * t"):
    """A file whose bound on a mean is on line 6."""
    return f"Mine = MeanBound(id={id!r}, bound=lambda s, t: {formula}, {arguments})"


def tail(arguments="", threshold="0.5", probability="0.5"):
    """A file whose tail bound is on line 6."""
    formulas = f"threshold=lambda s, t: {threshold}, probability=lambda s, t: {probability}"
    return f"Mine = TailBound(id='mine', {formulas}, {arguments})"


def signs(sample="rng.choice([-1.0, 1.0], (n, 3)) * [2, 1, 0]", covariance="[4, 1, 0]", b=5):
    """A file whose sampler draws random signs."""
    return f"Mine = Sampler(sample=lambda rng, n: {sample}, covariance={covariance}, b={b})"


def plug(group, code, yaml="_target_: mine.Mine", name="mine"):
    """Write one Python file and one YAML file in the working folder, and give the override that picks them."""
    Path("mine.py").write_text(HEADER + code, encoding="utf-8")
    Path(group).mkdir(exist_ok=True)
    if group == "data":
        yaml += "\nk: 2"
    Path(group, f"{name}.yaml").write_text(yaml, encoding="utf-8")
    return f"{group}={name}"


def verdicts(result):
    return {claim["id"]: claim["verdict"] for claim in result.claims}


def krasulina(*arguments):
    command = [sys.executable, "-m", "krasulina_experiments", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch, unrendered_figures):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("claim", "verdict"), [("start_is_free", "holds"), ("step_is_free", "violated")])
def test_the_conjectured_bounds(claim, verdict):
    # Near the solution the mean halves at each step here: ln 2 lies between the two rates, 1/2 and 1.
    keys = [f"claim={claim}", "schedule=theorem1_sharp", "trials=1024", "workers=1"]
    assert verdicts(run("theorem1", keys, config_dir=EXAMPLES))[claim] == verdict


def test_a_conjecture_is_not_judged_outside_its_hypotheses():
    result = run("theorem1", ["claim=step_is_free", "data=full_rank", *SMALL], config_dir=EXAMPLES)
    assert verdicts(result)["step_is_free"] == "not_applicable"


def test_an_experiment_that_ignores_conjectures_does_not_judge_them():
    keys = ["claim=start_is_free", "escape.values=[0.1]", "steps=10", "trials=4"]
    result = run("escape", keys, config_dir=EXAMPLES)
    assert {claim["id"] for claim in result.claims} == {"proposition1", "proposition1_sharp"}


def test_the_true_inequality_holds():
    result = run("audit", ["claim=calm_rank_k", "audit.instances=300", "workers=1"], config_dir=EXAMPLES)
    assert verdicts(result) == {"calm_rank_k": "holds"}


def test_the_false_inequality_is_refuted_and_its_counterexample_replays():
    result = run("audit", ["claim=calm_any_rank", "audit.instances=300", "workers=1"], config_dir=EXAMPLES)
    assert [(claim["verdict"], claim["evidence"]) for claim in result.claims] == [("violated", "exact")]
    file = result.path / "counterexamples" / "calm_any_rank.json"
    replayed = krasulina("--config-dir", EXAMPLES, "claim=calm_any_rank", "--replay", file)
    assert replayed.returncode == 3
    assert "calm_any_rank is violated" in replayed.stdout


def test_the_theorems_hold_on_the_example_law():
    # The paper's bound is vacuous here until step 18,000.
    result = run("theorem1", ["data=box", "steps=3e4", "workers=1"], config_dir=EXAMPLES)
    tight = {"theorem1_any_start": "holds", "theorem1_gaussian_start": "not_applicable"}
    assert verdicts(result) == dict.fromkeys(PAPERS, "holds") | tight
    assert result.summary["cases"]["main"]["constants"]["b"] == 1.5**2 + 1


def test_a_law_is_padded_to_each_dimension():
    keys = ["data=box", "dimension.values=[5,8]", "steps=40", "trials=4", "workers=1"]
    cases = run("dimension", keys, config_dir=EXAMPLES).summary["cases"]
    assert [case["d"] for case in cases.values()] == [5, 8]


@pytest.mark.parametrize("problem", [["data=rank_k"], ["data=full_rank_20", "init=gaussian", "init.rows=3"]])
def test_numpy_copies_of_algorithm_1_give_the_built_in_numbers(problem):
    keys = [*problem, *SMALL]
    built_in = run("trajectories", keys).distances("main")
    # Its state is a transposed array, which rounds differently from the copy that a checkpoint holds.
    plain = run("trajectories", [plug("algorithm", rule("return update(W, x, eta)")), *keys], config_dir=".")
    no_momentum = run("trajectories", ["algorithm=momentum", "algorithm.beta=0", *keys], config_dir=EXAMPLES)
    np.testing.assert_allclose(plain.distances("main"), built_in, rtol=1e-9)
    np.testing.assert_allclose(no_momentum.distances("main"), built_in, rtol=1e-9)


def test_one_worker_and_two_agree(monkeypatch):
    keys = ["algorithm=momentum", "data=box", "init=gaussian", "schedule=constant", "steps=600", "trials=4"]
    one = run("trajectories", [*keys, "workers=1"], config_dir=EXAMPLES)
    # So short a run would otherwise stay in this process.
    monkeypatch.setattr("krasulina_experiments.execution.engine.PROCESSES_FROM_SECONDS", 0)
    two = run("trajectories", [*keys, "workers=2"], config_dir=EXAMPLES)
    np.testing.assert_array_equal(one.distances("main"), two.distances("main"))
    assert len(np.unique(one.distances("main")[:, -1])) == 4


def test_the_papers_claims_are_judged_on_another_rule_only_on_request():
    keys = ["algorithm=momentum", "claim=start_is_free", "steps=30", "trials=80", "workers=1"]
    unasked = verdicts(run("theorem1", keys, config_dir=EXAMPLES))
    assert unasked == {**dict.fromkeys(PAPERS + TIGHT, "not_applicable"), "start_is_free": "holds"}
    asked = verdicts(run("theorem1", [*keys, "judge_any_algorithm=true"], config_dir=EXAMPLES))
    assert "not_applicable" not in asked.values()
    assert set(asked) == {*PAPERS, "start_is_free"}


def test_a_rule_with_its_sign_flipped_is_caught():
    # At the paper's step, about 2e-3, the odds Δ/(1 − Δ) grow by 2η a step: from 1/3 to 1 in under 300 steps.
    flipped = plug("algorithm", rule("return update(W, x, -eta)"))
    keys = ["data.d=2", "data.k=1", "steps=400", "trials=24", "workers=1", "hydra.run.dir=flipped"]
    assert krasulina("--config-dir", ".", flipped, "judge_any_algorithm=true", *keys).returncode == 3
    found = verdicts(load("flipped"))
    assert found["proposition1"] == found["theorem1_sharp"] == "violated"


@pytest.mark.parametrize("step", ["return 0 * W", "return W[[0, 0]]", "return W * 1e200"])
def test_a_rule_that_collapses_or_overflows_has_not_converged(step):
    result = run("trajectories", [plug("algorithm", rule(step)), *SMALL], config_dir=".")
    assert result.summary["cases"]["main"]["overflowed"] == 4
    assert result.trajectories["mean"].iloc[-1] == 2
    (note,) = [note for note in result.summary["notes"] if "4 of 4 trials" in note]
    overflows = "1e200" in step
    assert ("overflow" in note) == overflows
    assert ("dependent rows" in note) != overflows


def test_a_title_stays_text_in_the_figure():
    title = r"$\nosuch{x$ <b> | 5% \\"
    result = run("theorem1", [plug("claim", bound(f"title={title!r}")), *SMALL], config_dir=".")
    figure = result.plot()
    # Read as mathematics, the title would raise here.
    figure.savefig("figure.png")
    assert f"{title}: holds" in [text.get_text() for text in figure.findobj(Text)]


def test_an_edited_file_is_read_anew():
    for level, verdict in [(0.5, "holds"), (5, "vacuous")]:
        result = run("theorem1", [plug("claim", bound(formula=f"{level} + 0 * t")), *SMALL], config_dir=".")
        assert verdicts(result)["mine"] == verdict


GOOD = rule("return update(W, x, eta)")
COUNTING = "def init(self, W): return W, 0\n    def basis(self, state): return state[0]"
MISTAKES = {
    "a typo in the file": (("algorithm", GOOD, "_target_: mien.Mine"), "no mien.py in .* Did you mean mine"),
    "a typo in the object": (("algorithm", GOOD, "_target_: mine.Mien"), "has no Mien. Did you mean Mine"),
    "a file name as target": (("algorithm", GOOD, "_target_: mine.py"), "must read file.Object"),
    "a bundled name": (("algorithm", GOOD, "_target_: mine.Mine", "oja"), "name of a bundled one"),
    "a syntax error": (("algorithm", rule("return (")), "SyntaxError.*mine.py, line 7"),
    "no Rule": (("algorithm", "class Mine: pass"), "must be a krasulina_core.Rule"),
    "an exception": (("algorithm", rule("return w")), r"Mine.step failed \(.*mine.py, line 7\): NameError"),
    "a late exception": (
        ("algorithm", rule("return W[0], W[1] + 1 if W[1] < 30 else oops", COUNTING)),
        r"Mine.step failed \(.*mine.py, line 7\): NameError",
    ),
    "bad linear algebra": (("algorithm", rule("return np.linalg.inv(W)")), r"line 7\): LinAlgError"),
    "no return": (
        ("algorithm", rule("W += eta")),
        r"Mine.step must return the state.* not NoneType \(.*line 7\)",
    ),
    "a shape that broadcasts": (("algorithm", rule("return W[0]")), r"from \[\(2, 10\)\] to \[\(10,\)\]"),
    "a complex state": (("algorithm", rule("return W + 0j")), "Mine.step failed.*complex"),
    "no basis": (
        ("algorithm", rule("return W", "def init(self, W): return W, W")),
        "Mine.basis must return",
    ),
    "a count in self": (("algorithm", rule("self.n += 1; return W", "n = 0")), "self.n changes"),
    "a count in a global": (
        ("algorithm", "seen = []\n" + rule("seen.append(x); return update(W, x, eta / len(seen))")),
        "did not repeat itself",
    ),
    "a lock in self": (
        (
            "algorithm",
            "import threading\n" + rule("return W", "def __init__(self): self.a = threading.Lock()"),
        ),
        "sending .* to workers failed",
    ),
    "a cache that workers cannot import": (
        (
            "algorithm",
            "from functools import cache\neye = cache(lambda n: np.eye(n))\n" + rule("return eye(2) @ W"),
        ),
        "sending .* to workers failed",
    ),
    "a sampler's own rng": (
        ("data", signs("np.random.default_rng().choice([-1.0, 1.0], (n, 3)) * [2, 1, 0]")),
        "did not repeat itself",
    ),
    "samples as columns": (("data", signs("rng.choice([-1.0, 1.0], (3, n))")), "must have 3 columns"),
    "a wrong covariance": (("data", signs(covariance="[2, 1, 0]")), "declared covariance has 2"),
    "a wrong b": (("data", signs(b=4)), "above the declared b"),
    "a taken id": (("claim", bound(id="theorem1")), "'theorem1' is taken"),
    "a path as id": (("claim", bound(id="a/b")), "letters, digits"),
    "a key with no effect": (
        ("claim", bound(), "_target_: mine.Mine\nrate: 2"),
        "claim.rate would be ignored",
    ),
    "a bare condition": (("claim", bound("hypotheses=lambda s: [s.eta < 1]")), "a list of Hypothesis"),
    "an unknown relation": (
        ("claim", bound("hypotheses=lambda s: [Hypothesis('', 1, '=', 1)]")),
        "relation '='",
    ),
    "a bound for one t": (
        ("claim", bound(formula="float(t)")),
        r"bound of the claim mine failed \(.*line 6\)",
    ),
    "a NaN bound": (("claim", bound(formula="np.sqrt(20 - t)")), r"mine.py, line 6\) is NaN at t = 21"),
    "a negative threshold": (
        ("claim", tail(threshold="9 - t")),
        r"threshold.*line 6\) is negative at t = 10",
    ),
    "a short threshold": (
        ("claim", tail(threshold="t[1:]")),
        r"threshold.*line 6\) must give a number or an",
    ),
    "no probability": (("claim", tail(probability="None")), r"probability.*line 6\) must give real numbers"),
    "an unknown metric": (("claim", tail("metric='tangent'")), "one of distance"),
    "a metric of all trials": (("claim", tail("metric=lambda s: s.sum()")), r"metric.*line 6\).*axis=-1"),
    "a negative metric": (("claim", bound("metric=lambda s: -s[..., 0]")), r"metric.*line 6\) is negative"),
    "a NaN metric": (("claim", bound("metric=lambda s: np.sqrt(s[..., 0] - 1e-4)")), r"line 6\) is NaN"),
    "two kinds of mean": (("claim", bound("conditional=True, indicator=True")), r"line 6\).*not both"),
    "the wrong experiment": (("claim", "Mine = StepInequality(id='mine', sides=abs)"), "experiment=audit"),
}


@pytest.mark.parametrize(("files", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_bad_input_and_is_named(files, message):
    with pytest.raises(ValueError, match=message):
        run("theorem1", [plug(*files), *SMALL], config_dir=".")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sides=lambda step: (1, 0), relation='>='", "swap the sides"),
        ("sides=lambda step: step.gain <= 1", r"a pair \(left, right\)"),
        ("sides=lambda step: (step.gian, 1)", r"mine.py, line 6\): AttributeError"),
    ],
)
def test_a_mistake_in_an_inequality_is_named(arguments, message):
    claim = plug("claim", f"Mine = StepInequality(id='mine', {arguments})")
    with pytest.raises(ValueError, match=message):
        run("audit", [claim, "workers=1"], config_dir=".")


@dataclass(frozen=True, kw_only=True)
class MedianBound(RunClaim):
    """A kind of claim that the package does not have, with a formula of its own and no metric."""

    median: Callable
    formulas = ("median",)
    quantity = "the median of Δ"

    def _verdict(self, setting, paths, changes):
        raise NotImplementedError

    def informative_steps(self, setting, t, changes):
        raise NotImplementedError

    def margins(self, setting, paths, changes):
        raise NotImplementedError


def test_a_new_kind_of_claim_needs_only_its_line_in_the_table(monkeypatch):
    claim = MedianBound(id="mine", median=lambda setting, t: 2 - t)
    monkeypatch.setattr(plugins, "load", lambda config, group: claim)
    config = compose([plug("claim", "")], Path())
    with pytest.raises(ValueError, match="a StepInequality or a list of them, not MedianBound"):
        claims.users_bounds(config, taken=[])

    checks = {"median": lambda result, setting, t: mistakes.numbers_at(result, t)}
    monkeypatch.setitem(claims.FORMULA_CHECKS, MedianBound, checks)
    (checked,) = claims.users_bounds(config, taken=[])
    with pytest.raises(ValueError, match=r"the median of the claim mine .* is negative at t = 3"):
        checked.median(None, np.arange(5.0))


def test_an_exception_on_a_worker_keeps_its_place(monkeypatch):
    monkeypatch.setattr("krasulina_experiments.execution.engine.PROCESSES_FROM_SECONDS", 0)
    files, message = MISTAKES["a late exception"]
    with pytest.raises(ValueError, match=message):
        run("theorem1", [plug(*files), *SMALL, "workers=2"], config_dir=".")


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("1 - t / 30", "is negative at t = 31"),
        ("np.sqrt(30 - t)", "is NaN at t = 31"),
        ("1 / (t - 1)", "is infinite at t = 1"),
        ("np.ones(3)", "must give a number or an array like t"),
    ],
)
def test_a_wrong_schedule_is_named_before_the_run(sizes, message):
    schedule = plug("schedule", f"def Mine(t): return {sizes}")
    with pytest.raises(ValueError, match=rf"mine.py, line 6\) {message}"):
        run("trajectories", [schedule, "steps=40"], config_dir=".")
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "code",
    [
        "def Mine(t, c): return np.minimum(0.2, c / (t + 5))",
        "def Mine(c): return lambda t: np.minimum(0.2, c / (t + 5))",
    ],
)
def test_a_users_schedule_gives_the_paths_of_the_same_built_in_one(code):
    keys = ["steps=60", "trials=4"]
    own = run("trajectories", [plug("schedule", code, "_target_: mine.Mine\nc: 3"), *keys], config_dir=".")
    built_in = run(
        "trajectories",
        ["schedule=two_phase", "schedule.eta=0.2", "schedule.switch=10", "schedule.c=3", *keys],
    )
    np.testing.assert_allclose(own.distances("main"), built_in.distances("main"), rtol=1e-10)


@pytest.mark.parametrize("experiment", ["escape", "noise", "compare", "initialization", "audit"])
@pytest.mark.parametrize("schedule", ["two_phase", "falling"])
def test_an_experiment_that_cannot_use_a_schedule_refuses_it(experiment, schedule):
    with pytest.raises(ValueError, match=f"schedule={schedule} "):
        run(experiment, [f"schedule={schedule}"], config_dir=EXAMPLES)


def test_a_users_metric_is_saved_judged_and_drawn():
    code = "def chord(sines): return np.sqrt(sines).sum(axis=-1)\n" + bound(
        "metric=chord, indicator=True", formula="1e-3"
    )
    result = run(
        "theorem1", [plug("claim", code), *SMALL, "trials=32", "metrics=[largest_sine]"], config_dir="."
    )
    with np.load(result.path / "cases/main/trials.npz") as trials:
        largest = trials["largest_sine"]
        rest = trials["distance"] - largest
        np.testing.assert_allclose(trials["chord"], np.sqrt(largest) + np.sqrt(rest), rtol=1e-6)
        np.testing.assert_allclose(result.trajectories["measured_mine"], trials["chord"].mean(axis=0))
    assert verdicts(result)["mine"] == "violated"
    assert "E[(chord)·1(Gₜ)]" in [axes.get_ylabel() for axes in result.plot().axes]


@pytest.mark.parametrize("order", ["first, second", "second, first"])
def test_each_claim_is_judged_on_its_own_metric_though_their_names_would_clash(order):
    code = f"""
def small_metric(sines): return 100 + sines.sum(axis=-1)
first = MeanBound(id="large", metric=small_metric, bound=lambda s, t: 10.0)
second = MeanBound(id="small", metric=lambda sines: sines.sum(axis=-1), bound=lambda s, t: 10.0)
Mine = [{order}]
"""
    result = run("trajectories", [plug("claim", code), *SMALL, "trials=32"], config_dir=".")
    assert verdicts(result) == {"large": "violated", "small": "holds"}
    curves = result.trajectories
    np.testing.assert_allclose(curves["measured_large"], 100 + curves["measured_small"])


@pytest.mark.parametrize(("rule", "verdict"), [("oja", "holds"), ("krasulina", "not_applicable")])
def test_the_theorem_about_ojas_rule_is_about_that_rule(rule, verdict):
    keys = [f"algorithm={rule}", "schedule=falling", "claim=oja_tail", "steps=200"]
    result = run("trajectories", keys, config_dir=EXAMPLES)
    assert verdicts(result) == {"oja_tail": verdict}
    search = f"experiment=search algorithm={rule} schedule=falling claim=oja_tail"
    advises_a_search = any(note.endswith(search) for note in result.summary["notes"])
    assert advises_a_search == (verdict == "holds")


def test_huang_niles_weed_and_wards_bound_holds_and_has_the_value_of_its_formula():
    keys = ["data=spectrum", "data.eigenvalues=[1,0.25,0.1]", f"init.distance={1 / 3}", "schedule.eta=1e-5"]
    keys += ["algorithm=oja", "claim=huang_niles_weed_ward", "steps=1.5e6", "trials=16"]
    result = run("trajectories", keys, config_dir=EXAMPLES)
    assert verdicts(result) == {"huang_niles_weed_ward": "holds"}
    x = np.sqrt([1, 0.25, 0.1])
    M = np.linalg.norm(np.outer(x, x) - np.diag(x**2), 2)
    expected = np.exp(-15 * 0.75 / 2) / 2 + 10 * (4e-5 * M) ** 2 * 1.5e6
    assert result.trajectories["bound_huang_niles_weed_ward"].iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_huang_niles_weed_and_wards_M_meets_their_assumption_and_is_the_least_for_one_component(k):
    M = runpy.run_path(str(EXAMPLES / "huang_niles_weed_ward.py"))["M"]
    rng = np.random.default_rng(0)
    for _ in range(50):
        law = Atoms.of(rng.standard_normal((5, 3)), rng.dirichlet(np.ones(5)), k)
        differences = [np.outer(x, x) - np.diag(law.spectrum.eigenvalues) for x in law.points]
        singular_values = np.linalg.svd(differences, compute_uv=False)
        least = np.linalg.norm(singular_values[:, :k], axis=1).max()
        without_moments = Setting(law.spectrum, law.b, k, 0.5, 0.1, 0.25, 0.25)
        found = M(replace(without_moments, moments=law.moments))
        assert least * (1 - 1e-12) <= found <= np.sqrt(k) * least * (1 + 1e-12)
        assert found <= M(without_moments) < np.inf


@pytest.mark.parametrize("law", ["signs", "sphere", "spikes"])
def test_zhang_and_balzanos_theorem_holds_with_isotropic_directions(law):
    keys = ["algorithm=grouse", "claim=zhang_balzano_isotropic", "data.k=3", f"data.law={law}", "trials=256"]
    assert verdicts(run("trajectories", keys, config_dir=EXAMPLES)) == {"zhang_balzano_isotropic": "holds"}


def test_as_printed_it_fails_on_a_continuous_law_with_a_rare_direction():
    # One sample in 200 lies along the second axis. Smoothing of 1% keeps the covariance isotropic.
    code = """
def sample(rng, n):
    x = np.where(rng.random((n, 1)) < 0.005, [0, 0.005**-0.5, 0], [0.995**-0.5, 0, 0])
    return x * rng.choice([-1, 1], (n, 1)) + rng.normal(size=(n, 3)) * [0.01, 0.01, 0]
Mine = Sampler(sample=sample, covariance=[1.0001, 1.0001, 0])"""
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    keys = [plug("data", code), "algorithm=grouse", "data.k=2", "init.distance=0.45"]
    assert verdicts(run("trajectories", [*keys, "claim=zhang_balzano"], config_dir=".")) == {
        "zhang_balzano": "violated"
    }
    repaired = run("trajectories", [*keys, "claim=zhang_balzano_isotropic", "steps=5"], config_dir=".")
    assert verdicts(repaired) == {"zhang_balzano_isotropic": "not_applicable"}


def test_a_bug_in_a_built_in_claim_is_no_bad_input(monkeypatch):
    monkeypatch.setattr("krasulina_core.theory.theorem1.rate", lambda setting: setting.oops)
    with pytest.raises(AttributeError):
        run("theorem1", ["steps=10"])
    monkeypatch.setattr("krasulina_core.audit.terms.least_drift", lambda step: step.oops)
    with pytest.raises(AttributeError):
        run("audit", ["audit.claims=[lemma3]", "audit.instances=10"])
