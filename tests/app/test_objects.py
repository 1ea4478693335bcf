"""`run` takes a claim, a rule, data and a schedule as objects, and treats each as it does one from a file."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

from krasulina_core import (
    Hypothesis,
    MeanBound,
    Rule,
    Sampler,
    StepInequality,
    orthonormalise,
)
from krasulina_experiments import load, pipeline, run
from krasulina_experiments.execution import engine

pytestmark = pytest.mark.usefixtures("krasulina")

ROOT = Path(__file__).parents[2]
SMALL = ["steps=20", "trials=4"]
HALF_WIDTHS = np.array([3.0, 2.0, 0.5])

DEFINITIONS = """
import numpy as np
from krasulina_core import MeanBound, Rule, Sampler, orthonormalise

RATE = 0.5
WIDTHS = np.array([3.0, 2.0, 0.5])

class Damped(Rule):
    def step(self, W, x, eta):
        return orthonormalise(W + RATE * eta * np.outer(W @ x, x))

def falling(t):
    return 0.05 / np.sqrt(t)

box = Sampler(sample=lambda rng, n: rng.uniform(-WIDTHS, WIDTHS, (n, 3)), covariance=WIDTHS**2 / 3, b=13.25)
loose = MeanBound(id="loose", hypotheses=lambda s: [], bound=lambda s, t: 0.9)
"""


class Damped(Rule):
    def __init__(self, rate=0.5):
        self.rate = rate

    def step(self, W, x, eta):
        return orthonormalise(W + self.rate * eta * np.outer(W @ x, x))


def falling(t, first=0.05):
    return first / np.sqrt(t)


box = Sampler(
    sample=lambda rng, n: rng.uniform(-HALF_WIDTHS, HALF_WIDTHS, (n, 3)),
    covariance=HALF_WIDTHS**2 / 3,
    b=13.25,
)
loose = MeanBound(id="loose", hypotheses=lambda s: [], bound=lambda s, t: 0.9)
# False, since from a far start the error hardly moves at first.
too_fast = MeanBound(
    id="too_fast",
    hypotheses=lambda s: [Hypothesis("rank Σ = k", s.spectrum.rank, "==", s.spectrum.k)],
    bound=lambda s, t: s.initial_distance * np.exp(-2 * s.schedule.total(t) * s.spectrum.lambda_k),
)


def verdicts(result):
    return {claim["id"]: claim["verdict"] for claim in result.claims}


def test_objects_give_the_numbers_of_the_same_things_in_files(tmp_path):
    (tmp_path / "mine.py").write_text(DEFINITIONS)
    for group, text in {
        "claim": "_target_: mine.loose",
        "algorithm": "_target_: mine.Damped",
        "data": "_target_: mine.box\nk: 2",
        "schedule": "_target_: mine.falling",
    }.items():
        (tmp_path / group).mkdir()
        (tmp_path / group / "mine.yaml").write_text(text)
    choices = ["claim=mine", "algorithm=mine", "data=mine", "schedule=mine"]
    by_files = run("trajectories", [*choices, *SMALL], config_dir=tmp_path)

    by_objects = run(
        "trajectories", ["data.k=2", *SMALL], claim=loose, algorithm=Damped(), data=box, schedule=falling
    )

    pd.testing.assert_frame_equal(by_objects.trajectories, by_files.trajectories)
    assert verdicts(by_objects)["loose"] == verdicts(by_files)["loose"] == "holds"


@pytest.mark.parametrize("centre", ["true", "false"])
def test_an_array_gives_the_numbers_of_its_file_and_is_not_changed(samples, centre):
    keys = ["data.k=2", f"data.centre={centre}", *SMALL]
    before = samples.copy()
    by_file = run("trajectories", ["data=file", "data.path=samples.csv", *keys])
    for data in samples, pd.DataFrame(samples), np.asfortranarray(samples):
        assert np.array_equal(
            run("trajectories", keys, data=data).distances("main"), by_file.distances("main")
        )
    assert np.array_equal(samples, before)


@pytest.mark.parametrize(
    ("experiment", "keys", "objects", "case"),
    [
        ("theorem1", ["data.k=3", *SMALL], {"claim": [loose, too_fast], "data": box}, "main"),
        ("theorem2", ["data.k=1", *SMALL], {"claim": loose, "data": box, "algorithm": Damped}, "main"),
        (
            "dimension",
            ["data.k=3", "dimension.values=[4,6]", *SMALL],
            {"data": box, "schedule": falling},
            "d_6",
        ),
        (
            "compare",
            [
                "data.k=1",
                "compare.algorithms=[oja]",
                "compare.sizes=[0.1]",
                "compare.tuning_trials=1",
                *SMALL,
            ],
            {"algorithm": Damped(), "data": box},
            "Damped",
        ),
        ("initialization", ["data.k=1", "trials=20"], {"data": box}, "main"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_experiments_take_them(experiment, keys, objects, case):
    problem = run(experiment, keys, **objects).problem(case)
    assert np.allclose(problem.eigenvalues[:3], HALF_WIDTHS**2 / 3)


def test_the_audit_takes_an_inequality_and_the_report_offers_no_command_that_cannot_run(krasulina, tmp_path):
    never_worse = StepInequality(id="never_worse", sides=lambda step: (0, step.gain))
    result = run("audit", ["audit.instances=200", "hydra.run.dir=audit"], claim=never_worse)
    assert verdicts(result) == {"never_worse": "violated"}

    krasulina("--report audit", status=0)
    page = next(tmp_path.rglob("report.html")).read_text()
    assert "claim=never_worse)" in page
    assert "--replay" not in page


def test_an_object_that_the_experiment_ignores_is_noted(capsys):
    run("initialization", ["trials=20"], claim=loose)
    assert "claim has no effect in experiment=initialization" in capsys.readouterr().err


# ---- The calls that are printed


def test_the_printed_calls_run_again():
    first = run("trajectories", SMALL, claim=[loose], algorithm=Damped(rate=0.25), schedule=falling)
    call = first.summary["command"]
    assert call == (
        'run("trajectories", ["steps=20", "trials=4"], claim=[loose], algorithm=Damped(rate=0.25), schedule=falling)'
    )
    assert np.array_equal(eval(call).distances("main"), first.distances("main"))
    advice = 'run("search", claim=[loose], algorithm=Damped(rate=0.25), schedule=falling)'
    assert any(note.endswith(f"\n{advice}") for note in first.summary["notes"])


def test_a_search_gives_the_call_that_refutes_the_claim():
    result = run("search", ["search.problems=40"], claim=too_fast, schedule=partial(falling, first=0.3))
    (claim,) = result.claims
    assert claim["verdict"] == "violated"
    assert verdicts(eval(claim["numbers"]["command"])) == {"too_fast": "violated"}


def test_a_name_of_a_built_in_option_does_not_pass_for_it():
    def constant(t):
        return 0.1 / t

    krasulina = type("krasulina", (Damped,), {})
    result = run("theorem1", SMALL, algorithm=krasulina(), schedule=constant)
    case = result.summary["cases"]["main"]
    assert (case["algorithm"], case["schedule"]["name"]) == ("own_krasulina", "own_constant")
    assert set(verdicts(result).values()) == {"not_applicable"}


# ---- Bad input


@pytest.mark.parametrize(
    ("keys", "objects", "message"),
    [
        (["algorithm=oja"], {"algorithm": Damped()}, "algorithm cannot be set"),
        (["schedule.eta=0.1"], {"schedule": falling}, "schedule.eta cannot be set"),
        (["data.k=1", "data.d=9"], {"data": box}, "data.d cannot be set"),
        ([], {"data": np.eye(3)}, "data.k is not set"),
        (["data.k=1"], {"data": [[1, 2], [3, np.nan]]}, "data: .*(nan|NaN)"),
        (["data.k=1"], {"data": replace(box, b=1)}, "above the declared b"),
        (["data.k=1"], {"data": box.sample}, "Sampler"),
        (["data.k=1"], {"data": "rows.csv"}, '"data=file", "data.path=rows.csv"'),
        ([], {"algorithm": "oja"}, '"algorithm=oja" among the overrides'),
        ([], {"algorithm": loose}, "must be a krasulina_core.Rule, not MeanBound"),
        ([], {"schedule": 0.1}, '"schedule=constant", "schedule.eta=0.1"'),
        ([], {"schedule": lambda t: -t}, r"test_objects.py, line \d+\) is negative at t = 1"),
        ([], {"claim": replace(loose, bound=lambda s, t: s.gamma)}, r"test_objects.py, line \d+.*gamma"),
        ([], {"claim": [loose, loose]}, "taken"),
        ([], {"claim": Damped()}, "not Damped"),
    ],
)
def test_bad_objects_are_refused_and_nothing_is_written(keys, objects, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run("trajectories", [*keys, *SMALL], **objects)
    assert not (tmp_path / "results").exists()


def test_a_rule_that_changes_itself_once_is_refused_every_time():
    class KeepsItsFirstStep(Damped):
        def step(self, W, x, eta):
            self.first = getattr(self, "first", eta)
            return super().step(W, x, self.first)

    rule = KeepsItsFirstStep()
    for _ in range(2):
        with pytest.raises(ValueError, match=r"self\.first changes"):
            run("trajectories", SMALL, algorithm=rule)


def test_a_sampler_may_fill_one_array_again_and_again():
    buffer = np.empty((512, 3))

    def sample(rng, n):
        buffer[:n] = box.sample(rng, n)
        return buffer[:n]

    laws = box, replace(box, sample=sample)
    fresh, reused = (run("trajectories", ["data.k=2", *SMALL], data=law).problem() for law in laws)
    assert np.array_equal(*(problem.sample(np.random.default_rng(0), 2000) for problem in (fresh, reused)))


# ---- Resuming


def test_a_stopped_run_prints_the_call_that_resumes_it(monkeypatch, capsys):
    whole = run("trajectories", SMALL, claim=loose, algorithm=Damped())

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "_save", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run("trajectories", SMALL, claim=loose, algorithm=Damped())
    call = capsys.readouterr().err.partition("To resume:\n")[2]

    # All the steps are in the checkpoint, so none is taken again.
    monkeypatch.setattr(engine, "take_piece", None)
    assert np.array_equal(eval(call).distances("main"), whole.distances("main"))


def test_a_folder_takes_the_same_objects_made_anew_and_refuses_changed_ones(capsys, contents):
    def objects(text=DEFINITIONS):
        names = {"__name__": "__main__"}
        exec(text, names)
        rule = names["Damped"]()
        return {
            "claim": names["loose"],
            "algorithm": rule,
            "data": names["box"],
            "schedule": names["falling"],
        }

    keys = ["data.k=2", "hydra.run.dir=kept", *SMALL]
    run("trajectories", keys, **objects())
    before = contents("kept")

    run("trajectories", keys, **objects("\n\n# Lines that only move the rest.\n" + DEFINITIONS))
    assert "already finished" in capsys.readouterr().err
    for old, new, argument in [
        ("RATE = 0.5", "RATE = 0.6", "algorithm"),
        ("0.05 /", "0.06 /", "schedule"),
        ("2.0, 0.5]", "1.9, 0.5]", "data"),
        ("0.9)", "0.8)", "claim"),
    ]:
        with pytest.raises(ValueError, match=f"whose {argument}, or something that it reads, has changed"):
            run("trajectories", keys, **objects(DEFINITIONS.replace(old, new)))
    assert contents("kept") == before


def test_a_folder_refuses_an_array_with_one_entry_changed(samples):
    keys = ["data.k=2", "hydra.run.dir=kept", *SMALL]
    run("trajectories", keys, data=samples)
    samples[7, 1] += 1e-9
    with pytest.raises(ValueError, match="whose data"):
        run("trajectories", keys, data=samples)


# ---- Without the objects


def test_a_run_is_saved_and_loaded_without_a_pickle(samples, monkeypatch):
    made = run(
        "trajectories", ["data.k=2", *SMALL], claim=loose, algorithm=Damped(), data=samples, schedule=falling
    )
    assert verdicts(pickle.loads(pickle.dumps(made))) == verdicts(made)
    assert {path.suffix for path in made.path.rglob("*.*")} == {".json", ".csv", ".npz"}

    for name in "load", "loads", "Unpickler":
        monkeypatch.setattr(pickle, name, None)
    loaded = load(made.path)
    assert loaded.summary == made.summary
    assert loaded.problem().atoms.shape == samples.shape
    assert loaded.plot().axes


SCRIPT = """
import json
import mine
from krasulina_experiments import run
from krasulina_experiments.execution import engine

