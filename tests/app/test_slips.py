"""Slips in a user's code that would change a result in silence. Each is refused with its line, or does no harm."""

import copy
import gc
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from IPython.core.compilerop import CachingCompiler

from krasulina_core import MeanBound, read_only
from krasulina_core.errors import FaultyCode, InputError
from krasulina_core.schedules import Formula
from krasulina_core.search.candidates import Candidate
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_experiments import run
from krasulina_experiments.config.mistakes import Checked

# The code of each test starts on line 4.
HEADER = """\
import sys
import numpy as np
from krasulina_core import *
"""
SMALL = ["data.k=2", "steps=40", "trials=4", "workers=1"]
RUN = "experiment=trajectories " + " ".join(SMALL)
SEARCH = "experiment=search search.problems=20 workers=1"
AUDIT = "experiment=audit audit.instances=50 workers=1"
STEP = "W + eta * np.outer(W @ x, x)"


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch, unrendered_figures):
    monkeypatch.chdir(tmp_path)


def plug(group, code):
    """Write a file that defines `Mine`, and give the override that picks it."""
    Path("mine.py").write_text(HEADER + code, encoding="utf-8")
    Path(group).mkdir(exist_ok=True)
    keys = "k: 2" if group == "data" else ""
    Path(group, "mine.yaml").write_text(f"_target_: mine.Mine\n{keys}", encoding="utf-8")
    return f"{group}=mine"


def bound(**fields):
    """One line that makes a bound on a mean, from the text of its fields."""
    fields = {"id": "'mine'", "bound": "lambda s, t: 0.5"} | fields
    return f"Mine = MeanBound({', '.join(f'{name}={text}' for name, text in fields.items())})"


def inequality(sides="lambda step: (step.gain, 1)", more=""):
    return f"Mine = StepInequality(id='mine', sides={sides}, {more})"


@pytest.fixture
def refused(krasulina):
    """Require exit code 2 for some code, with this line of its file and these words."""

    def require(group, code, line, *words, keys=RUN):
        ended = krasulina(f"--config-dir . {keys} {plug(group, code)}")
        assert ended.status == 2, ended.out
        for word in (f"mine.py, line {line})", *words):
            assert word in ended.err

    return require


def distances(*keys):
    return run("trajectories", [*SMALL, *keys], config_dir=".").distances("main")


def claims_of(*keys):
    result = run("trajectories", [*SMALL, *keys], config_dir=".")
    return {claim["id"]: claim["verdict"] for claim in result.claims}


# What a user's code is handed


def a_setting():
    simple = Candidate(eigenvalues=(2.0, 0.5), d=4)
    problem = Problem(simple.data, simple.start, simple.schedule, simple.tau, Streams(0))
    schedule = Formula("mine", bind=lambda arguments: np.sqrt, arguments={"first": 0.5})
    return problem.setting(0.1, trials=1).with_schedule(schedule).with_parameters(eps=0.25)


@pytest.mark.parametrize("sent_to_a_worker", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.spectrum.eigenvalues.sort(),
        lambda s: s.starts.residual.fill(0),
        lambda s: s.starts.squared_sines.fill(0),
        lambda s: s.starts.squared_tangents.fill(0),
        lambda s: s.starts.position.spectrum.eigenvalues.fill(1),
        lambda s: s.moments.eigenvalues.fill(1),
        lambda s: s.parameters.update(eps=1),
        lambda s: s.schedule.parameters.pop("first"),
        lambda s: setattr(s, "b", 1),
    ],
)
def test_nothing_in_a_setting_can_be_changed(change, sent_to_a_worker):
    function, setting = Checked("mine", change), a_setting()
    if sent_to_a_worker:
        function, setting = cloudpickle.loads(cloudpickle.dumps((function, setting)))
    with pytest.raises(
        FaultyCode, match=rf"test_slips.py, line {change.__code__.co_firstlineno}\).*read-only"
    ):
        function(setting)
    assert setting.spectrum.eigenvalues.tolist() == [2, 0.5]
    assert setting.spectrum.eigenvalues.flags.writeable


