"""What each release wrote still opens, and what it was asked still gives its answers.

Each release has a folder here, named for its version. `record.py` wrote the files in it, which are never edited. A
stored run is named by its release and its name in that release's `commands.yaml`, as in "0.2.0/particles".

The tests use only the public surface, and must pass on any processor and with any BLAS.
"""

import html
import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from krasulina_experiments import load

HERE = Path(__file__).parent
RELEASES = ["0.1.0", "0.2.0"]
COMMANDS = {release: yaml.safe_load((HERE / release / "commands.yaml").read_text()) for release in RELEASES}
VIOLATED = 3

# Fields that may differ from the release's, as patterns for RELEASE/RUN/FIELD/…, each with its reason.
FREE = {
    r".*/(note|title|source|statement|data|setting)": "wording",
    r".*/prescriptions/.*/(seconds|unmet)": "an estimate of time; wording",
    r".*/audit/claims/.* search/numbers": "where the audit's search ends depends on rounding",
    r"0.1.0/(oja|grouse|implicit|vr_pca|compare)/cases/.*/rounding_floor": (
        "later versions run these rules in fewer coordinates"
    ),
    r"0.1.0/theorem1/claims/theorem1_sharp main/numbers/last_ratio": (
        "corrected: particles give the expectation there"
    ),
    r"0.1.0/escape/trajectories/eta_4/(low|high)/[67]": "corrected: one trial in the basin gives no band",
    r"0.1.0/compare/trajectories/krasulina/prediction/.*": "corrected: nothing is predicted at so large a step",
    r"0.1.0/compare/(distances/batch_pca/\d+|trajectories/batch_pca/(mean|q05|median|q95))/[12]": (
        "corrected: from fewer than k′ = 3 samples, the release's batch PCA took whatever null vectors LAPACK gave"
    ),
}
# Rules that orthonormalise leave Δ near 1e-30 where it is 0.
ROUNDING = {"rel": 1e-7, "abs": 1e-24, "nan_ok": True}
# A theorem may prescribe 1e15 steps. Such a count is computed in floating point, so its last digits are rounding.
LARGE_COUNT = 10**9


def runs_listed_under(section):
    """Return the runs in one section of every release's `commands.yaml`."""
    return [f"{release}/{name}" for release in RELEASES for name in COMMANDS[release][section]]


def runs_of(release, names):
    """Return the runs of one release, given their names with spaces between."""
    return [f"{release}/{name}" for name in names.split()]


def stored(state, run):
    """Return the folder of a run that a release left "finished" or "stopped"."""
    release, name = run.split("/")
    return HERE / release / state / name


def results_in(folder):
    """Load a finished run, or those of a sweep."""
    return [load(path.parent) for path in sorted(folder.glob("**/summary.json"))]


@pytest.fixture
def give_files_of(tmp_path):
    """Copy a release's examples, counterexamples and data files to the working folder."""

    def give(release):
        for name in "examples", "counterexamples":
            shutil.copytree(HERE / release / name, tmp_path / name)
        for file in (HERE / release).glob("*.csv"):
            shutil.copy(file, tmp_path)

    return give


@pytest.fixture
def repeat(krasulina, give_files_of):
    """Repeat the command of a stored run, in the folder `run`, and require the release's exit code."""

    def call(run, more_keys=""):
        release, name = run.split("/")
        commands = COMMANDS[release]
        give_files_of(release)
        status = VIOLATED if name in commands["violated"] else 0
        return krasulina(f"{commands['finished'][name]} {more_keys} hydra.run.dir=run", status=status)

    return call


@pytest.fixture
def report(krasulina, tmp_path):
    """Build the report of a stored folder, and return its page."""

    def build(folder):
        shutil.copytree(folder, tmp_path / "runs")
        krasulina("--report runs", status=0)
        (page,) = tmp_path.glob("results/report/*/report.html")
        return html.unescape(page.read_text())

    return build


# Comparing a run with the release's.


def compared_fields(result):
    """Return what is compared of a run. Lists that may grow are keyed, so that an entry can be added anywhere."""
    summary = result.summary
    claims = {f"{claim['id']} {claim['case']}": dict(claim) for claim in result.claims}
    for claim in claims.values():
        claim["hypotheses"] = {"all met": all(hypothesis["met"] for hypothesis in claim["hypotheses"])}
    if summary["experiment"] == "search":
        # A search's path depends on rounding, so on another processor it may end on another problem.
        return {"verdicts": {claim["id"]: claim["verdict"] for claim in result.claims}}
    return {
        "claims": claims,
        "measurements": {f"{fit['name']} {fit['case']}": fit for fit in summary["measurements"]},
        "cases": summary["cases"],
        "details": summary["details"],
        "trajectories": {case: result.curves(case).to_dict("list") for case in summary["cases"]},
        "distances": {case: result.distances(case).tolist() for case in summary["cases"]},
    }


