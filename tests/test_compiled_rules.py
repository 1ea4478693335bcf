"""A user's compiled rule: it gives the numbers of the same code in Python, and its mistakes are named.

Compiling takes seconds, so the tests share few rules.
"""

import pickle
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cloudpickle
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from krasulina_core import CompiledRule, orthonormalise
from krasulina_core.algorithms.krasulina import Oja
from krasulina_core.data.laws import Sphere
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.data.starts import BasinStart
from krasulina_core.schedules import Constant
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.simulation.trials import begin
from krasulina_experiments import run
from krasulina_experiments.config.checked_compiled import checked
from krasulina_experiments.config.checked_rule import CheckedRule
from krasulina_experiments.execution.probe import probe

AdaOja = runpy.run_path(Path(__file__).parents[1] / "examples/adaoja.py")["AdaOja"]
IDS = np.arange(12)


def problem_of(rule, **options):
    law = Sphere(flat_tail(6, 2, tail=0.4))
    return Problem(law, BasinStart(2, 0.25), Constant(0.1), 0.5, Streams(0), rule, **options)


def moved(problem, times, **options):
    """The trials at the last of the times, and Δ at each."""
    return advance(problem, begin(problem, IDS), times, **options)


@pytest.mark.parametrize("options", [{}, {"stop_above": 0.4}])
@pytest.mark.parametrize("rotated", [False, True])
def test_compiled_adaoja_takes_the_path_of_its_python_form(rotated, options):
    compiled = problem_of(checked(AdaOja(5.0)), rotated=rotated)
    in_python = replace(compiled, rule=CheckedRule(AdaOja(5.0)))
    got, values = moved(compiled, [3, 40, 75], **options)
    expected, expected_values = moved(in_python, [3, 40, 75], **options)
    assert 0 < (expected.exit_step > 0).sum() < len(IDS)
    assert_array_equal(got.exit_step, expected.exit_step)
    assert_array_equal(got.clock, expected.clock)
    assert_allclose(got.peak, expected.peak, atol=1e-12)
    assert_allclose(values, expected_values, atol=1e-12)


def test_pieces_change_no_bit_of_a_compiled_rule():
    problem = problem_of(checked(AdaOja(1e-5)))
    together, _ = moved(problem, [100])
    halfway, _ = moved(problem, [37])
    alone, _ = advance(problem, halfway.take(np.array([4])), [100])
    for part_alone, part_together in zip(alone.state, together.state, strict=True):
        assert_array_equal(part_alone[0], part_together[4])


def test_adaoja_follows_its_formula():
    rng = np.random.default_rng(0)
    Q = np.linalg.qr(rng.normal(size=(5, 2))).Q
    b = np.full(2, 1e-5)
    rule = AdaOja(1e-5)
    state = rule.init(Q.T)
    # As in the paper, the columns of Q are the vectors.
    for x in rng.normal(size=(20, 5)):
        gradient = np.outer(x, x) @ Q
        b = np.hypot(b, np.linalg.norm(gradient, axis=0))
        Q = np.linalg.qr(Q + gradient / b).Q
        state = rule.step(state, x, np.nan)
    assert_allclose(state[0].T @ state[0], Q @ Q.T, atol=1e-12)


def entry(values, index):
    return values[index]


class Faulty(CompiledRule):
    """It stands still, and commits one fault in step 31 of each trial whose sample then has x₀ > 0."""

    weights = [1, 2]  # noqa: RUF012

    def __init__(self, fault):
        self.fault = fault
        # Numba has no type for this, which must not matter while the rule does not use it.
        self.unused = {"numba": ["could not", 1]}

    def init(self, W):
        return W, 0, len(W)

    def step(self, state, x, eta):
        W, t, rows = state
        fault = self.fault if t == 30 and x[0] > 0 else ""
        if fault == "singular":
            raise np.linalg.LinAlgError("singular")
        t += entry(self.weights, 2 if fault == "index" else 0)
        return W[:1] if fault == "state" else W, t, 1 if fault == "basis" else int(rows)

    def basis(self, state):
        return state[0][: int(state[2])]


def test_a_linalgerror_loses_one_trial_at_its_step_and_spares_the_rest():
    got, _ = moved(problem_of(checked(Faulty("singular"))), [50])
    expected, _ = moved(problem_of(CheckedRule(Faulty("singular"))), [50])
    assert set(got.exit_step) == {-1, 31}
    assert_array_equal(got.exit_step, expected.exit_step)
    assert_array_equal(got.state[1], np.where(got.exit_step < 0, 50, np.nan))
    assert_array_equal(got.clock, 50)


@pytest.mark.parametrize("wrap", [checked, CheckedRule], ids=["compiled", "python"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("index", "Faulty.step failed.*IndexError"),
        ("state", r"changed the shapes in the state from \[\(2, 6\)"),
        ("basis", r"Faulty.basis must return a k′ × d array, \(2, 6\), not shape \(1, 6\)"),
    ],
)
def test_a_fault_in_mid_run_is_named(wrap, fault, message):
    with pytest.raises(ValueError, match=message):
        moved(problem_of(wrap(Faulty(fault))), [50])


def halving(rule, count):
    return rule.base**-count


def divided(rule, eta):
    return eta / rule.divisor


@numba.njit
def next_seed(seed):
    return (seed * 6364136223846793005 + 1442695040888963407) // 2**40