def test_a_read_only_setting_is_still_a_setting():
    setting = a_setting()
    view = read_only.read_only(setting)
    for same in (view, copy.deepcopy(view), cloudpickle.loads(cloudpickle.dumps(view)), replace(view, b=1)):
        assert (same.eps, same.noise, same.deviation) == (0.25, setting.noise, setting.deviation)
        assert same.initial("tangents") == setting.initial("tangents")


def test_a_view_lives_no_longer_than_its_setting():
    setting = a_setting()
    assert read_only.read_only(setting) is read_only.read_only(setting)
    ids = {id(setting), id(setting.starts), id(setting.schedule)}
    del setting
    gc.collect()
    assert not ids & set(read_only._VIEWS)


DOUBLING = "def doubling(s, *t):\n    s.spectrum.eigenvalues[0] *= 2\n"


@pytest.mark.parametrize("field", ["hypotheses", "bound", "horizon", "schedule", "batch", "rule", "at"])
def test_no_function_of_a_claim_can_change_the_run(refused, field):
    keys = "experiment=trajectories trials=4"
    refused("claim", DOUBLING + bound(**{field: "doubling"}), 5, "read-only", keys=keys)


@pytest.mark.parametrize("field", ["hypotheses", "bound"])
def test_the_search_does_not_skip_the_problems_on_which_a_claim_writes(refused, field):
    code = "def sorting(s, *t):\n    if s.spectrum.k > 1: s.spectrum.eigenvalues.sort()\n    return 9 if t else []\n"
    refused("claim", code + bound(**{field: "sorting"}), 5, "read-only", keys=SEARCH)


@pytest.mark.parametrize("array", ["step.W", "step.eta", "step.gain"])
def test_an_inequality_cannot_change_the_audits_step(refused, array):
    code = f"def sides(step):\n    {array}[:] = 0\n    return step.next_distance, step.distance\n"
    refused("claim", code + inequality("sides"), 5, "read-only", keys=AUDIT)


def test_a_function_may_change_an_array_that_is_its_own():
    in_place = """
def rate(t):
    t += 5
    return 1 / t
def root(sines):
    sines **= 0.5
    return sines.sum(axis=-1)
def level(s, t):
    t += 1
    return 3 / t
Mine = MeanBound(id='mine', schedule=lambda s: rate, metric=root, bound=level)"""
    plain = bound(
        schedule="lambda s: lambda t: 1 / (t + 5)",
        metric="lambda sines: (sines**0.5).sum(axis=-1)",
        bound="lambda s, t: 3 / (t + 1)",
    )
    columns = ["t", "mean", "measured_mine", "bound_mine"]
    first, second = (
        run("trajectories", [plug("claim", code), *SMALL], config_dir=".").trajectories[columns]
        for code in (in_place, plain)
    )
    assert first.equals(second)


@pytest.mark.parametrize(("base", "step"), [("Rule", STEP), ("BatchRule", "W + eta * W @ x")])
def test_a_rule_may_work_in_place_and_its_basis_leaves_the_state_alone(base, step):
    plain = f"class Mine({base}):\n    def step(self, W, x, eta): return {step}"
    in_place = f"""
class Mine({base}):
    def step(self, W, x, eta):
        W[:] = {step}
        x *= 0
        return W
    def basis(self, W):
        rows = W.copy()
        W[0] = 1
        return rows"""
    np.testing.assert_array_equal(distances(plug("algorithm", in_place)), distances(plug("algorithm", plain)))


# Functions that must treat each step, trial or instance on its own

