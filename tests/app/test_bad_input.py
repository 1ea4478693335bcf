"""Bad input gets exit 2 and a short message that names the key, and writes nothing."""

import re

import pytest

from krasulina_experiments import run

# Each command, and what its message must hold.
BAD_VALUES = {
    "data.k=11": "data.k=11 is above the dimension",
    "init.rows=1": "init.rows",
    "init.rows=11": "init.rows",
    "init.distance=5": "init.distance",
    "data=spectrum data.eigenvalues=[1,-1]": "data.eigenvalues must be at least 0",
    "data=spectrum data.eigenvalues=[1,1]": "data.k=1 leaves no gap",
    "data=spectrum data.eigenvalues=[0,0]": "data.eigenvalues",
    "data=full_rank data.tail=1": "data.tail",
    "data=file": "data.k is not set: it must be a whole number",
    "data=file data.k=1": "data.path is not set",
    "data=file data.k=1 data.path=~$absent.csv": "data.path",
    "tau=1": "tau must be strictly between 0 and 1",
    "tau=1e-300": "tau",
    "tau=${nothing}": "tau",
    "delta=0": "delta",
    "schedule=constant schedule.eta=nan": "schedule.eta must be a finite number",
    "schedule=constant schedule.eta=0": "schedule.eta must be positive",
    "schedule=inverse_time schedule.t0=-1": "schedule.t0",
    "trials=0": "trials must be at least 1",
    "trials=1.5": "trials must be a whole number",
    "steps=many": "steps",
    "seed=-1": "seed",
    "workers=true": "workers",
    "dry_run=maybe": "dry_run",
    "trials=1e12": "trials: 1,000,000,000,000 trials",
    "data.d=1e12 algorithm=literal": "GB of memory",
    "experiment=escape escape.values=[0]": "escape.values",
    f"hydra.run.dir={'x' * 256}": "hydra.run.dir",
}
MISTYPED = {
    "trails=3": "Did you mean trials?",
    "+trails=3": "Did you mean trials?",
    "eta=0.1": "Did you mean schedule.eta?",
    "k=2": "Did you mean data.k?",
    "d=20": "Did you mean data.d?",
    "experiment=theorm1": "Did you mean theorem1?",
    "data.law=gausian": "Did you mean gaussian?",
    "hydra.run.dri=x": "Did you mean hydra.run.dir?",
    "theorem1": "KEY=VALUE",
    "=3": "KEY=VALUE",
    "tau=é": "quotes",
}
NO_MEANING = {
    "data.law=gaussian": "schedule=constant",
    "experiment=theorem2 init=gaussian": "init=basin",
    "experiment=initialization init=basin": "init=gaussian",
    "algorithm=vr_pca": "data=file",
    "algorithm.kind=oja": "algorithm=oja",
    "schedule.eta=0.1": "schedule=constant",
    "init=gaussian init.distance=0.1": "init=basin",
    "tau=0.1,0.2": "-m",
}
BAD_COMMANDS = {
    "-m data=glob(*)": "a list of values",
    "-m seed=range(0,0)": "between 1 and",
    "-m trials=4,0": "trials",
    "--quick": "--suite",
    "--suite theorem1 data.d=5": "data.d: a suite fixes its problems",
    "--config-dir absent": "--config-dir",
    "--replay absent.json": "absent.json",
}


@pytest.mark.parametrize(("line", "words"), (BAD_VALUES | MISTYPED | NO_MEANING | BAD_COMMANDS).items())
def test_bad_input_is_refused_and_writes_nothing(line, words, krasulina, tmp_path):
    krasulina(line).assert_refused(words)
    assert not list(tmp_path.iterdir())


def test_bad_input_harms_no_earlier_result(krasulina, contents):
    krasulina("steps=10 hydra.run.dir=run", status=0)
    before = contents("run")
    assert before
    for bad in "trials=0", "data.k=11", "trails=3", "steps=1e14":
        krasulina(f"{bad} hydra.run.dir=run").assert_refused()
    assert contents("run") == before


def test_a_file_is_not_taken_for_a_folder(krasulina, tmp_path):
    (tmp_path / "notes").write_text("mine")
    krasulina("steps=10 hydra.run.dir=notes").assert_refused("hydra.run.dir")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_long_run_is_refused_with_the_table_and_a_limit_that_works(krasulina, tmp_path):
    line = "steps=2000 trials=4"
    refused = krasulina(f"{line} max_minutes=1e-9")
    refused.assert_refused("max_minutes=1e-09")
    assert refused.out == krasulina(f"{line} dry_run=true", status=0).out
    assert not list(tmp_path.iterdir())
    suggested = re.search(r"pass (max_minutes=[^;]+)", refused.err)[1]
    krasulina(f"{line} {suggested}", status=0)


def test_a_sweep_goes_on_past_a_refused_run(krasulina, tmp_path):
    krasulina("-m steps=10 data.k=11,2 hydra.sweep.dir=sweep").assert_refused("data.k=11")
    assert [path.parent.name for path in tmp_path.glob("sweep/*/summary.json")] == ["1"]


def test_a_key_that_an_experiment_sets_itself_gets_a_note(krasulina):
    ended = krasulina("experiment=dimension data.d=7 dry_run=true", status=0)
    assert "data.d has no effect" in ended.err


@pytest.mark.parametrize(
    ("experiment", "overrides", "words"),
    [("theorem1", ["trials=0"], "trials"), ("theorm1", [], "theorem1"), ("theorem1", "trials=4", "a list")],
)
def test_python_gets_a_value_error(experiment, overrides, words):
    with pytest.raises(ValueError, match=words):
        run(experiment, overrides)
