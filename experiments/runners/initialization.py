"""Lemma 4, and how many rows a Gaussian start needs to meet the start condition.

No step is taken. Both questions are about the overlap tr(UP) = k − Δ⁰ of a Gaussian start with the top k
eigenvectors, which is drawn directly.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krasulina_core import cost
from krasulina_core.arrays import EPSILON, Floats
from krasulina_core.data.spectrum import flat_tail
from krasulina_core.data.starts import overlap_draws
from krasulina_core.errors import InputError
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP, Lemma4Setting, sharp_epsilon
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.probabilities import frequency
from krasulina_core.verification.setting import NOT_CHOSEN, basin_radius, start_radius

from ..config.config import Config
from ..config.data import build_law, build_start
from ..config.keys import Keys, Positive, Share
from ..execution.engine import Engine
from ..execution.memory import require_memory
from ..judging import law_name
from ..store.outcome import CaseResult, Outcome
from ..store.summary import CaseRecord, Json
from ..wording import number
from .experiment import Experiment

# Starts are drawn in batches of about this many numbers. It fixes the seeded draws.
BATCH_ENTRIES = 2**12


class LemmaKeys(Keys):
    """The config group `lemma4`."""

    epsilon: Share
    slack: Positive  # the lemma's t
    sharp_epsilon: Share | None  # the ε of the sharp lemma; by default, the one at which it allows δ


class _DrawInputs(NamedTuple):
    """What the draws for all numbers of rows share."""

    seed: int
    trials: int
    d: int
    k: int
    tau: float


class Initialization(Experiment):
    """Both lemmas are judged at the config's k′. The start condition is then counted on a grid of k′ from k to d."""

    claims = (LEMMA4, LEMMA4_SHARP)
    ignores = ("schedule", "algorithm", "claim", "steps", "bound_scale", "judge_from", "metrics", "method")
    why_no_batches = "takes no steps"

    def __init__(self, config: Config, name: str = "main") -> None:
        super().__init__(config)
        law = build_law(config)
        spectrum = law.spectrum
        keys = config.group("lemma4", LemmaKeys)
        start = build_start(config, spectrum)
        if start.shared:
            raise InputError("init=basin has no meaning in experiment=initialization: use init=gaussian")
        # A trial keeps one number, and drawing it takes two k × k matrices.
        require_memory(trials=config.trials, state=1, steps=1)
        require_memory(trials=1, state=2 * spectrum.k**2, steps=1, keys="data.k")

        self._name = name
        self._problem = Problem(law, start, NOT_CHOSEN, config.tau, Streams(config.seed))
        self._start = Lemma4Setting(
            spectrum.d, spectrum.k, start.rows, epsilon=keys.epsilon, slack=keys.slack
        )
        epsilon = keys.sharp_epsilon or sharp_epsilon(spectrum.k, start.rows, config.delta)
        self._sharp_start = replace(self._start, epsilon=epsilon)
        self._row_counts = _row_counts(spectrum.d, spectrum.k, config.tau)
        self._inputs = _DrawInputs(config.seed, config.trials, d=spectrum.d, k=spectrum.k, tau=config.tau)

    @property
    def _seconds_per_row_count(self) -> float:
        return self.config.trials * cost.overlap_seconds(self._start.k)

    @property
    def seconds(self) -> float:
        return (1 + len(self._row_counts)) * self._seconds_per_row_count

    def conduct(self, engine: Engine) -> Outcome:
        overlaps = self._draw_overlaps(engine)
        result = self._as_case(overlaps)
        result.findings = [
            LEMMA4.judge(self._start, overlaps),
            LEMMA4_SHARP.judge(self._sharp_start, overlaps),
        ]
        thresholds = {
            LEMMA4.id: LEMMA4.threshold(self._start),
            LEMMA4_SHARP.id: LEMMA4_SHARP.threshold(self._sharp_start),
        }

        chances = self._chances_of_start_condition(engine)
        # There is always such a count, since at k′ = d every start has Δ⁰ = 0.
        enough_rows = next(chance["rows"] for chance in chances if chance["estimate"] >= 0.5)
        note = (
            f"Of the row counts tried, k′ = {enough_rows:,} of d = {self._start.d:,} is the first at which half of "
            f"all Gaussian starts meet Δ⁰ ≤ {number(start_radius(self.config.tau))}."
        )
        details = {
            "thresholds": thresholds,
            "mean_overlap": self._start.mean_overlap,
            "start_condition": chances,
        }
        return Outcome({self._name: result}, notes=[note], details=details)

    def _draw_overlaps(self, engine: Engine) -> Floats:
        """The overlap of each trial's start, at the config's k′."""
        name = f"{self._name}_overlaps"
        seconds = self._seconds_per_row_count
        (overlaps,) = engine.map(name, _overlaps_as_list, self._inputs, [self._start.rows], seconds)
        return np.array(overlaps)

    def _chances_of_start_condition(self, engine: Engine) -> list[Json]:
        """For each number of rows, the share of starts that meet the start condition, with its limits."""
        name = f"{self._name}_rows"
        seconds = len(self._row_counts) * self._seconds_per_row_count
        counts = engine.map(name, _count_good_starts, self._inputs, self._row_counts, seconds)
        return [
            {"rows": rows, **frequency(count, self.config.trials)}
            for rows, count in zip(self._row_counts, counts, strict=True)
        ]

    def _as_case(self, overlaps: Floats) -> CaseResult:
        """The starts as trials of no steps, so that they are saved as any case is."""
        start = self._start
        tau = self.config.tau
        distance = np.maximum(start.k - overlaps, 0)
        paths = Paths(
            t=np.zeros(1, np.int64),
            distance=distance[:, None],
            exit_step=np.where(distance > basin_radius(tau), 0, -1),
            spectrum=flat_tail(start.d, start.k),  # any would do, since Δ does not depend on the eigenvalues
            floor=start.k * EPSILON,
        )
        record = CaseRecord(
            data=f"d = {start.d:,}, k = {start.k}, k′ = {start.rows:,}",
            setting=f"Gaussian start; Lemma 4's free parameters ε = {number(start.epsilon)} and "
            f"t = {number(start.slack)}, and ε = {number(self._sharp_start.epsilon)} in this project's bound; "
            f"basin Δ ≤ 1 − τ with τ = {number(tau)}",
            d=start.d,
            k=start.k,
            rows=start.rows,
            law=law_name(self._problem.law),
            trials=self.config.trials,
            steps=0,
            constants={},
            escape=frequency(paths.escapes, paths.trials),
        )
        return CaseResult(paths, record, problem=self._problem)


