"""What version 0.1.0 wrote still opens, and what it was asked still gives its answers.

Only the public surface is used. `record.py` wrote `stored/`, which is never edited.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from krasulina_experiments import load

HERE = Path(__file__).parent
STORED = HERE / "stored"
COMMANDS = yaml.safe_load((HERE / "commands.yaml").read_text())
FINISHED = COMMANDS["finished"]

# Fields that may differ from the release's, as patterns for RUN/FIELD/…, each with its reason.
FREE = {
    r"(oja|grouse|implicit|vr_pca|compare)/cases/.*/rounding_floor": "these rules now run in fewer coordinates",
    r"theorem1/claims/theorem1_sharp main/numbers/last_ratio": "corrected: particles give the expectation there",
    r"escape/trajectories/eta_4/(low|high)/[67]": "corrected: one trial in the basin gives no band",
    r"compare/trajectories/krasulina/prediction/.*": "corrected: nothing is predicted at so large a step",
    r".*/(note|title|source|statement|data|setting)": "wording",
    r".*/prescriptions/.*/(seconds|unmet)": "an estimate of time; wording",
    r".*/claims/.* search/numbers": "where the search ends depends on rounding",
}
# Rules that orthonormalise leave Δ near 1e-30 where it is 0.
ROUNDING = {"rel": 1e-7, "abs": 1e-24, "nan_ok": True}


@pytest.fixture(autouse=True)
def users_folder(tmp_path):
    for name in "examples", "counterexamples":
        shutil.copytree(STORED / name, tmp_path / name)
    for file in STORED.glob("*.csv"):
        shutil.copy(file, tmp_path)


def runs_in(folder):
    """A run, or those of a sweep."""
    return [load(path.parent) for path in sorted(folder.glob("**/summary.json"))]


def fields(result):
    """What is compared. Lists that may grow are keyed, so that an entry can be added anywhere."""
    summary = result.summary
    claims = {f"{claim['id']} {claim['case']}": dict(claim) for claim in result.claims}
    for claim in claims.values():
        claim["hypotheses"] = {"all met": all(each["met"] for each in claim["hypotheses"])}
    return {
        "claims": claims,
        "measurements": {f"{each['name']} {each['case']}": each for each in summary["measurements"]},
        "cases": summary["cases"],
        "details": summary["details"],
        "trajectories": {case: result.curves(case).to_dict("list") for case in summary["cases"]},
        "distances": {case: result.distances(case).tolist() for case in summary["cases"]},
    }


def differences(old, new, place):
    """Where `new` lacks or contradicts something in `old`."""
    if any(re.fullmatch(pattern, place) for pattern in FREE):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "absent"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}/{number}")
    elif new != (pytest.approx(old, **ROUNDING) if isinstance(old, float) else old):
        yield f"{place} was {old}, and is {new}"


def assert_as_released(name, folder):
    released = runs_in(STORED / "finished" / name)
    assert released
    for old, new in zip(released, runs_in(folder), strict=True):
        assert list(differences(fields(old), fields(new), name)) == []


@pytest.mark.parametrize("name", FINISHED)
def test_a_command_gives_the_releases_samples_numbers_and_verdicts(name, krasulina, tmp_path):
    # Where a default may have changed since, the release's value is passed.
    config = runs_in(STORED / "finished" / name)[0].summary["config"]
    keys = {f"compare.{key}": value for key, value in config.get("compare", {}).items()}
    then = " ".join(f"{key}={value}".replace(" ", "") for key, value in keys.items())
    krasulina(f"{FINISHED[name]} {then} trials={config['trials']} hydra.run.dir=again", status=0)
    assert_as_released(name, tmp_path / "again")


@pytest.mark.parametrize("name", COMMANDS["stopped"])
def test_a_stopped_run_ends_with_the_numbers_of_the_unbroken_one(name, krasulina, tmp_path):
    shutil.copytree(STORED / "stopped" / name, tmp_path / "run")
    assert list(tmp_path.glob("run/**/checkpoints/*.npz"))
    krasulina(f"{FINISHED[name]} hydra.run.dir=run", status=0)
    assert_as_released(name, tmp_path / "run")


@pytest.mark.parametrize("name", ["theorem1", "oja", "grouse", "implicit", "vr_pca", "momentum"])
def test_a_stopped_run_goes_on_from_its_checkpoint(name, krasulina, tmp_path):
    """Starting over would give the same numbers too, so the saved Δ⁰ of one trial is marked."""
    shutil.copytree(STORED / "stopped" / name, tmp_path / "run")
    with np.load(path := tmp_path / "run/checkpoints/main.npz") as checkpoint:
        arrays = dict(checkpoint)
    assert 0 < arrays["clock"].max() < 24
    arrays["distance"][0, 0] = 0.0123
    np.savez(path, **arrays)
    krasulina(f"{FINISHED[name]} hydra.run.dir=run", status=0)
    assert load(tmp_path / "run").distances("main")[0, 0] == 0.0123


@pytest.mark.parametrize("name", ["theorem1", "compare", "audit", "laws", "file", "box"])
def test_a_finished_run_is_shown_and_left_alone(name, krasulina, contents, tmp_path):
    shutil.copytree(STORED / "finished" / name, tmp_path / "run")
    before = contents("run")
    assert "already finished" in krasulina(f"{FINISHED[name]} hydra.run.dir=run", status=0).err
    assert before.items() <= contents("run").items()


@pytest.mark.parametrize("name", list(FINISHED)[:9])
def test_a_run_of_each_experiment_loads_and_plots(name):
    result = load(STORED / "finished" / name)
    written = json.loads((result.path / "summary.json").read_text())
    assert list(differences(written, result.summary, name)) == []
    assert result.summary["experiment"] == name
    assert all(claim["id"] in repr(result) for claim in result.claims)
    assert any(axes.has_data() for axes in result.plot().axes)


def test_a_sweep_loads_and_plots_even_if_it_was_stopped():
    sweep, stopped = load(STORED / "finished/laws"), load(STORED / "stopped/laws")
    assert list(sweep.table["data.law"]) == ["signs", "sphere", "spikes", "gaussian"]
    assert list(sweep.table["last_mean"]) == [each.trajectories["mean"].iloc[-1] for each in sweep.runs]
    assert sweep.plot().axes[0].get_xlabel() == "data.law"
    assert list(stopped.table["data.law"]) == ["signs", "sphere", "spikes"]
    assert (list(stopped.table["status"]), len(stopped.runs)) == (["finished", "finished", "unfinished"], 2)


def test_the_report_has_every_verdict(krasulina, tmp_path):
    shutil.copytree(STORED / "finished", tmp_path / "runs")
    krasulina("--report runs", status=0)
    (page,) = [path.read_text() for path in tmp_path.glob("results/report/*/report.html")]
    assert "left out" not in page
    assert page.count("data:image/png") == 2  # the one figure that was kept, and the sweep's
    assert page.count('class="counterexample"') == 2
    for result in runs_in(tmp_path / "runs"):
        assert all(claim["id"] in page for claim in result.claims)


@pytest.mark.parametrize("name", [path.stem for path in sorted(STORED.glob("counterexamples/[lp]*"))])
def test_a_counterexample_replays(name, krasulina):
    shown = krasulina(f"--replay counterexamples/{name}.json", status=0).out
    assert "violated" in shown
    stored = json.loads((STORED / f"counterexamples/{name}.json").read_text())
    for row in *stored.get("atoms", []), *stored.get("W", []):
        assert f"({', '.join(row)})" in shown


@pytest.mark.parametrize(("line", "status"), COMMANDS["documented"].items())
def test_a_command_of_the_manual_keeps_its_exit_code(line, status, krasulina):
    krasulina(line, status=status)