NOT_OF_T_ALONE = {
    "the last step": "0.2 * np.cos(t / t.max())",
    "the first step": "0.2 * t[0] / t",
    "the length": "0.2 / np.sqrt(len(t))",
    "the position": "0.2 / np.arange(1, len(t) + 1)",
    "a sum": "0.2 / np.cumsum(t)",
    "a switch at half time": "np.where(t > t.max() / 2, 0.1, 0.2)",
    "only at late steps": "np.where(t > 25, 1 / t.max(), 0.2)",
    "chance": "0.1 + 0.1 * np.random.default_rng().random(len(t))",
    "earlier calls": "seen.append(1) or 0.2 / len(seen)",
    "the latest step so far": "seen.append(t.max()) or 1 / max(seen)",
}


@pytest.mark.parametrize("formula", NOT_OF_T_ALONE.values(), ids=NOT_OF_T_ALONE)
def test_a_step_size_may_depend_on_t_alone(refused, formula):
    refused("schedule", f"seen = []\ndef Mine(t): return {formula}", 5, "ηₜ may depend on t alone")
    assert not Path("results").exists()


@pytest.mark.parametrize("keys", [RUN, SEARCH])
@pytest.mark.parametrize("sizes", ["lambda t: 0.1 / t.max()", "np.random.default_rng().uniform(0.1, 0.2)"])
def test_so_may_that_of_a_claim(refused, sizes, keys):
    refused("claim", bound(schedule=f"lambda s: {sizes}"), 4, "in one call", keys=keys)


@pytest.mark.parametrize(
    "formula",
    [
        "(0.2 / t**0.7).astype(np.float32)",
        "0.1 * (1 + np.cos(np.pi * t / 40))",
        "np.cumprod(np.full(int(t.max()), 0.9))[t.astype(int) - 1]",
    ],
)
def test_a_schedule_of_t_alone_passes_however_it_is_computed(formula):
    assert np.isfinite(distances(plug("schedule", f"def Mine(t): return {formula}"))).all()


@pytest.mark.parametrize("formula", ["1 / t.max()", "np.exp(-np.cumsum(s.schedule.at(t)))"])
def test_a_bound_may_not_depend_on_the_steps_that_are_logged(refused, formula):
    refused("claim", bound(bound=f"lambda s, t: {formula}"), 4, "the setting and t alone")


def test_nor_may_a_threshold_in_the_search(refused):
    code = "Mine = TailBound(id='mine', threshold=lambda s, t: len(t), probability=lambda s, t: 0.5)"
    refused("claim", code, 4, "the threshold", "the setting and t alone", keys=SEARCH)


@pytest.mark.parametrize(
    "values", ["sines.sum(axis=-1) / (1 + sines.max())", "np.sort(sines, axis=0)[::-1, 0]"]
)
def test_a_metric_may_not_mix_trials(refused, values):
    refused("claim", bound(metric=f"lambda sines: {values}"), 4, "Each row is another trial")


@pytest.mark.parametrize(
    "code",
    [
        inequality("lambda step: (step.gain, step.eta * step.b.max())"),
        inequality(more="hypotheses=lambda step: [Hypothesis('near', step.distance.mean(), '<=', 1)]"),
    ],
)
def test_an_inequality_may_not_mix_instances(refused, code):
    refused("claim", code, 4, "Axis 0 runs over the instances", keys=AUDIT)


# The fields of a claim