def _row_counts(d: int, k: int, tau: float) -> list[int]:
    """The k′ to try: evenly from k to d, and densely where E Δ⁰ = k(1 − k′/d) crosses the start condition."""
    even = np.linspace(k, d, 9)
    # At the crossing, d − k′ is `missing`. There d·Δ⁰ is about χ² with k·missing degrees of freedom, so a change
    # of k′ by `deviation` moves E Δ⁰ by one standard deviation.
    missing = d * start_radius(tau) / k
    deviation = math.sqrt(2 * missing / k)
    dense = d - missing + np.linspace(-4, 4, 13) * deviation
    return sorted({round(rows) for rows in np.clip([*even, *dense], k, d)})


# ---- The workers' tasks


def _overlaps(inputs: _DrawInputs, rows: int) -> Floats:
    """The overlaps of so many trials' starts. Batches are drawn whole, so more trials extend the same draws."""
    seek = Streams(inputs.seed).seeker(f"overlaps of {rows} rows")
    batch_size = max(1, BATCH_ENTRIES // inputs.k**2)
    batches = [
        overlap_draws(seek(batch, 0), inputs.d, inputs.k, rows, batch_size)
        for batch in range(math.ceil(inputs.trials / batch_size))
    ]
    return np.concatenate(batches)[: inputs.trials]


def _overlaps_as_list(inputs: _DrawInputs, rows: int) -> list[float]:
    return list(_overlaps(inputs, rows).tolist())


def _count_good_starts(inputs: _DrawInputs, rows: int) -> int:
    """How many of the trials' starts meet the start condition."""
    distances = inputs.k - _overlaps(inputs, rows)
    return int((distances <= start_radius(inputs.tau)).sum())
