"""Each row of the tables at the head of means.py and mean_evidence.py, on paths that are made by hand."""

import numpy as np
import pytest
from core_oracles import law_of, setting_of

from krasulina_core import MeanBound
from krasulina_core.verification.claims import Changes
from krasulina_core.verification.mean_evidence import MeanEvidence, Support
from krasulina_core.verification.paths import Mean, Paths

STEPS = np.arange(3)
FLOOR = 1e-20


def paths_of(*, trials=200, level=0.01, one_trial=None, particles=None, escaped=False):
    """Every trial is at `level`, but for the first, whose path is `one_trial`. So is each repeat of the particles."""
    distance = np.full((trials, len(STEPS)), level)
    if one_trial:
        distance[0] = one_trial
    exit_step = np.full(trials, 2 if escaped else -1)
    repeats = {Mean(): np.tile(particles, (20, 1))} if particles else {}
    return Paths(
        STEPS, distance, exit_step, law_of([1, 0], 1).spectrum, FLOOR, {"tangents": distance}, repeats
    )


ONE_CARRIES_THE_MEAN = {"level": 1e-9, "one_trial": [1e-9, 1e-3, 1e-3]}


@pytest.mark.parametrize(
    ("bound", "options", "paths", "judge_from", "verdict", "evidence", "words"),
    [
        (0.5, {}, paths_of(), 3, "inconclusive", "empirical", "ends before judge_from"),
        (1.0, {}, paths_of(), 1, "vacuous", "exact", "never falls under 1"),
        (0.005, {}, paths_of(), 1, "violated", "certified", "the mean is at least"),
        (0.0099, {}, paths_of(), 1, "inconclusive", "empirical", "not by a finite-sample limit"),
        (
            0.2,
            {"conditional": True},
            paths_of(escaped=True),
            1,
            "inconclusive",
            "empirical",
            "no trial is left",
        ),
        (
            1e250,
            {"metric": "tangents"},
            paths_of(level=np.inf),
            1,
            "inconclusive",
            "empirical",
            "is infinite",
        ),
        (1e-3, {}, paths_of(**ONE_CARRIES_THE_MEAN), 1, "inconclusive", "empirical", "a few trials carry"),
        (1e-30, {}, paths_of(level=0.0), 1, "inconclusive", "empirical", "under the rounding floor"),
        (0.5, {}, paths_of(trials=1), 1, "inconclusive", "empirical", "one trial says too little"),
        (0.5, {}, paths_of(), 1, "holds", "certified", "is 50 times the mean"),
        (0.02, {}, paths_of(), 1, "holds", "empirical", "is 2.00 times the mean"),
    ],
    ids=[f"row {row}" for row in range(1, 12)],
)
def test_the_verdict_on_a_mean(bound, options, paths, judge_from, verdict, evidence, words):
    claim = MeanBound(id="flat", bound=lambda setting, t: bound, **options)
    finding = claim.judge(setting_of(law_of([1, 0], 1)), paths, Changes(judge_from=judge_from))
    assert (finding.verdict, finding.evidence) == (verdict, evidence)
    assert words in finding.note


# One trial carries the mean at step 1 alone. The particles stop before step 2.
RARE_ESCAPE = {"level": 1e-9, "one_trial": [1e-9, 1e-3, 1e-9]}


@pytest.mark.parametrize(
    ("bound", "paths", "expected"),
    [
        (1e-30, paths_of(level=0.0), [Support.SKIPPED, Support.SKIPPED]),
        (0.5, paths_of(), [Support.CERTIFIED, Support.CERTIFIED]),
        (0.02, paths_of(), [Support.TRIALS, Support.TRIALS]),
        (1e-3, paths_of(**RARE_ESCAPE), [Support.UNSETTLED, Support.UNSETTLED]),
        (1e-3, paths_of(**RARE_ESCAPE, particles=[1e-9, 1e-5, 1e-6]), [Support.PARTICLES, Support.PARTICLES]),
        (
            1e-3,
            paths_of(**RARE_ESCAPE, particles=[1e-9, 1e-5, np.nan]),
            [Support.PARTICLES, Support.UNSETTLED],
        ),
    ],
)
def test_what_a_step_rests_on(bound, paths, expected):
    evidence = MeanEvidence(paths, Mean(), np.full(len(STEPS), bound), ceiling=1.0, requested=paths.t >= 1)
    assert evidence.support.tolist() == [Support.SKIPPED, *expected]


@pytest.mark.parametrize(
    ("estimate", "expected"), [(1e-9, Support.CONFIRMED_TRIALS), (1e-8, Support.UNSETTLED)]
)
def test_the_trials_count_again_only_once_the_particles_have_agreed_with_them(estimate, expected):
    distance = np.full((200, 4), 1e-9)
    distance[0, 1] = 1e-3
    repeats = np.tile([1e-9, 1e-5, estimate, np.nan], (20, 1))
    paths = Paths(
        np.arange(4),
        distance,
        np.full(200, -1),
        law_of([1, 0], 1).spectrum,
        FLOOR,
        particles={Mean(): repeats},
    )
    evidence = MeanEvidence(paths, Mean(), np.full(4, 1e-3), ceiling=1.0, requested=paths.t >= 1)
    assert evidence.support[-1] == expected
