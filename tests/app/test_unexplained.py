"""Claims in the metric `unexplained` and on a law's moments, through the command."""

import numpy as np
import pytest

from krasulina_experiments import load

CLAIMS = """
import numpy as np
from krasulina_core import Hypothesis, MeanBound

# False where λₖ is far under λ₁, since the weakest direction is learnt at its own rate.
too_fast = MeanBound(
    id="too_fast",
    metric="unexplained",
    hypotheses=lambda s: [
        Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k),
        Hypothesis("η(λ₁ + ‖xxᵀ − Σ‖) ≤ 1", s.eta * (s.spectrum.lambda_1 + s.deviation), "<=", 1),
    ],
    bound=lambda s, t: 2 * s.initial("unexplained") * np.exp(-t * s.eta * s.spectrum.lambda_1 / 2),
)
"""
RUN = "experiment=trajectories data=spectrum data.eigenvalues=[1,0.1,0,0] data.k=2 schedule.eta=0.5 trials=64"


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine/claim").mkdir(parents=True)
    (tmp_path / "mine/rates.py").write_text(CLAIMS, encoding="utf-8")
    (tmp_path / "mine/claim/too_fast.yaml").write_text("_target_: rates.too_fast\n")
    return "--config-dir mine claim=too_fast workers=1"


def only_result(tmp_path):
    (summary,) = tmp_path.rglob("summary.json")
    return load(summary.parent)


def test_the_key_logs_it(krasulina, tmp_path):
    krasulina(f"{RUN} claim=none metrics=[unexplained] steps=20 workers=1", status=0)
    (path,) = tmp_path.rglob("trials.npz")
    with np.load(path) as trials:
        shares = trials["unexplained"] / trials["distance"]
    # The start has two equal angles, and in the end only that of λ₂ is left.
    assert shares[:, 0] == pytest.approx(0.5)
    assert 0.1 / 1.1 <= shares[:, -1].min() <= np.median(shares[:, -1]) < 0.2


def test_the_key_is_refused_with_extra_rows(krasulina):
    krasulina(f"{RUN} metrics=[unexplained] init.rows=3").assert_refused("metrics", "k′ = k", "3 rows")


def test_a_claim_does_not_apply_with_extra_rows(krasulina, mine):
    ended = krasulina(f"{mine} {RUN} init.rows=3 steps=20", status=0)
    assert "not_applicable" in ended.out
    assert "needs k′ = k" in ended.out


@pytest.mark.parametrize(
    ("keys", "verdict", "evidence"),
    [
        (f"{RUN} steps=100", "violated", "certified"),
        (f"{RUN} steps=6 exact=true", "holds", "exact"),
        (f"{RUN} steps=1e11 schedule.eta=1e-9 method=leaps", "violated", "approximate"),
    ],
)
def test_a_claim_is_judged_by_every_method(krasulina, mine, tmp_path, keys, verdict, evidence):
    krasulina(f"{mine} {keys}")
    (claim,) = only_result(tmp_path).summary["claims"]
    assert (claim["verdict"], claim["evidence"]) == (verdict, evidence)


def test_the_search_refutes_a_false_claim_with_k_rows(krasulina, mine, tmp_path):
    krasulina(f"{mine} experiment=search search.problems=60", status=3)
    (claim,) = only_result(tmp_path).summary["claims"]
    assert claim["verdict"] == "violated"
    assert "init.rows" not in claim["numbers"]["command"]
