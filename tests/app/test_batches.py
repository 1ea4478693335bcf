"""The key `batch`, from the command: what it accepts, what is saved and shown, and what each experiment makes of it."""

import html
import json

import numpy as np
import pytest
from matplotlib.text import Text

from krasulina_experiments import load

SMALL = "steps=30 trials=8"
FULL_RANK = "data=full_rank data.d=4 data.k=1 schedule=constant schedule.eta=0.5"
MINE = """
from krasulina_core import BatchRule, Hypothesis, MeanBound, Sampler, orthonormalise

class Hebbian(BatchRule):
    def step(self, W, A, eta):
        return orthonormalise(W + eta * W @ A)

class Forgetful(BatchRule):
    def step(self, W, A, eta):
        return A

class Counting(Hebbian):
    seen = 0

    def step(self, W, A, eta):
        self.seen += 1
        return super().step(W, A, eta)

falls = MeanBound(
    id="falls",
    hypotheses=lambda s: [Hypothesis("a large batch", s.batch, ">=", 100)],
    bound=lambda s, t: 0.9**t + 10 / s.batch,
)
box = Sampler(sample=lambda rng, n: rng.uniform(-1, 1, (n, 2)) * [3, 1], covariance=[3, 1 / 3])
"""


@pytest.fixture
def mine(tmp_path):
    """The flag for a folder with the rules, the claim and the law above."""
    options = {
        "algorithm/hebbian": "_target_: batched.Hebbian",
        "algorithm/forgetful": "_target_: batched.Forgetful",
        "algorithm/counting": "_target_: batched.Counting",
        "claim/falls": "_target_: batched.falls",
        "data/box": "_target_: batched.box\nk: 1",
    }
    for name, text in options.items():
        path = tmp_path / "mine" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "mine" / "batched.py").write_text(MINE)
    return "--config-dir mine"


def words_in(figure) -> str:
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


@pytest.mark.parametrize("batch", ["0", "-4", "2.5", "nan", "-inf", "true", "many", "[2]", "1e300"])
def test_a_bad_batch_is_refused(krasulina, batch):
    krasulina(f"experiment=trajectories batch={batch}").assert_refused("batch must be a whole number")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("experiment=trajectories algorithm=grouse", "takes batches"),
        ("experiment=compare compare.algorithms=[oja,batch_pca]", "takes batches"),
        ("experiment=trajectories method=leaps", "batch=1"),
        ("experiment=trajectories exact=true steps=2", "batch=inf"),
        ("experiment=audit", "single samples"),
        ("experiment=noise", "single samples"),
        ("experiment=looseness", "single samples"),
        ("experiment=initialization", "no steps"),
        ("experiment=trajectories algorithm=forgetful", "Forgetful.step changed the shapes"),
        ("experiment=trajectories algorithm=counting", "self.seen changes"),
        ("experiment=trajectories algorithm=hebbian data.d=3e5 trials=1", "GB of memory"),
        ("experiment=trajectories data=box steps=1e6 trials=1e4", "would take about"),
    ],
)
def test_what_cannot_take_a_batch_says_why(krasulina, mine, keys, words):
    krasulina(f"{mine} {keys} batch=1e6").assert_refused(words)


def test_a_batch_of_one_is_the_run_without_the_key(krasulina):
    krasulina(f"{SMALL} hydra.run.dir=without", status=0)
    krasulina(f"{SMALL} batch=1 hydra.run.dir=one", status=0)
    without, one = load("without"), load("one")
    np.testing.assert_array_equal(one.distances("main"), without.distances("main"))
    assert one.claims == without.claims
    assert one.summary["cases"]["main"]["batch"] == 1


