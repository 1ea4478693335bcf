"""The modes of the `krasulina` command, its exit statuses, and what its keys promise."""

import json
import shutil
from dataclasses import replace
from datetime import datetime
from unittest.mock import Mock

import numpy as np
import pytest
import yaml

from krasulina_experiments import commands, load
from krasulina_experiments.config.compose import compose
from krasulina_experiments.config.known_keys import BUNDLED, GROUPS, options
from krasulina_experiments.config.suites import read_suite
from krasulina_experiments.resuming import as_begun, identity
from krasulina_experiments.runners import QUESTIONS

FAR_TOO_SMALL = "schedule=theorem1_sharp steps=8 trials=512 bound_scale=1e-9"
ALL_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
# What an option cannot run without.
NEEDS = {
    "data=file": "data.path=samples.csv data.k=1",
    "algorithm=vr_pca": "data=file data.path=samples.csv data.k=1",
}


def test_help_lists_the_experiments_and_loads_no_heavy_library(launch):
    ended = launch("--help", ALL_MODULES).end()
    assert ended.status == 0
    assert options(BUNDLED, "experiment") == sorted(QUESTIONS)
    for name in QUESTIONS:
        assert f"  {name} " in ended.out
    loaded = set(ended.err.split())
    assert "argparse" in loaded
    assert not loaded & {"numba", "scipy", "matplotlib", "pandas"}


@pytest.mark.parametrize(
    "choice", [f"{group}={name}" for group in GROUPS for name in options(BUNDLED, group)]
)
def test_every_option_composes_and_plans_without_writing(choice, krasulina, samples, tmp_path):
    ended = krasulina(f"{choice} {NEEDS.get(choice, '')} dry_run=true", status=0)
    assert "Estimated time" in ended.out
    assert [path.name for path in tmp_path.iterdir()] == ["samples.csv"]


def test_a_dry_run_shows_hypotheses_constants_and_steps(krasulina):
    out = krasulina("schedule=constant schedule.eta=0.25 steps=1e6 dry_run=true", status=0).out
    for shown in "b = 2", "η = 0.25", "1e6 steps", "no, by a factor of":
        assert shown in out


def test_a_dry_suite_plans_every_run_and_writes_nothing(krasulina, tmp_path):
    out = krasulina("--suite audit dry_run=true hydra.run.dir=.", status=0).out
    assert out.count("Estimated time") == len(read_suite("audit", quick=False).runs)
    assert not list(tmp_path.iterdir())


def test_only_the_runs_that_a_quick_suite_shortens_have_its_caveat():
    assert read_suite("all", quick=False).run_caveats == {}
    suite = read_suite("theorem2", quick=True)
    (caveat,) = suite.caveats
    assert caveat.startswith("Quick run: ")
    assert "sharp_t0_small" in suite.runs
    assert suite.run_caveats == {
        run: [f"Suite theorem2. {caveat}"] for run in ("one_component", "looseness", "escape")
    }
    # Within `all`, a run is named for its own suite.
    assert read_suite("all", quick=True).run_caveats["theorem2/escape"] == suite.run_caveats["escape"]


def test_a_quick_suite_saves_its_caveat_with_the_shortened_run(krasulina, monkeypatch):
    suite = read_suite("theorem2", quick=True)
    tiny = dict.fromkeys(["one_component", "sharp_t0_small"], ("steps=5", "trials=2"))
    monkeypatch.setattr(commands, "read_suite", lambda name, **options: replace(suite, runs=tiny))
    krasulina("--suite theorem2 --quick hydra.run.dir=suite", status=0)
    assert load("suite/one_component").summary["caveats"] == suite.run_caveats["one_component"]
    assert load("suite/sharp_t0_small").summary["caveats"] == []


def test_a_caveat_is_no_part_of_a_runs_identity_and_survives_an_older_default(tmp_path):
    plain = compose(["steps=5"])
    shortened = plain.with_caveats(["It is short."])
    assert identity(shortened).config == identity(plain).config

    begun = {"format": 1, "version": "0.0.1", "config": {**plain.tree, "trials": 7}, "files": {}}
    (tmp_path / "run.json").write_text(json.dumps(begun))
    resumed = as_begun(shortened, tmp_path)
    assert resumed.trials == 7
    assert resumed.caveats == ("It is short.",)


@pytest.mark.parametrize("experiment", QUESTIONS)
def test_choosing_an_option_leaves_no_stale_key(experiment, krasulina):
    line = f"experiment={experiment} data=spectrum init=gaussian schedule=theorem1_sharp --cfg job"
    config = yaml.safe_load(krasulina(line, status=0).out)
    assert config["experiment"] == experiment
    assert set(config["data"]) == {"kind", "eigenvalues", "k", "law"}
    assert config["init"] == {"kind": "gaussian", "rows": None}
    assert config["schedule"] == {"kind": "theorem1_sharp"}


def test_a_million_steps_and_seed_zero_work(krasulina):
    krasulina("data.d=3 data.k=1 steps=1e6 seed=0 trials=2 hydra.run.dir=run", status=0)
    assert load("run").trajectories["t"].max() == 1_000_000