class Tricky(CompiledRule):
    """Oja's rule, with one more line for each kind of trick. A part of the state holds what that line gives."""

    base = 2
    divisor = 4.0

    def __init__(self, trick):
        self.trick = trick
        self.calls = [0]

    def init(self, W):
        return W, np.zeros((2, 2)), 0

    def step(self, state, x, eta):
        W, C, t = state
        s = W @ x
        if self.trick == "power":
            eta *= halving(self, 1)
        elif self.trick == "helper":
            eta = divided(self, eta)
        elif self.trick == "leak":
            self.calls[0] += 1
        elif self.trick == "late":
            eta *= halving(self, int(t) // 50)
        elif self.trick == "transpose":
            C[0, 1] += 1e-20 * s[0]
            C += C.T
        elif self.trick == "noise":
            C[0, 0] = np.sign(np.sum(W[0] * W[1]))
            C[1, 1] = np.sum(s * s) - np.sum((s @ W) ** 2)
        elif self.trick == "dependent":
            eta = 1e20
        elif self.trick == "wrap":
            C[0, 0] = next_seed(int(C[0, 0]))
        return orthonormalise(W + eta * np.outer(s, x)), C, t + 1

    def basis(self, state):
        if self.trick == "basis":
            return state[0] + halving(self, 3)
        return state[0]


@pytest.mark.parametrize(("trick", "step"), [("power", 1), ("basis", 1), ("transpose", 2), ("late", 58)])
def test_a_rule_that_numba_reads_otherwise_is_refused(trick, step):
    with pytest.raises(ValueError, match=rf"Tricky \(.*\) gives other numbers compiled .* at step {step}\."):
        moved(problem_of(checked(Tricky(trick))), [30, 100])


@pytest.mark.parametrize("trick", ["none", "noise", "dependent", "wrap"])
def test_rounding_is_no_reason_to_refuse_a_rule_and_the_comparison_changes_no_path(trick):
    got, _ = moved(problem_of(checked(Tricky(trick))), [100])
    expected, _ = moved(problem_of(Tricky(trick)), [100])
    assert_array_equal(got.state[0], expected.state[0])
    assert_array_equal(got.peak, expected.peak)


def test_a_helper_may_read_the_attributes_of_self():
    problem = problem_of(checked(Tricky("helper")))
    got, _ = moved(problem, [20])
    expected, _ = moved(replace(problem, rule=Oja(), schedule=Constant(0.1 / 4)), [20])
    assert_allclose(got.peak, expected.peak, atol=1e-12)


def test_a_list_that_compiled_code_changes_is_noticed():
    with pytest.raises(ValueError, match=r"self\.calls changes"):
        probe(problem_of(checked(Tricky("leak"))))


CELL = """
import numpy as np
from krasulina_core import CompiledRule
GAIN = 1.0
def gained(eta):
    return GAIN * eta
class Counting(CompiledRule):
    def init(self, W):
        return W, 0.0
    def step(self, state, x, eta):
        return state[0], state[1] + gained(eta)
    def basis(self, state):
        return state[0]
"""
IN_A_WORKER = """
import pickle, sys
import numpy as np
from krasulina_core.simulation.advance import advance
from krasulina_core.simulation.trials import begin
for problem in map(pickle.loads, pickle.load(sys.stdin.buffer)):
    trials, _ = advance(problem, begin(problem, np.arange(2)), [10])
    print(round(trials.state[1][0], 9), sum(problem.rule._compilation.loop.stats.cache_hits.values()))
"""


def test_each_version_of_a_notebooks_rule_is_compiled_once_and_serves_another_process():
    notebook = {"__name__": "__main__"}
    exec(compile(CELL, "<cell 1>", "exec"), notebook)
    rule = notebook["Counting"]()
    sent = []
    for gain in (1.0, 3.0):
        notebook["GAIN"] = gain
        problem = problem_of(checked(rule))
        trials, _ = moved(problem, [10])
        assert_allclose(trials.state[1], gain)
        sent.append(cloudpickle.dumps(problem))

    worker = subprocess.run(
        [sys.executable, "-c", IN_A_WORKER], input=pickle.dumps(sent), capture_output=True, check=True
    )
    assert worker.stdout.decode().splitlines() == ["1.0 1", "3.0 1"]


def test_a_helper_that_numba_cannot_compile_is_found_in_its_own_cell():
    notebook = {"__name__": "__main__"}
    exec(compile(CELL, "<first>", "exec"), notebook)
    exec(compile("def gained(eta):\n    return eta.as_integer_ratio()[0]", "<second>", "exec"), notebook)
    with pytest.raises(ValueError, match=r"cannot compile Counting \(<second>, line 2\): .*as_integer_ratio"):
        moved(problem_of(checked(notebook["Counting"]())), [1])


FILE = """\
import numpy as np
from scipy import linalg
from krasulina_core import CompiledRule
def helper(W):
    return W * float(np.finfo(W.dtype).precision.__class__(1))
class Mine(CompiledRule):
    def step(self, W, x, eta):
        W = W * 1.0
        {line}
        return W
    def same(self, W): return W
"""


@pytest.mark.parametrize(
    ("line", "number", "cause"),
    [
        ("W = linalg.orth(W.T).T", 9, "orth"),
        ("W = W / np.linalg.norm(W, axis=1)[:, None]", 9, "norm"),
        ("W = self.same(W)", 9, "same"),
        ("import math", 9, "IMPORT_NAME"),
        ("W = helper(W)", 5, "__class__"),
    ],
)
def test_what_numba_cannot_compile_is_refused_with_its_line(line, number, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("algorithm").mkdir()
    Path("algorithm/mine.yaml").write_text("_target_: mine.Mine")
    Path("mine.py").write_text(FILE.format(line=line))
    with pytest.raises(
        ValueError, match=rf"numba cannot compile Mine \(.*mine.py, line {number}\): .*{cause}"
    ):
        run("trajectories", ["algorithm=mine", "steps=5", "trials=2"], config_dir=".")
    assert not Path("results").exists()
