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


def estimate(d, k, tail, trials, steps, **options):
    law = Signs(flat_tail(d, k, tail=tail))
    problem = Problem(law, BasinStart(k, 0.25), Constant(0.01), 0.5, Streams(0), **options)
    return cost.run_seconds(problem, trials, steps, cost.step_seconds(problem))


@pytest.mark.parametrize(("d", "k", "ratio"), [(4, 2, 1), (200, 5, LANES)], ids=["narrow", "wide"])
def test_one_trial_costs_a_whole_vector_of_them_only_on_the_narrow_kernel(d, k, ratio):
    assert estimate(d, k, 0.1, LANES, 10**9) == pytest.approx(ratio * estimate(d, k, 0.1, 1, 10**9), rel=0.01)


def test_batch_pca_pays_for_eigenvectors_at_logged_steps_and_at_each_step_in_the_basin():
    law = Signs(flat_tail(250, 1))
    problem = Problem(law, BasinStart(1, 0.25), Constant(0.01), 0.5, Streams(0), BatchPCA())
    eigenvectors = cost.basis_seconds(problem)
    assert 200 < estimate(250, 1, 0.1, 1, 2000, rule=BatchPCA()) / eigenvectors < 250
    assert estimate(250, 1, 0.0, 1, 2000, rule=BatchPCA()) / eigenvectors > 2000
