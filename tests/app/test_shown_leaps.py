"""What rests on leaps says so wherever it is shown; the check of leaps; and the looseness of Theorem 2 against d."""

import html
import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from krasulina_core.simulation import leaps
from krasulina_experiments import load, run
from krasulina_experiments.terminal.overview import show_briefly
from krasulina_experiments.verdicts.tables import EXPLANATIONS

pytestmark = pytest.mark.usefixtures("krasulina")

SMALL = ["data.d=4", "data.k=2", "trials=32", "workers=1"]
# Single steps take this to the 1/t regime in a moment, and are small enough for leaps from the start.
EITHER_WAY = [
    *["data.d=4", "data.k=1", "data.tail=0.3", "init.distance=1e-3", "workers=1"],
    *["schedule=inverse_time", "schedule.c=3", "schedule.t0=2e4", "steps=1e5"],
]


def words_in(figure) -> str:
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def legend_of(axes) -> list[str]:
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_a_run_by_leaps_says_so_wherever_it_is_shown(krasulina, tmp_path):
    keys = " ".join(["experiment=theorem2", "init.distance=1e-9", *SMALL])
    assert "by leaps" in krasulina(f"{keys} dry_run=true", status=0).out
    shown = " ".join(krasulina(f"{keys} hydra.run.dir=run", status=0).out.split())
    result = load("run")
    assert result.summary["cases"]["main"]["steps"] > 2**64

    for claim in result.claims:
        assert (claim["verdict"], claim["evidence"]) == ("holds", "approximate")
        assert "certified" not in claim["note"]
        assert claim["numbers"].get("certified_until") is None
        assert ("ends of leaps" in claim["note"]) == (claim["shape"] == "probability")
    assert {fit["method"] for fit in result.summary["measurements"]} == {"leaps"}

    krasulina("--report run", status=0)
    (report,) = tmp_path.glob("results/report/*")
    page = html.unescape((report / "report.html").read_text())
    for text in shown, page:
        assert "(t + t₀)·mean, by leaps" in text
    for text in shown, page, repr(result), words_in(result.plot()):
        assert "no test of the algorithm" in text
    assert "holds on the one problem tested (approximated by leaps)" in page
    for table in "verdicts.md", "verdicts.tex":
        assert "approximated by leaps" in (report / table).read_text()


def test_only_the_runs_by_leaps_are_marked_in_a_sweep_and_on_shared_axes(krasulina):
    line = f"-m experiment=theorem2 {' '.join(EITHER_WAY)} trials=16 method=auto,leaps hydra.sweep.dir=both"
    assert "1 approximated by leaps" in " ".join(krasulina(line, status=0).out.split())
    sweep = load("both")
    assert list(sweep.table["method"]) == ["auto", "leaps"]
    assert list(sweep.table["simulated_by"]) == ["steps", "leaps"]
    assert "simulated_by" in repr(sweep)

    axes = Figure().subplots()
    sweep.plot(axes, "last_mean")
    assert "approximated by leaps" in legend_of(axes)
    (square,) = [line for line in axes.lines if line.get_marker() == "s"]
    assert list(square.get_xdata()) == [1]

    axes = Figure().subplots()
    for result, name in zip(sweep.runs, ["first", "second"], strict=True):
        result.plot(axes, label=name)
    assert {"first", "second (by leaps)"} <= set(legend_of(axes))
    assert "by leaps" not in words_in(sweep.runs[0].plot())


def test_a_run_far_beyond_its_transient_shows_that_transient_and_prints_its_steps_briefly():
    keys = ["data=full_rank", "schedule.eta=1e-20", "steps=1e30", "judge_from=1e25", *SMALL]
    result = run("trajectories", keys)
    axes = Figure().subplots()
    for figure in result.plot(), result.plot(axes):
        first, last = figure.axes[0].get_xlim()
        # The error begins to fall near t = 1/η.
        assert figure.axes[0].get_xscale() == "log"
        assert 1e17 < first < 1e20
        assert last == pytest.approx(1e30)

    scaled = run("theorem2", ["init.distance=1e-9", "bound_scale=1e-60", "judge_from=1e20", *SMALL])
    assert "from step 1e20 on: at t = 1e20 the mean is at least" in scaled.claims[0]["note"]


def ratio_of_the_check(result):
    (fit,) = [fit for fit in result.summary["measurements"] if fit["quantity"] == "leaps_over_steps"]
    return fit