def test_paths_depend_on_the_seed_but_not_on_workers_or_the_number_of_trials(krasulina, numbers):
    runs = {"one": "workers=1", "two": "workers=2", "more": "trials=200", "other": "seed=1"}
    for folder, keys in runs.items():
        krasulina(f"experiment=theorem2 steps=3000 trials=130 {keys} hydra.run.dir={folder}", status=0)
    distances = {folder: load(folder).distances("main") for folder in runs}
    assert numbers("one") == numbers("two")
    assert np.array_equal(distances["more"][:130], distances["one"])
    assert (distances["other"][:, -1] != distances["one"][:, -1]).all()


def test_trials_that_overflow_are_counted(krasulina):
    line = "experiment=trajectories algorithm=literal data.law=gaussian schedule.eta=1e308 steps=200 trials=4"
    ended = krasulina(f"{line} hydra.run.dir=run", status=0)
    result = load("run")
    assert "4 of 4 trials overflowed" in ended.out
    assert result.summary["cases"]["main"]["overflowed"] == 4
    assert result.summary["cases"]["main"]["escape"]["estimate"] == 1
    assert result.trajectories["mean"].iloc[-1] == result.summary["cases"]["main"]["k"]


def test_two_runs_in_one_second_get_two_folders(krasulina, monkeypatch, tmp_path):
    monkeypatch.setattr("krasulina_experiments.store.folder.datetime", Mock(now=lambda: datetime(2020, 1, 1)))
    for _ in range(2):
        krasulina("steps=10", status=0)
    assert len(list(tmp_path.glob("results/theorem1/2020-01-01*/summary.json"))) == 2


def test_a_sweep_keeps_its_runs_together_and_fails_only_at_its_end(krasulina, tmp_path):
    ended = krasulina(f"-m {FAR_TOO_SMALL.replace('1e-9', '1e-9,1')} seed=0,1", status=3)
    (sweep,) = (tmp_path / "results/theorem1").iterdir()
    configs = [load(sweep / str(number)).summary["config"] for number in range(4)]
    swept = [(config["bound_scale"], config["seed"]) for config in configs]
    assert swept == [(1e-9, 0), (1e-9, 1), (1, 0), (1, 1)]
    assert "theorem1_sharp is violated" in ended.out


def test_a_counterexample_replays_and_a_mended_one_is_exit_3(krasulina, tmp_path):
    krasulina(
        "experiment=audit audit.claims=[lemma3_last_step] audit.instances=300 hydra.run.dir=run", status=0
    )
    path = tmp_path / "run/counterexamples/lemma3_last_step.json"
    assert "violated" in krasulina(f"--replay {path}", status=0).out

    stored = json.loads(path.read_text())
    solution = np.eye(*np.shape(stored["W"]), dtype=int).tolist()
    path.write_text(json.dumps({**stored, "W": solution}))
    assert "was not confirmed" in krasulina(f"--replay {path}", status=3).out
    path.write_text(json.dumps({**stored, "padding": "x" * 2_000_000}))
    krasulina(f"--replay {path}").assert_refused("100,000 characters")


def test_a_pipe_gets_plain_text(launch):
    ended = launch("steps=10 hydra.run.dir=run").end()
    assert (ended.status, ended.err) == (0, "")
    assert "theorem1_sharp" in ended.out
    assert "run/theorem1.png" in ended.out
    assert "\x1b" not in ended.out


def test_a_reader_that_leaves_changes_neither_the_runs_nor_the_status(launch):
    process = launch(f"-m {FAR_TOO_SMALL} seed=0 hydra.sweep.dir=sweep")
    process.stdout.close()
    ended = process.end()
    assert (ended.status, ended.err) == (3, "")


@pytest.mark.parametrize("name", ["mes données/été 1.csv", "k=2,n=40 [l'a].csv", "2024"])
def test_a_data_files_name_needs_no_quoting_for_hydra(name, krasulina, samples, numbers, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    shutil.copy(tmp_path / "samples.csv", tmp_path / name)
    line = "experiment=trajectories data=file data.k=1 steps=50 trials=3"
    krasulina(f"{line} data.path={tmp_path}/samples.csv hydra.run.dir=plain", status=0)
    krasulina(f'{line} "data.path={name}" hydra.run.dir=odd', status=0)
    assert numbers("odd") == numbers("plain")

    again = load("odd").summary["command"].removeprefix("krasulina")
    krasulina(f"{again} hydra.run.dir=again", status=0)
    assert numbers("again") == numbers("plain")


def test_a_sweep_takes_several_data_files(krasulina, samples, tmp_path):
    np.save(tmp_path / "é b.npy", samples)
    krasulina(
        "-m data=file data.k=1 steps=10 'data.path=samples.csv,é b.npy' hydra.sweep.dir=sweep", status=0
    )
    paths = [load(f"sweep/{index}").summary["config"]["data"]["path"] for index in range(2)]
    assert paths == ["samples.csv", "é b.npy"]