@pytest.mark.parametrize(
    ("field", "text", "words"),
    [
        ("erratum", "None", "erratum must be True or False, not None"),
        ("conditional", "'no'", "conditional must be True or False"),
        ("title", "3", "title must be text"),
        ("id", "'a b'", "letters, digits"),
        ("bound", "0.5", "bound must be a function"),
        ("bound", "lambda t: 1", "a function of the setting and the steps t, not one of (t)"),
        ("hypotheses", "[]", "hypotheses must be a function"),
        ("at", "10", "at must be a function"),
        ("metric", "'sines'", "one of distance, largest_sine"),
        ("algorithms", "[Rule]", "a list of the names of rules"),
        ("algorithms", "['GROUSE']", "Did you mean grouse?"),
        ("algorithms", "['oja', 'power']", "names 'power'"),
        ("parameters", "{'eps': Range(1, 2, unit=3)}", "the unit of the parameter eps"),
        ("starts", "True", "starts must be one of"),
    ],
)
def test_a_wrong_field_is_named_with_the_line_that_makes_the_claim(refused, field, text, words):
    refused("claim", "\n\n" + bound(**{field: text}), 6, words)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "field",
    [
        "rank_k=None",
        "hypotheses=lambda W, x: []",
        "parameters={'eta': (0, 1)}",
        "parameters={'eta': Range(0, 1)}",
    ],
)
def test_so_is_one_of_an_inequality(refused, field):
    refused("claim", inequality(more=field), 4, keys=AUDIT)


def test_a_changed_copy_of_a_claim_has_its_own_line_and_equals_the_claim(refused):
    refused("claim", f"import dataclasses\n{bound()}\nMine = dataclasses.replace(Mine, erratum='yes')", 6)
    claim = MeanBound(id="mine", bound=max)
    assert replace(claim) == claim


def test_a_claim_that_is_given_as_an_object_has_its_line_too():
    claim = MeanBound(id="mine", erratum=None, bound=lambda s, t: 1)
    with pytest.raises(
        InputError, match=rf"test_slips.py, line {claim.bound.__code__.co_firstlineno}\): erratum"
    ):
        run("trajectories", SMALL, claim=claim)


def test_a_claim_may_name_a_rule_that_is_not_run():
    plug("algorithm", "")
    assert claims_of(plug("claim", bound(algorithms="['mine']"))) == {"mine": "not_applicable"}
    assert claims_of(plug("claim", bound(algorithms="['krasulina', 'elsewhere']"))) == {"mine": "holds"}


@pytest.mark.parametrize("keys", [RUN, SEARCH, "experiment=theorem1"])
def test_the_id_of_a_built_in_theorem_is_taken_everywhere(refused, keys):
    refused("claim", bound(id="'theorem2'"), 4, "'theorem2' is taken", keys=keys)


def test_a_negative_bound_is_a_mistake_and_no_verdict(refused):
    refused("claim", bound(bound="lambda s, t: 1 - t / 20"), 4, "is negative at t = 21")
    only_at_random_starts = bound(bound="lambda s, t: -1 if s.random_start else 30")
    refused("claim", only_at_random_starts, 4, "is negative", "on this problem", keys=SEARCH)


def test_a_bound_may_be_negative_where_it_is_not_judged():
    early = bound(bound="lambda s, t: np.minimum(t - 3, 0.5)")
    assert claims_of(plug("claim", early), "judge_from=4") == {"mine": "holds"}
    at_small_constants = bound(bound="lambda s, t: s.C - 0.5", unknown="Range(0.01, 1)")
    assert claims_of(plug("claim", at_small_constants)) == {"mine": "holds"}
    outside = bound(bound="lambda s, t: -1", hypotheses="lambda s: [Hypothesis.that('never', False)]")
    assert claims_of(plug("claim", outside)) == {"mine": "not_applicable"}


# Exceptions, and their places


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("lambda_k", "s has no lambda_k, .* Did you mean s.spectrum.lambda_k"),
        ("k", "Did you mean s.spectrum.k"),
        ("initial_dist", "Did you mean s.initial_distance"),
        ("epss", "Did you mean s.eps"),
        ("xyz", "no parameter of that name$"),
        ("C", "Add that to the claim, as in unknown=Range"),
    ],
)
def test_what_a_setting_lacks_comes_with_a_hint(name, words):
    with pytest.raises(AttributeError, match=words):
        getattr(a_setting(), name)


