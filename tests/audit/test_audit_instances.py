"""The instances are what they say they are, by comparison with Algorithm 1 as printed."""

import re
from dataclasses import fields
from itertools import product

import numpy as np
import pytest

from krasulina_core.algorithms.krasulina import LiteralKrasulina
from krasulina_core.audit import counterexamples, full_rank, low_rank, terms, worst_case
from krasulina_core.audit.catalogue import CLAIMS, replay
from krasulina_core.audit.inequality import Inequality, StepInequality
from krasulina_core.audit.instances import Step
from krasulina_core.audit.intervals import intervals
from krasulina_core.audit.own_results import mean_distances
from krasulina_core.audit.procedure import DIGITS
from krasulina_core.audit.regions import regions_of
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.geometry import subspace_distance
from krasulina_core.theory import theorem1
from krasulina_core.verification.setting import Setting

REGIONS = regions_of(full_rank.PROPOSITION5_V1)
INEQUALITIES = [claim for claim in CLAIMS if isinstance(claim, Inequality)]


def draw(region, count=1):
    """Random instances of the region."""
    return region.at(np.random.default_rng(0).random((count, region.dimension)))


def file_at(region, point, digits):
    """The counterexample's file for a point of the region, rounded to so many digits."""
    ingredients = region.rounded_ingredients(point, digits)
    return counterexamples.write(region.claim, region.build_in_fractions(ingredients))


def distance_after(step, path, index=0):
    """Δ of one instance, after Algorithm 1 as printed has taken a step on each atom of the path."""
    W = step.W[index]
    for atom in path:
        W = LiteralKrasulina().step(W, step.x[index, atom], step.eta[index, 0])
    return subspace_distance(np.eye(step.k, step.d), W)


def test_the_gain_is_that_of_the_literal_step():
    for region in REGIONS:
        step = draw(region, 3)
        atoms = range(region.shape.atom_count)
        literal = [[distance_after(step, [atom], index) for atom in atoms] for index in range(3)]
        np.testing.assert_allclose(step.next_distance, literal, atol=1e-12)


def test_the_moments_are_those_of_the_law():
    for region in REGIONS:
        step = draw(region)
        covariance = step.x[0].T * step.weights[0] @ step.x[0]
        U = np.diag(np.arange(step.d) < step.k)
        rest = np.eye(step.d) - step.P[0]
        np.testing.assert_allclose(np.diag(step.eigenvalues[0]), covariance, atol=1e-13)
        np.testing.assert_allclose(step.eigenvalues[0], np.linalg.eigvalsh(covariance)[::-1], atol=1e-13)
        assert step.rank == region.shape.rank
        assert step.drift == pytest.approx(np.trace(U @ step.P[0] @ covariance @ rest), abs=1e-13)
        assert terms.residual_variance(step) == pytest.approx(np.trace(covariance @ rest), abs=1e-13)


def test_the_enumeration_follows_every_literal_path():
    for region in REGIONS[:12]:
        step = draw(region)
        paths = product(range(region.shape.atom_count), repeat=3)
        mean = sum(step.weights[0, list(path)].prod() * distance_after(step, path) for path in paths)
        assert mean_distances(step, 3)[0, -1] == pytest.approx(mean, abs=1e-12)


def test_the_exponential_rise_is_the_logarithm_of_the_supermartingale():
    step = draw(REGIONS[0], 50)
    expected = np.log(step.mean(np.exp(3 * step.next_distance))) / 3 - step.distance
    np.testing.assert_allclose(terms.exponential_rise(step, 3), expected, atol=1e-13)


def test_a_theorem_sees_the_same_numbers_as_in_a_simulation():
    step = draw(regions_of(low_rank.PROPOSITION1_LAST_STEP)[6], 5)
    limits = step.apply(theorem1.largest_safe_step)
    assert limits.shape == (5, 1)
    for i, limit in enumerate(limits[:, 0]):
        given = Setting(
            spectrum=Spectrum.of(step.eigenvalues[i], step.k),
            b=step.b[i, 0],
            rows=step.rows,
            tau=step["tau"][i, 0],
            delta=step["delta"][i, 0],
            initial_distance=step.distance[i, 0],
            least_initial_distance=step.distance[i, 0],
        )
        assert limit == pytest.approx(theorem1.largest_safe_step(given))


def test_the_sample_reaches_the_solution_the_saddles_and_extra_rows():
    batches = worst_case.sample(REGIONS, 3000, np.random.default_rng(0))
    steps = [region.at(batch.points) for region, batch in zip(REGIONS, batches, strict=True)]
    with_extra_rows = [step for step in steps if step.rows > step.k]
    for chosen in (steps, with_extra_rows):
        distance = np.vstack([step.distance for step in chosen])
        assert (distance == 0).any()
        for low, high in [(1e-10, 1e-6), (0.3, 0.7), (1 - 1e-6, 1 - 1e-10)]:
            assert ((low < distance) & (distance < high)).any()
    sizes = np.vstack([step.eta * step.b for step in steps])
    assert sizes.min() < 1e-3 < 10 < sizes.max()
    assert min(step.weights.min() for step in steps) < 1e-3


@pytest.mark.parametrize("claim", INEQUALITIES, ids=lambda claim: claim.id)
def test_each_claim_gives_the_same_sides_in_floats_and_exactly(claim):
    # A region past the smallest ones, but still quick in exact arithmetic.
    regions = regions_of(claim)
    region = regions[min(6, len(regions) - 1)]
    (scored,) = worst_case.sample([region], 1, np.random.default_rng(0))
    stored = file_at(region, scored.points[0], digits=12)
    float_sides = claim.sides(region.at(scored.points[:1]))
    exact_sides = claim.sides(counterexamples.read(claim, stored))
    for float_side, exact_side in zip(float_sides, exact_sides, strict=True):
        rounded = [entry.approximately() for entry in intervals(exact_side).ravel()]
        np.testing.assert_allclose(np.ravel(float_side), rounded, rtol=1e-6, atol=1e-10)


def test_the_longest_counterexample_that_the_search_can_write_can_be_replayed():
    region = max(REGIONS, key=lambda region: region.dimension)
    # Near 0 the cube gives the smallest numbers, which have the longest denominators.
    point = 0.04 + 0.05 * np.random.default_rng(0).random(region.dimension)
    stored = file_at(region, point, digits=DIGITS[-1])
    assert replay(stored).verdict == "holds"


def test_the_help_names_every_parameter_of_a_claim_and_every_attribute_of_its_step():
    help_text = StepInequality.__doc__
    described = set(re.findall(r"^ *(\w+) : ", help_text, re.MULTILINE))
    assert described == {field.name for field in fields(StepInequality)}

    attributes = {field.name for field in fields(Step)}
    attributes |= {name for name in dir(Step) if not name.startswith("_")}
    quoted = set(re.findall(r"`(\w+)[`(]", help_text))
    assert attributes <= quoted
