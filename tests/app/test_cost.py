"""The model behind `dry_run` and `max_minutes` counts what a run does. `make benchmark` checks its constants."""

import pytest

from krasulina_core import cost
from krasulina_core.algorithms.competitors import BatchPCA
from krasulina_core.data.laws import Signs
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.data.starts import BasinStart
from krasulina_core.kernels.narrow import LANES
from krasulina_core.schedules import Constant
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_experiments.config.compose import compose
from krasulina_experiments.runners.arrival import Arrival


def estimate(d, k, tail, trials, steps, **options):
    """The model's seconds for a whole run."""
    law = Signs(flat_tail(d, k, tail=tail))
    problem = Problem(law, BasinStart(k, 0.25), Constant(0.01), 0.5, Streams(0), **options)
    return cost.run_seconds(problem, trials, steps, cost.step_seconds(problem))


@pytest.mark.parametrize(("d", "k", "ratio"), [(4, 2, 1), (200, 5, LANES)], ids=["narrow", "wide"])
def test_one_trial_costs_a_whole_vector_of_them_only_on_the_narrow_kernel(d, k, ratio):
    one_trial = estimate(d, k, tail=0.1, trials=1, steps=10**9)
    whole_vector = estimate(d, k, tail=0.1, trials=LANES, steps=10**9)
    assert whole_vector == pytest.approx(ratio * one_trial, rel=0.01)


def test_batch_pca_pays_for_eigenvectors_at_logged_steps_and_at_each_step_in_the_basin():
    law = Signs(flat_tail(250, 1))
    problem = Problem(law, BasinStart(1, 0.25), Constant(0.01), 0.5, Streams(0), BatchPCA())
    eigenvectors = cost.basis_seconds(problem)
    # With a heavy tail a trial leaves the basin at once, and only its 200 logged steps need the eigenvectors.
    outside = estimate(250, 1, tail=0.1, trials=1, steps=2000, rule=BatchPCA())
    inside = estimate(250, 1, tail=0.0, trials=1, steps=2000, rule=BatchPCA())
    assert 200 < outside / eigenvectors < 250
    assert inside / eigenvectors > 2000


def arrival(d, trials):
    keys = f"data=full_rank schedule=constant steps=50 trials={trials} arrival.d=[{d}] arrival.extra_rows=[1]"
    return Arrival(compose(["experiment=arrival", *keys.split()]))


def test_a_short_run_in_a_large_random_basis_pays_mostly_for_the_basis():
    experiment = arrival(d=2500, trials=4)
    (case,) = experiment.cases
    # The QR decomposition alone takes d³ multiplications, and no core does 1e11 in a second.
    assert experiment.seconds > 2500**3 / 1e11 + case.budget_seconds
    assert experiment.seconds_on(4) > 0.8 * experiment.seconds
    # The particles' budget decides seeded results, so it leaves the basis out.
    assert case.budget_seconds == cost.run_seconds(case.problem, 4, 50, cost.step_seconds(case.problem))