def agrees(old, new):
    """Whether two values are equal, but for rounding in those that are computed in floating point."""
    if isinstance(old, float):
        return new == pytest.approx(old, **ROUNDING)
    if isinstance(old, int) and old >= LARGE_COUNT:
        return new == pytest.approx(old, rel=1 / LARGE_COUNT)
    return new == old


def differences(old, new, place):
    """Yield a sentence for each place where `new` lacks or contradicts something in `old`."""
    if any(re.fullmatch(pattern, place) for pattern in FREE):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "absent"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index in range(len(old)):
            yield from differences(old[index], new[index], f"{place}/{index}")
    elif not agrees(old, new):
        yield f"{place} was {old}, and is {new}"


def assert_as_released(run, folder):
    released = results_in(stored("finished", run))
    assert released
    for old, new in zip(released, results_in(folder), strict=True):
        assert list(differences(compared_fields(old), compared_fields(new), run)) == []


# Commands.


# Compiling a user's rule takes ten seconds in every run, so that command is repeated only to resume it, below.
@pytest.mark.parametrize("run", [run for run in runs_listed_under("finished") if run != "0.2.0/compiled"])
def test_a_command_gives_the_releases_samples_numbers_and_verdicts(run, repeat, tmp_path):
    # Where a default may have changed since, the release's value is passed.
    config = results_in(stored("finished", run))[0].summary["config"]
    keys = [f"trials={config['trials']}"]
    for key, value in config.get("compare", {}).items():
        keys.append(f"compare.{key}={value}".replace(" ", ""))
    repeat(run, " ".join(keys))
    assert_as_released(run, tmp_path / "run")


@pytest.mark.parametrize(
    ("release", "line"), [(release, line) for release in RELEASES for line in COMMANDS[release]["documented"]]
)
def test_a_command_of_the_manual_keeps_its_exit_code(release, line, krasulina, give_files_of):
    give_files_of(release)
    krasulina(line, status=COMMANDS[release]["documented"][line])


@pytest.mark.parametrize(
    "counterexample",
    [
        f"{release}/{path.name}"
        for release in RELEASES
        for path in sorted((HERE / release / "counterexamples").iterdir())
        if path.name.startswith(("lemma", "proposition"))
    ],
)
def test_a_counterexample_to_the_paper_replays(counterexample, krasulina, give_files_of, tmp_path):
    release, name = counterexample.split("/")
    give_files_of(release)
    shown = krasulina(f"--replay counterexamples/{name}", status=0).out
    assert "violated" in shown
    instance = json.loads((tmp_path / "counterexamples" / name).read_text())
    for row in *instance.get("atoms", []), *instance.get("W", []):
        assert f"({', '.join(row)})" in shown


# Stopped runs. Starting over would give the same numbers as resuming, so some tests mark a checkpoint, and look for
# the mark in the result.

STOPPED_IN_TRIALS = [*runs_of("0.1.0", "theorem1 oja grouse implicit vr_pca momentum"), "0.2.0/compiled"]
STOPPED_SEARCHES = runs_of("0.2.0", "search_violated search_holds")


def read_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def mark_first_task(checkpoint, mark):
    """Call `mark` on the result of the first task in the checkpoint of a list of tasks, and save the change."""
    arrays = read_arrays(checkpoint)
    numbered_results = json.loads(arrays["results"].tobytes())
    _, result = numbered_results[0]
    mark(result)
    arrays["results"] = np.frombuffer(json.dumps(numbered_results).encode(), np.uint8)
    np.savez(checkpoint, **arrays)


# The runs left out here are compared with the unbroken ones by the tests that mark them.
@pytest.mark.parametrize(
    "run", [run for run in runs_listed_under("stopped") if run not in STOPPED_IN_TRIALS + STOPPED_SEARCHES]
)
def test_a_stopped_run_ends_with_the_numbers_of_the_unbroken_one(run, repeat, tmp_path):
    shutil.copytree(stored("stopped", run), tmp_path / "run")
    assert list(tmp_path.glob("run/**/checkpoints/*.npz"))
    repeat(run)
    assert_as_released(run, tmp_path / "run")