engine.PROCESSES_FROM_SECONDS = 0
# A worker that imported the module would see neither of these changes.
mine.RATE = 0.25
open("mine.py", "w").write("raise ImportError")
in_main = lambda t: 0.05 / t
keys = ["data.k=2", "steps=20", "trials=8", "workers=2"]
result = run("trajectories", keys, claim=mine.loose, algorithm=mine.Damped(), data=mine.box, schedule=in_main)
print(json.dumps(result.distances("main").tolist()))
"""


def test_worker_processes_get_the_objects_of_a_script_as_they_are_in_memory(tmp_path):
    (tmp_path / "mine.py").write_text(DEFINITIONS)
    (tmp_path / "script.py").write_text(SCRIPT)
    ended = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr

    keys = ["data.k=2", "steps=20", "trials=8", "workers=1"]
    here = run("trajectories", keys, algorithm=Damped(0.25), data=box, schedule=lambda t: 0.05 / t)
    assert json.loads(ended.stdout) == here.distances("main").tolist()


def test_in_jupyter_a_search_shows_its_progress_and_then_a_table(tmp_path):
    cell = f"""{DEFINITIONS}
from krasulina_experiments import run
from krasulina_experiments.terminal import progress

progress.REDRAW_SECONDS = 0
run("search", ["search.problems=30"], claim=[loose])
"""
    path = tmp_path / "search.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)]), path)
    subprocess.run([sys.executable, ROOT / "notebooks/execute.py", "--save", path], check=True)

    bar, table = (output.data["text/html"] for output in nbformat.read(path, 4).cells[0].outputs)
    assert bar.startswith('<progress value="1.000"></progress> search: done in')
    assert "<table" in table
    assert "violated" in table
    assert "claim=[loose])</pre>" in table


@pytest.mark.parametrize(
    "given",
    [
        np.ones((5, 3)),
        pd.DataFrame({"a": [1.0]}),
        {"data.k": 2},
        MeanBound(id="mine", bound=max),
        ["steps=5", 2],
    ],
    ids=["array", "table", "dict", "claim", "number"],
)
def test_overrides_that_are_not_text_are_refused_with_the_keywords_to_use(given):
    with pytest.raises(ValueError, match="data=X and a claim as claim=…"):
        run("theorem1", given)
