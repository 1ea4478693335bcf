"""`Result.problem` gives the very problem that was run. The oracle is Algorithm 1 in plain NumPy."""

import itertools
import shutil

import numpy as np
import pytest

from krasulina_core import Hypothesis, MeanBound, Sampler
from krasulina_experiments import load, run
from krasulina_experiments.store import problems

pytestmark = pytest.mark.usefixtures("krasulina")

SMALL = ["steps=5", "trials=4"]


def algorithm_1(W, x, eta):
    s = W @ x
    return np.linalg.qr((W + eta * np.outer(s, x - W.T @ s)).T)[0].T


def distance(W, k):
    return k - np.sum(W[:, :k] ** 2)


def mean_over_every_path(problem, steps):
    mean = 0.0
    for path in itertools.product(range(len(problem.atoms)), repeat=steps):
        W = problem.start
        for t, atom in enumerate(path, start=1):
            W = algorithm_1(W, problem.atoms[atom], problem.step_sizes(t))
        mean += np.prod(problem.weights[list(path)]) * distance(W, problem.k)
    return mean


def test_the_worst_problem_of_a_search_reproduces_its_exact_counterexample():
    # So fast a rate fails within a few steps, and then every path can be followed.
    def bound(eta_t, initial_distance, lambda_k):
        return initial_distance * np.exp(-3 * eta_t * lambda_k)

    claim = MeanBound(
        id="steady",
        hypotheses=lambda s: [
            Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
            Hypothesis("k ≥ 2", s.spectrum.k, ">=", 2),
            Hypothesis("ηb ≤ 1", s.eta * s.b, "<=", 1),
        ],
        bound=lambda s, t: bound(s.eta * t, s.initial_distance, s.spectrum.lambda_k),
    )
    result = load(run("search", ["search.problems=60"], claim=claim).path)
    (verdict,) = result.claims
    assert (verdict["verdict"], verdict["evidence"]) == ("violated", "exact")
    exact = verdict["numbers"]["run"]["exact"]

    problem = result.problem("steady")
    mean = mean_over_every_path(problem, exact["at"])
    total_step = problem.step_sizes(np.arange(1, exact["at"] + 1)).sum()
    allowed = bound(total_step, distance(problem.start, problem.k), problem.eigenvalues[problem.k - 1])
    assert mean == pytest.approx(exact["value"], rel=1e-9)
    assert allowed == pytest.approx(exact["bound"], rel=1e-9)
    assert mean > allowed


@pytest.mark.parametrize(
    ("keys", "schedule"),
    [
        (["data=spectrum", "data.eigenvalues=[3,2,0.5,0,0,0,0]", "data.k=2", "schedule.eta=0.2"], None),
        (["data=full_rank", "data.law=spikes", "data.d=4", "data.k=1", "init.rows=2"], lambda t: 0.4 / t),
        (
            [
                *["data=atoms", "data.atoms=[[1,2,0],[3,-1,1],[0,1,1]]", "data.weights=[5,1,2]", "data.k=1"],
                *["schedule=inverse_time", "schedule.c=0.5", "schedule.t0=2", "seed=3"],
            ],
            None,
        ),
    ],
    ids=["signs", "spikes", "atoms"],
)
def test_the_arrays_give_the_exact_mean_of_a_run(keys, schedule):
    claim = MeanBound(id="any", hypotheses=lambda s: [], bound=lambda s, t: 0.01)
    made = run("trajectories", [*keys, "steps=3", "trials=4", "exact=true"], claim=claim, schedule=schedule)
    result = load(made.path)
    exact = result.curves("main")["exact_any"].iloc[-1]
    assert mean_over_every_path(result.problem(), steps=3) == pytest.approx(exact, rel=1e-9)


def assert_samples_have_the_spectrum(problem):
    x = problem.sample(np.random.default_rng(0), 4000)
    products = x[:, :, None] * x[:, None, :]
    standard_errors = products.std(axis=0) / np.sqrt(len(x))
    assert (np.abs(products.mean(axis=0) - np.diag(problem.eigenvalues)) <= 5 * standard_errors + 1e-9).all()