@pytest.mark.parametrize("run", STOPPED_IN_TRIALS)
def test_stopped_trials_go_on_from_their_checkpoint(run, repeat, tmp_path):
    shutil.copytree(stored("stopped", run), tmp_path / "run")
    checkpoint = tmp_path / "run/checkpoints/main.npz"
    arrays = read_arrays(checkpoint)
    assert 0 < arrays["clock"].max() < 24  # Each of these runs has 24 steps.
    # The mark on one trial's Δ⁰ is far above rounding, and far below the tolerance of the comparison.
    arrays["distance"][0, 0] *= 1 + 1e-11
    np.savez(checkpoint, **arrays)

    repeat(run)
    assert load(tmp_path / "run").distances("main")[0, 0] == arrays["distance"][0, 0]
    assert_as_released(run, tmp_path / "run")


@pytest.mark.parametrize("run", ["0.2.0/particles"])
def test_stopped_particles_go_on_from_their_checkpoint(run, repeat, tmp_path):
    def double_the_last_estimate(estimates):
        estimates[-1] *= 2

    shutil.copytree(stored("stopped", run), tmp_path / "run")
    (checkpoint,) = tmp_path.glob("run/checkpoints/*particles*.npz")
    mark_first_task(checkpoint, double_the_last_estimate)

    repeat(run)
    released = load(stored("finished", run)).trajectories["expectation"].to_numpy()
    resumed = load(tmp_path / "run").trajectories["expectation"].to_numpy()
    assert_allclose(resumed[:-1], released[:-1], rtol=ROUNDING["rel"])
    assert resumed[-1] > 1.01 * released[-1]


@pytest.mark.parametrize("run", STOPPED_SEARCHES)
def test_a_stopped_search_goes_on_from_each_of_its_checkpoints(run, repeat, tmp_path):
    # A search sums the problems that its tasks gave up on. Unmarked, these searches give up on very few.
    mark = 1000

    def give_up_on_more_problems(task_report):
        task_report["given_up"] += mark

    shutil.copytree(stored("stopped", run), tmp_path / "run")
    checkpoints = list(tmp_path.glob("run/checkpoints/*_tasks_*.npz"))
    assert checkpoints
    for checkpoint in checkpoints:
        mark_first_task(checkpoint, give_up_on_more_problems)

    repeat(run)
    (claim,) = load(tmp_path / "run").claims
    assert claim["numbers"]["unmet"] // mark == len(checkpoints)
    assert_as_released(run, tmp_path / "run")


# Finished runs.


@pytest.mark.parametrize(
    "run",
    [
        *runs_of("0.1.0", "theorem1 compare audit laws file box"),
        *runs_of("0.2.0", "search_violated search_holds particles tail exact sweep"),
    ],
)
def test_a_finished_run_is_shown_and_left_alone(run, repeat, contents, tmp_path):
    shutil.copytree(stored("finished", run), tmp_path / "run")
    before = contents("run")
    assert "already finished" in repeat(run).err
    assert before.items() <= contents("run").items()


@pytest.mark.parametrize(
    "run",
    [
        *runs_of(
            "0.1.0", "theorem1 theorem2 trajectories dimension initialization escape noise compare audit"
        ),
        *runs_of("0.2.0", "search_violated search_holds particles tail exact arrival"),
    ],
)
def test_a_run_of_each_kind_loads_and_plots(run):
    result = load(stored("finished", run))
    written = json.loads((result.path / "summary.json").read_text())
    assert list(differences(written, result.summary, run)) == []
    assert all(claim["id"] in repr(result) for claim in result.claims)
    assert any(axes.has_data() for axes in result.plot().axes)


@pytest.mark.parametrize(
    ("run", "key", "values"),
    [
        ("0.1.0/laws", "data.law", ["signs", "sphere", "spikes", "gaussian"]),
        ("0.2.0/sweep", "data.condition", [2, 8]),
    ],
)
def test_a_sweep_loads_and_plots(run, key, values):
    sweep = load(stored("finished", run))
    assert list(sweep.table[key]) == values
    assert list(sweep.table["last_mean"]) == [result.trajectories["mean"].iloc[-1] for result in sweep.runs]
    assert sweep.plot().axes[0].get_xlabel() == key


def test_a_stopped_sweep_loads():
    sweep = load(stored("stopped", "0.1.0/laws"))
    assert list(sweep.table["data.law"]) == ["signs", "sphere", "spikes"]
    assert list(sweep.table["status"]) == ["finished", "finished", "unfinished"]
    assert len(sweep.runs) == 2


# The report.