@pytest.mark.parametrize("formula", ["math.exp(-t)", "0.1 if t > 5 else 0.2", "0.1 / max(t, 1)"])
def test_a_formula_for_one_step_is_told_that_t_is_an_array(refused, formula):
    hint = "t is an array of steps"
    refused("claim", "import math\n" + bound(bound=f"lambda s, t: {formula}"), 5, hint)
    refused("claim", "import math\n" + bound(schedule=f"lambda s: lambda t: {formula}"), 5, hint)
    refused("schedule", f"import math\ndef Mine(t): return {formula}", 5, hint)


def test_a_function_of_another_array_is_not():
    with pytest.raises(InputError, match="truth value") as refusal:
        Checked("the metric", lambda sines: max(sines, 0))(np.ones(3))
    assert "array of steps" not in str(refusal.value)


@pytest.mark.parametrize(
    ("group", "code", "keys"),
    [
        ("claim", "sys.exit()", RUN),
        ("claim", bound(bound="lambda s, t: sys.exit(0)"), RUN),
        ("claim", bound(schedule="lambda s: sys.exit(0)"), RUN),
        ("claim", bound(hypotheses="lambda s: sys.exit(3)"), SEARCH),
        ("claim", inequality("lambda step: sys.exit(0)"), AUDIT),
        ("schedule", "def Mine(t): sys.exit(0)", RUN),
        ("algorithm", "Mine = type('Mine', (Rule,), {'step': lambda *arguments: sys.exit(0)})", RUN),
        ("data", "Mine = Sampler(sample=lambda rng, n: sys.exit(0), covariance=[2, 1, 0])", RUN),
    ],
)
def test_sys_exit_is_a_mistake(refused, group, code, keys):
    refused(group, code, 4, "sys.exit", keys=keys)


@pytest.mark.parametrize(
    ("group", "code", "line", "keys"),
    [
        ("algorithm", "class Mine(Rule):\n    def step(W, x, eta): return W", 5, RUN),
        (
            "algorithm",
            "class Mine(Rule):\n    def step(self, W, x): return W",
            5,
            f"{SEARCH} judge_any_algorithm=true",
        ),
        (
            "algorithm",
            "class Mine(Rule):\n    def step(s, W, x, e): return W\n    def init(self): pass",
            6,
            RUN,
        ),
        ("claim", bound(schedule="lambda s: lambda: 0.1"), 4, RUN),
        ("data", "Mine = Sampler(sample=lambda n: 0, covariance=[2, 1, 0])", 4, RUN),
    ],
)
def test_a_function_with_the_wrong_arguments_is_named(refused, group, code, line, keys):
    refused(group, code, line, "positional argument", keys=keys)


def test_bad_input_that_a_users_line_gives_to_this_package_names_that_line(refused):
    refused("claim", bound(bound="lambda s, t: s.initial('sines')"), 4, "one of distance")


FAILS_IN_A_LIBRARY = "import statistics\ndef mine():\n    return statistics.mean([])\n"


def test_the_line_is_found_in_a_script():
    Path("script.py").write_text(FAILS_IN_A_LIBRARY)
    function = runpy.run_path("script.py", run_name="__main__")["mine"]
    for same in (function, cloudpickle.loads(cloudpickle.dumps(function))):
        assert Checked("mine", same).place == " (script.py, line 2)"
        with pytest.raises(InputError, match=r"mine failed \(script.py, line 3\): StatisticsError"):
            Checked("mine", same)()


def test_the_line_is_found_in_a_cell(monkeypatch):
    # A whole shell would take the place of this process's __main__.
    shell = SimpleNamespace(compile=CachingCompiler())
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    namespace = {"__name__": "__main__"}
    exec(compile(FAILS_IN_A_LIBRARY, shell.compile.cache(FAILS_IN_A_LIBRARY, 7), "exec"), namespace)
    with pytest.raises(InputError, match=r"\(cell In\[7\], line 3\)"):
        Checked("mine", namespace["mine"])()
