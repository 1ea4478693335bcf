"""Lemma 4, and how many rows a Gaussian start needs to meet the start condition."""

import math
from dataclasses import replace

import numpy as np

from krasulina_core import cost
from krasulina_core.arrays import EPSILON, Floats
from krasulina_core.data.starts import overlap_draws
from krasulina_core.errors import InputError
from krasulina_core.simulation.streams import Streams
from krasulina_core.theory.lemma4 import LEMMA4, LEMMA4_SHARP, RandomStart, sharp_epsilon
from krasulina_core.verification.paths import Paths
from krasulina_core.verification.probabilities import frequency
from krasulina_core.verification.setting import basin_radius, start_radius

from ..config.config import Config
from ..config.data import build_law, build_start
from ..config.keys import Keys, Positive, Share
from ..execution.engine import Engine
from ..execution.memory import require_memory
from ..store.outcome import CaseResult, Outcome
from ..store.summary import CaseRecord
from ..wording import number
from .experiment import Experiment

# Starts are drawn in batches of about this many numbers. It fixes the seeded draws.
BATCH_ENTRIES = 2**12


class LemmaKeys(Keys):
    epsilon: Share
    slack: Positive
    sharp_epsilon: Share | None


class Initialization(Experiment):
    claims = LEMMA4, LEMMA4_SHARP
    ignores = ("schedule", "algorithm", "claim", "steps", "bound_scale", "judge_from", "metrics")

    def __init__(self, config: Config, name: str = "main") -> None:
        super().__init__(config)
        spectrum, lemma = build_law(config).spectrum, config.group("lemma4", LemmaKeys)
        start = build_start(config, spectrum)
        if start.shared:
            raise InputError("init=basin has no meaning in experiment=initialization: use init=gaussian")
        require_memory(config.trials, 1, steps=1)
        require_memory(1, 2 * spectrum.k**2, steps=1, keys="data.k")
        self._name = name
        self._start = RandomStart(spectrum.d, spectrum.k, start.rows, lemma.epsilon, lemma.slack)
        epsilon = lemma.sharp_epsilon or sharp_epsilon(spectrum.k, start.rows, config.delta)
        self._sharp = replace(self._start, epsilon=epsilon)
        self._row_counts = _row_counts(spectrum.d, spectrum.k, config.tau)

    @property
    def seconds(self) -> float:
        return (1 + len(self._row_counts)) * self.config.trials * cost.overlap_seconds(self._start.k)

    def conduct(self, engine: Engine) -> Outcome:
        config, start = self.config, self._start
        shared = config.seed, config.trials, config.tau, start
        share = self.seconds / (1 + len(self._row_counts))
        (drawn,) = engine.map(f"{self._name}_overlaps", _overlap_list, shared, [start.rows], share)
        counts = engine.map(
            f"{self._name}_rows", _count_good_starts, shared, self._row_counts, self.seconds - share
        )

        overlaps, judged = np.array(drawn), [(LEMMA4, self._start), (LEMMA4_SHARP, self._sharp)]
        outcome = Outcome({self._name: self._as_case(overlaps)})
        outcome.cases[self._name].findings = [claim.judge(given, overlaps) for claim, given in judged]
        chances = [
            {"rows": rows, **frequency(n, config.trials)}
            for rows, n in zip(self._row_counts, counts, strict=True)
        ]
        outcome.details = {
            "thresholds": {claim.id: claim.threshold(given) for claim, given in judged},
            "mean_overlap": start.mean_overlap,
            "start_condition": chances,
        }
        enough = next(chance["rows"] for chance in chances if chance["estimate"] >= 0.5)
        outcome.notes.append(
            f"Of the row counts tried, k′ = {enough:,} of d = {start.d:,} is the first at which half of all "
            f"Gaussian starts meet Δ⁰ ≤ {number(start_radius(config.tau))}."
        )
        return outcome

    def _as_case(self, overlaps: Floats) -> CaseResult:
        """The starts, as trials of no steps."""
        start, config = self._start, self.config
        distance = np.maximum(start.k - overlaps, 0)
        exits = np.where(distance > basin_radius(config.tau), 0, -1)
        paths = Paths(np.zeros(1, np.int64), distance[:, None], exits, start.k, start.k * EPSILON)
        record = CaseRecord(
            data=f"d = {start.d:,}, k = {start.k}, k′ = {start.rows:,}",
            setting=f"Gaussian start, ε = {number(start.epsilon)}, slack t = {number(start.slack)}, "
            f"sharp ε = {number(self._sharp.epsilon)}, τ = {number(config.tau)}",
            d=start.d,
            k=start.k,
            rows=start.rows,
            trials=config.trials,
            steps=0,
            constants={},
            escape=frequency(paths.escapes, paths.trials),
        )
        return CaseResult(paths, record)


def _row_counts(d: int, k: int, tau: float) -> list[int]:
    """From k to d, and densely where E Δ⁰ = k(1 − k′/d) crosses the start condition."""
    missing = d * start_radius(tau) / k
    crossing = d - missing + np.linspace(-4, 4, 13) * math.sqrt(2 * missing / k)
    return sorted({round(rows) for rows in np.clip([*np.linspace(k, d, 9), *crossing], k, d)})


Shared = tuple[int, int, float, RandomStart]


def _overlaps(shared: Shared, rows: int) -> Floats:
    seed, trials, _, start = shared
    seek, batch = Streams(seed).seeker(f"overlaps of {rows} rows"), max(1, BATCH_ENTRIES // start.k**2)
    batches = [overlap_draws(seek(n, 0), start.d, start.k, rows, batch) for n in range(-(-trials // batch))]
    return np.concatenate(batches)[:trials]


def _overlap_list(shared: Shared, rows: int) -> list[float]:
    return list(_overlaps(shared, rows).tolist())


def _count_good_starts(shared: Shared, rows: int) -> int:
    _, _, tau, start = shared
    return int((start.k - _overlaps(shared, rows) <= start_radius(tau)).sum())