@pytest.mark.parametrize("law", ["signs", "sphere", "spikes", "gaussian"])
def test_samples_have_all_d_coordinates_and_the_spectrum(law):
    keys = ["data=spectrum", "data.eigenvalues=[0,1,0,0,4,0]", f"data.law={law}", "init=gaussian", *SMALL]
    problem = load(run("trajectories", keys).path).problem()
    assert problem.eigenvalues.tolist() == [4, 1, 0, 0, 0, 0]
    assert problem.start is None
    assert (problem.atoms is None) == (problem.weights is None) == (law in ("sphere", "gaussian"))
    assert_samples_have_the_spectrum(problem)


def test_the_atoms_of_a_data_set_are_its_centred_rows_in_the_eigenbasis(samples):
    problem = load(run("trajectories", ["data.k=2", *SMALL], data=samples).path).problem()
    centred = samples - samples.mean(axis=0)
    assert np.allclose(problem.atoms @ problem.atoms.T, centred @ centred.T)
    assert np.allclose((problem.atoms.T * problem.weights) @ problem.atoms, np.diag(problem.eigenvalues))
    assert_samples_have_the_spectrum(problem)


def test_each_case_has_its_own_problem_and_the_step_that_tuning_chose():
    keys = ["compare.algorithms=[oja,batch_pca]", "compare.tuning_trials=2", "steps=200", "trials=4"]
    result = run("compare", keys)
    chosen = result.summary["cases"]["oja"]["constants"]
    first_step = chosen["eta"] if "eta" in chosen else chosen["c"] / (1 + chosen["t0"])
    assert result.problem("oja").step_sizes(1) == pytest.approx(first_step)
    with pytest.raises(ValueError, match="no step size"):
        result.problem("batch_pca").step_sizes(1)
    with pytest.raises(ValueError, match="Its cases are: oja, batch_pca"):
        result.problem()


def test_what_is_not_saved_comes_from_the_objects_or_is_refused(samples, monkeypatch):
    monkeypatch.setattr(problems, "MOST_SAVED_VALUES", samples.size - 1)
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    turned = Sampler(
        sample=lambda rng, n: rng.choice([-1, 1], (n, 2)) * [1, 2] @ turn,
        covariance=turn.T @ np.diag([1, 4]) @ turn,
    )
    for name, data in {"a Sampler": turned, "a data set": samples}.items():
        keys = ["data.k=1", f"hydra.run.dir={name}", *SMALL]
        made = run("trajectories", keys, data=data, schedule=lambda t: 0.1 / t)
        loaded = load(name).problem()
        assert loaded.step_sizes([1, 5]).tolist() == [0.1, 0.02]
        with pytest.raises(ValueError, match=f"{name}.* is not saved"):
            loaded.sample(np.random.default_rng(0), 1)
        with pytest.raises(ValueError, match="only up to t = 5"):
            loaded.step_sizes(10)

        # That is what the messages advise.
        reopened = run("trajectories", keys, data=data, schedule=lambda t: 0.1 / t)
        for result in made, reopened:
            assert_samples_have_the_spectrum(result.problem())
            assert result.problem().step_sizes(10) == 0.01


def test_a_schedule_that_has_changed_since_the_run_is_not_passed_off_as_the_runs():
    first = 0.1
    result = run("trajectories", SMALL, schedule=lambda t: first / t)
    first = 0.2
    assert result.problem().step_sizes(1) == 0.1
    with pytest.raises(ValueError, match=r"0\.1 in one call and 0\.2 in another|changed since"):
        result.problem().step_sizes(10)


def test_a_missing_file_is_named():
    result = run("trajectories", SMALL)
    shutil.rmtree(result.path / "cases")
    with pytest.raises(ValueError, match=r"problem\.npz is missing"):
        load(result.path).problem()


def test_a_small_problem_is_printed_with_its_arrays_and_a_huge_one_without():
    small = str(run("trajectories", ["data=spectrum", "data.eigenvalues=[4,1]", *SMALL]).problem())
    assert "eigenvalues = [4. 1.]" in small
    assert "with a random sign" in small
    assert "eigenvalues =" not in str(run("trajectories", ["data.d=1e12", *SMALL]).problem())