@pytest.mark.parametrize("experiment", ["theorem1", "theorem2"])
def test_nothing_is_claimed_or_predicted_of_batches(krasulina, experiment):
    keys = f"experiment={experiment} {SMALL} batch=1e9 judge_any_algorithm=true hydra.run.dir=run"
    assert "batch = 1e9" in krasulina(keys, status=0).out
    result = load("run")
    case = result.summary["cases"]["main"]
    assert (case["batch"], case["approximation"]) == (10**9, "")
    assert {claim["verdict"] for claim in result.claims} == {"not_applicable"}
    assert result.trajectories["prediction"].isna().all()
    assert case.get("predicted_rate") is None
    assert case.get("V") is None
    assert all(fit["expected"] is None for fit in result.summary["measurements"])
    assert "prescriptions" not in result.summary["details"]


def test_an_infinite_batch_is_saved_apart_from_none_and_is_judged_exactly(krasulina, mine):
    keys = f"{mine} experiment=trajectories {FULL_RANK} {SMALL} algorithm=hebbian claim=falls"
    krasulina(f"{keys} batch=inf exact=true hydra.run.dir=run", status=0)
    result = load("run")
    assert result.summary["cases"]["main"]["batch"] == result.summary["config"]["batch"] == "inf"
    assert [(claim["verdict"], claim["evidence"]) for claim in result.claims] == [("holds", "exact")]

    krasulina(f"{keys} hydra.run.dir=single", status=0)
    assert load("single").claims[0]["verdict"] == "not_applicable"
    krasulina(f"{keys} batch=inf hydra.run.dir=single").assert_refused("batch is None there and inf here")


def test_gaussian_batches_are_named_wherever_they_are_shown(krasulina, mine, tmp_path):
    keys = f"{mine} experiment=trajectories {FULL_RANK} {SMALL} data.law=sphere claim=falls"
    shown = " ".join(krasulina(f"-m {keys} batch=200,1e6,inf hydra.sweep.dir=sweep", status=0).out.split())
    sweep = load("sweep")
    assert list(sweep.table["simulated_by"]) == ["steps", "Gaussian batches", "steps"]
    exact, result, _ = sweep.runs
    assert "Gaussian batches" not in json.dumps(exact.summary) + words_in(exact.plot())
    assert (result.claims[0]["verdict"], result.claims[0]["evidence"]) == ("holds", "approximate")
    assert set(result.trajectories["simulated_by"]) == {"Gaussian batches"}

    krasulina("--report sweep", status=0)
    (report,) = tmp_path.glob("results/report/*")
    pages = [
        html.unescape((report / name).read_text()) for name in ("report.html", "verdicts.md", "verdicts.tex")
    ]
    figures = [words_in(result.plot()), words_in(sweep.plot())]
    for text in shown, *pages, *figures:
        assert "approximated by Gaussian batches" in text
    for text in shown, repr(result), *figures:
        assert "leaps" not in text


@pytest.mark.parametrize(
    "keys",
    [
        f"experiment=compare {FULL_RANK} compare.sizes=[0.3,1] compare.t0s=[] compare.tuning_trials=2",
        "experiment=escape escape.values=[0.5,4] escape.method=splitting escape.particles=20 escape.repeats=20",
        "experiment=dimension dimension.values=[8,12] data.k=2",
        "experiment=arrival arrival.d=[8,12] data.k=2",
    ],
    ids=lambda keys: keys.split()[0],
)
def test_an_experiment_of_many_cases_runs_them_all_on_batches(krasulina, keys):
    krasulina(f"{keys} steps=10 trials=8 data.law=sphere batch=1e7 hydra.run.dir=run", status=0)
    result = load("run")
    cases = result.summary["cases"].values()
    assert len(cases) > 1
    assert {case["batch"] for case in cases} == {10**7}
    assert "batch = 1e7 (approximated by Gaussian batches)" in words_in(result.plot())


def test_the_warning_of_large_steps_goes_by_the_mean_step(krasulina):
    keys = f"experiment=trajectories {SMALL} data.k=8 schedule=constant batch=1e4"
    assert "too large" not in krasulina(f"{keys} schedule.eta=1", status=0).out
    assert "too large" in krasulina(f"{keys} schedule.eta=2.5", status=0).out