def test_the_check_of_leaps_changes_no_verdict_and_passes():
    plain = run("theorem2", [*EITHER_WAY, "trials=128"])
    checked = run("theorem2", [*EITHER_WAY, "trials=128", "check_leaps=true"])
    assert checked.claims == plain.claims
    fit = ratio_of_the_check(checked)
    assert fit["agrees"]
    assert 0.7 < fit["low"] < 1 < fit["high"] < 1.4

    late = checked.trajectories[checked.trajectories["t"] >= fit["first"]]
    assert fit["estimate"] == pytest.approx(1 / (late["mean"] / late["mean_by_leaps"]).mean())
    (markers,) = [line for line in checked.plot().axes[0].lines if "by leaps" in line.get_label()]
    np.testing.assert_array_equal(markers.get_ydata(), checked.trajectories["mean_by_leaps"])


def test_the_check_catches_leaps_with_too_much_noise(monkeypatch):
    true_noise = leaps.times_noise
    monkeypatch.setattr(leaps, "times_noise", lambda *arguments: 1.3 * true_noise(*arguments))
    fit = ratio_of_the_check(run("theorem2", [*EITHER_WAY, "trials=128", "check_leaps=true"]))
    assert fit["agrees"] is False
    assert fit["low"] > 1.1


@pytest.mark.parametrize(
    ("keys", "reason"), [(["method=leaps"], "no single steps"), (["steps=50"], "single ones")]
)
def test_a_check_that_cannot_be_made_says_why(keys, reason):
    result = run("theorem2", [*SMALL, "check_leaps=true", *keys])
    (note,) = [note for note in result.summary["notes"] if note.startswith("Leaps were not checked")]
    assert reason in note


def test_the_looseness_is_each_bound_over_the_last_mean():
    result = run("looseness", ["looseness.d=[4,40]", "trials=32", "workers=1"])
    fits = {(fit["case"], fit["quantity"]): fit for fit in result.summary["measurements"]}
    for case in "d_4", "d_40":
        last = result.curves(case).iloc[-1]
        fit = fits[case, "looseness_theorem2"]
        assert fit["estimate"] == pytest.approx(last["bound_theorem2"] / last["mean_in_basin"])
        assert fit["low"] < fit["estimate"] < fit["high"]
    assert fits["d_40", "looseness_theorem2"]["low"] > 10 * fits["d_4", "looseness_theorem2"]["high"]
    assert "grows as d to the power" in result.summary["notes"][0]


def test_the_looseness_of_bounds_that_do_not_apply_is_not_measured():
    result = run("looseness", ["looseness.d=[3,4]", "schedule=constant", "steps=20", "trials=4"])
    assert {claim["verdict"] for claim in result.claims} == {"not_applicable"}
    assert result.summary["measurements"] == []


def test_runs_that_are_named_by_their_method_say_leaps_once():
    axes = Figure().subplots()
    for method in "steps", "leaps":
        run("theorem2", [*EITHER_WAY, "trials=4", f"method={method}"]).plot(axes)
    assert legend_of(axes)[:2] == ["method = steps", "method = leaps"]


def test_a_title_on_this_projects_bound_has_the_same_reservations_as_one_on_the_theorem():
    keys = ["schedule=inverse_time", "schedule.c=3", "schedule.t0=2e4", "steps=2e4", "method=leaps"]
    title = " ".join(run("theorem2", [*SMALL, *keys]).plot().get_suptitle().split())
    assert title.startswith("Theorem 2 does not apply")
    assert title.endswith("holds in this run by leaps, which is too short for the 1/t regime")


def test_a_search_that_leapt_says_so_though_the_problem_that_it_shows_did_not(tmp_path, capsys):
    keys = ["search.claims=theorem1_sharp", "search.problems=12", "method=steps", "workers=1"]
    path = run("search", [*keys, "hydra.run.dir=sweep/0"]).path / "summary.json"
    summary = json.loads(path.read_text())
    summary["claims"][0] |= {"verdict": "holds", "evidence": "approximate", "approximation": "leaps"}
    path.write_text(json.dumps(summary))

    sweep = load(tmp_path / "sweep")
    assert list(sweep.table["simulated_by"]) == ["leaps"]
    (result,) = sweep.runs
    assert "holds (with the help of leaps, an approximation)" in words_in(result.plot())
    capsys.readouterr()
    show_briefly(result)
    assert "approximated by leaps" in capsys.readouterr().out

    result.typed.cases["theorem1_sharp"].approximation = "leaps"
    assert " ".join(repr(result).split()).endswith(
        f"The problem shown for theorem1_sharp {EXPLANATIONS['leaps']}"
    )