@pytest.mark.parametrize(
    ("release", "figures", "counterexamples"),
    # The report draws a figure for each release's sweep, and 0.1.0 has one stored figure besides.
    [("0.1.0", 2, 2), ("0.2.0", 1, 1)],
)
def test_the_report_has_every_verdict(release, figures, counterexamples, report):
    page = report(HERE / release / "finished")
    assert "left out" not in page
    assert page.count("data:image/png") == figures
    assert page.count('class="counterexample"') == counterexamples
    for result in results_in(HERE / release / "finished"):
        assert all(claim["id"] in page for claim in result.claims)


@pytest.mark.parametrize(
    ("run", "claim_id", "heading"),
    [
        ("0.1.0/theorem1", "theorem1", "The paper's main results"),
        ("0.1.0/theorem1", "theorem1_sharp", "This project's bounds"),
        ("0.2.0/particles", "theorem1", "The paper's main results"),
        ("0.2.0/particles", "theorem1_any_start", "This project's bounds"),
        ("0.2.0/search_holds", "theorem1_sharp", "This project's bounds"),
        ("0.2.0/audit", "lemma3", "Lemmas and steps of the proofs"),
        ("0.2.0/tail", "oja_tail", "Your own and other papers' claims"),
    ],
)
def test_the_report_says_whose_a_claim_is(run, claim_id, heading, report):
    folder = stored("finished", run)
    (title,) = [claim["title"] for claim in load(folder).claims if claim["id"] == claim_id]
    sections = re.findall(r"<tbody>.*?</tbody>", report(folder), flags=re.DOTALL)
    (section,) = [section for section in sections if heading in section]
    assert f">{title}" in section


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_run_of_a_quick_suite_keeps_its_caveat(release, report):
    folder = HERE / release / "quick"
    caveat = "Quick run: it leaves out the problems with k = 10, with condition number 20 and with spikes"
    assert caveat in report(folder)
    # The lines of a repr are wrapped.
    assert caveat in " ".join(repr(load(folder)).split())
    assert "Quick run" not in repr(load(HERE / release / "finished/particles"))


# Estimators. Those of 0.1.0 lack some attributes, and have tests of their own in estimator/.


def assert_estimator_as_released(model, rows, outputs_file):
    for name, released in read_arrays(outputs_file).items():
        found = model.transform(rows) if name == "transformed" else getattr(model, name)
        assert_allclose(found, released, rtol=1e-8, atol=1e-10, err_msg=name)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_pickled_estimator_transforms_and_goes_on_learning_as_released(release, method):
    folder = HERE / release / "estimators"
    rows = read_arrays(folder / "rows.npz")
    model = pickle.loads((folder / f"{method}.pickle").read_bytes())
    assert_estimator_as_released(model, rows["first"], folder / f"{method}_opened.npz")

    batch_size_when_opened = model.batch_size_
    model.partial_fit(rows["later"])
    assert model.batch_size_ == batch_size_when_opened
    assert_estimator_as_released(model, rows["first"], folder / f"{method}_continued.npz")


# ---- The problems of runs that saved no arrays


@pytest.mark.parametrize(
    "run",
    [
        *runs_of("0.1.0", "theorem1 theorem2 dimension momentum escape"),
        *runs_of("0.2.0", "exact arrival"),
    ],
)
def test_an_old_runs_problems_are_those_of_its_command_today(run, repeat):
    repeat(run)
    old, new = load(stored("finished", run)), load("run")
    for case in old.summary["cases"]:
        planned, saved = old.problem(case), new.problem(case)
        for name in "eigenvalues", "start", "atoms", "weights", "k", "steps":
            np.testing.assert_equal(getattr(planned, name), getattr(saved, name))
        assert_allclose(planned.step_sizes([1, 7]), saved.step_sizes([1, 7]))


def test_an_old_search_gives_its_counterexample_as_arrays():
    result = load(stored("finished", "0.2.0/search_violated"))
    (claim,) = result.claims
    problem = result.problem(claim["case"])
    found = claim["numbers"]["problem"]
    assert_allclose(problem.eigenvalues[problem.eigenvalues > 0], found["eigenvalues"])
    assert np.sum(problem.start[:, problem.k :] ** 2) == pytest.approx(result.distances(claim["case"])[0, 0])


@pytest.mark.parametrize("run", runs_of("0.1.0", "file box compare"))
def test_an_old_problem_that_needs_more_than_keys_is_refused_with_its_command(run):
    result = load(stored("finished", run))
    with pytest.raises(ValueError, match=re.escape(f"run it again:\n{result.summary['command']}")):
        result.problem(next(iter(result.summary["cases"])))
