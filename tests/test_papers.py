"""The theorems of Xu et al., Jain et al. and Shamir in examples/, against calculations that use none of the suite."""

import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

from krasulina_experiments import run

EXAMPLES = Path(__file__).parents[1] / "examples"
ONE_COMPONENT = ["data=spectrum", "data.k=1"]
pytestmark = pytest.mark.usefixtures("krasulina")


def judged(experiment, *keys):
    result = run(experiment, list(keys), config_dir=EXAMPLES)
    (claim,) = result.claims
    return claim, result


# ---- Xu et al.


def momentum_error(eigenvalues, beta, tangent2, steps):
    """Δ after so many steps with no noise, from a start with this tan²θ. It is exact for fractions."""
    sizes = []
    for eigenvalue in eigenvalues:
        size, before = 1, 0
        for _ in range(steps):
            size, before = eigenvalue * size - beta * before, size
        sizes.append(size)
    off = tangent2 * sizes[1] ** 2
    return off / (sizes[0] ** 2 + off)


def test_the_printed_steps_are_too_few_even_with_no_noise():
    keys = [
        "data.eigenvalues=[1,0.25]",
        "init.distance=0.75",
        "parameters.beta=0.015625",
        "parameters.eps=1e-8",
    ]
    keys += [*ONE_COMPONENT, "batch=inf", "exact=true", "trials=2"]
    claim, result = judged("trajectories", "claim=xu", *keys)
    exact = momentum_error([1, Fraction(1, 4)], Fraction(1, 64), 3, steps=4)
    assert (claim["verdict"], claim["evidence"], claim["numbers"]["at"]) == ("violated", "exact", 4)
    assert result.trajectories["mean"].iloc[-1] == pytest.approx(float(exact), rel=1e-9)
    assert judged("trajectories", "claim=xu_repaired", *keys)[0]["verdict"] == "holds"


def test_the_printed_batch_does_not_help():
    keys = ["data.eigenvalues=[1,0.2]", "init.distance=0.75", "parameters.beta=0.01", "parameters.eps=0.05"]
    claim, result = judged("trajectories", "claim=xu", *keys, *ONE_COMPONENT, "delta=0.25")
    # On these signs ‖xxᵀ − Σ‖² is always λ₁λ₂.
    steps = 0.1 / math.sqrt(0.96) * math.log(32 / 0.0125)
    assert result.summary["cases"]["main"]["batch"] == math.ceil(256 * 2**0.5 * 0.2 * steps / (0.96 * 0.0125))
    assert (claim["verdict"], claim["numbers"]["count"]) == ("violated", 128)


def test_the_repaired_steps_are_enough_with_no_noise():
    rng = np.random.default_rng(0)
    for _ in range(300):
        theta = 10 ** rng.uniform(-1.5, 1)
        eps = 10 ** rng.uniform(-10, 0)
        root = 1 / math.cosh(theta)  # 2√β, at λ₁ = 1
        steps = math.ceil(math.log(32 / (0.5 * eps)) / theta)
        # Scaled by √β, which changes no angle and keeps the numbers in range.
        worst = [2 / root, 2 * rng.choice([1, rng.random()])]
        assert momentum_error(worst, 1, 3, steps) <= eps


def test_the_search_refutes_the_corollary_by_itself():
    claim, _ = judged("search", "claim=xu")
    problem, values = claim["numbers"]["problem"], claim["numbers"]["parameters"]
    assert claim["verdict"] == "violated"
    # Its problem fails with no noise too, by the recursion above.
    eigenvalues = [*problem["eigenvalues"], 0][:2]
    tangent2 = problem["distance"] / (1 - problem["distance"])
    assert momentum_error(eigenvalues, values["beta"], tangent2, problem["steps"]) > values["eps"]


# ---- Jain et al.

JAIN = [
    "claim=jain",
    "algorithm=oja",
    *ONE_COMPONENT,
    "data.eigenvalues=[1,0.25]",
    "init=gaussian",
    "method=leaps",
]
POWER = 2 * math.log(2)
TRIALS = 8192


def needed_constant(transient):
    """Late in a run at d = 2, tan θ is a Cauchy transient of this size plus standard normal noise."""

    def chance_under(level):
        def given(noise):
            return stats.cauchy.cdf(level, noise, transient) - stats.cauchy.cdf(-level, noise, transient)

        return integrate.quad(
            lambda noise: stats.norm.pdf(noise) * given(noise), -9, 9, points=[-level, level]
        )[0]

    quartile = optimize.brentq(lambda level: chance_under(level) - 0.75, 0.5, 8)
    return quartile**2 / (2**POWER * transient**2 + (POWER - 1) / math.log(2))


def test_the_least_constant_in_the_limit():
    claim, _ = judged("trajectories", *JAIN, "steps=1e25", "judge_from=1e25", f"trials={TRIALS}")
    quartile = stats.chi2.ppf(0.75, 1)
    limit = quartile * math.log(2) / (POWER - 1)
    relative_error = math.sqrt(0.25 * 0.75 / TRIALS) / (stats.chi2.pdf(quartile, 1) * quartile)
    assert limit == pytest.approx(2.37, abs=0.005)
    assert claim["verdict"] == "holds"
    assert claim["numbers"]["least_constant"] == pytest.approx(limit, rel=4 * relative_error)
    assert claim["numbers"]["least_constant_low"] < limit


def test_a_larger_constant_is_needed_where_the_transient_meets_the_noise():
    claim, _ = judged("trajectories", *JAIN, "steps=1e14", f"trials={TRIALS}", "logged=24")
    peak = max(needed_constant(transient) for transient in (0.2, 0.27, 0.35))
    assert peak == pytest.approx(3.0, abs=0.02)
    assert 2.37 < claim["numbers"]["least_constant_low"] < peak
    # A quartile of so many trials has a standard error of about 3%.
    assert claim["numbers"]["least_constant"] == pytest.approx(peak, rel=0.12)


# ---- Shamir


def test_a_sweep_finds_that_c2_must_pass_a_half(krasulina):
    problem = "data=spectrum data.eigenvalues=[1,0.25,0.1] data.k=1 init.distance=0.5 delta=0.02"
    krasulina(
        f"-m --config-dir '{EXAMPLES}' experiment=trajectories claim=shamir claim.c2=0.45,0.55 {problem} "
        "parameters.eps=1.01e-4 trials=32 workers=1 hydra.sweep.dir=swept",
        status=3,
    )
    assert pd.read_csv("swept/sweep.csv")["verdict.shamir"].tolist() == ["violated", "holds"]
    # Each of the two epochs multiplies tan²θ by about (δ/2)^(2c₂).
    for folder, c2 in ("0", 0.45), ("1", 0.55):
        mean = pd.read_csv(f"swept/{folder}/trajectories.csv")["mean"].iloc[-1]
        assert mean == pytest.approx(0.01 ** (4 * c2), rel=0.1)
