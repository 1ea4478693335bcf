"""What the figures show, alone and on a user's axes."""

import io
import shutil
import warnings
from pathlib import Path
from typing import get_args

import matplotlib
import numpy as np
import pytest
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from krasulina_core.verification.claims import Shape
from krasulina_experiments import load, run
from krasulina_experiments.figures import FIGURES, save_figure
from krasulina_experiments.figures.scales import log_axis
from krasulina_experiments.figures.style import wrap
from krasulina_experiments.runners import QUESTIONS
from krasulina_experiments.verdicts.looseness import looseness_cell
from krasulina_experiments.verdicts.shapes import SHAPES, Comparison, Curve, Measure, Presentation, Ratio

EXAMPLES = Path(__file__).parents[1] / "examples"
RELEASED = Path(__file__).parent / "release/0.1.0/finished"
# Version 0.1.0 had every experiment but these.
NOT_RELEASED = ("arrival", "search", "looseness")

SMALL = "data.d=4 data.k=2 trials=16"
# Small runs by name, each as its experiment and its overrides. The first of them are named for their experiments.
RUNS = {
    "theorem1": f"theorem1 {SMALL} steps=3000",
    "theorem2": f"theorem2 {SMALL} steps=500",
    "initialization": "initialization data.k=1 trials=200",
    "trajectories": "trajectories algorithm=grouse claim=zhang_balzano_isotropic data.d=20 data.k=4 "
    "data.law=sphere trials=64",
    "dimension": "dimension dimension.values=[5,20] steps=40 trials=8",
    "looseness": "looseness looseness.d=[3,20] trials=16",
    "arrival": "arrival arrival.d=[8,16] trials=16",
    "escape": "escape data.law=sphere data.condition=4 escape.values=[1,4] steps=10 trials=32",
    "audit": "audit audit.claims=[lemma3,lemma3_last_step,theorem1_sharp,lemma4] audit.instances=50",
    "search": "search search.claims=[theorem1_sharp,proposition1_sharp] search.problems=12",
    "noise": "noise noise.d=[20] noise.k=[2] noise.rho=[0,0.1] noise.etas=[[0.1,0.1]] steps=12 trials=4",
    "compare": "compare compare.algorithms=[krasulina,oja,batch_pca] compare.sizes=[1] steps=8 trials=4",
    "uneven": f"theorem1 {SMALL} steps=6000 data.condition=2",
    "other_metric": "trajectories algorithm=oja claim=huang_niles_weed_ward data=spectrum "
    "data.eigenvalues=[1,0.25,0.1] init.distance=0.3333 schedule.eta=1e-5 steps=1000 trials=16",
    "tail_in_theorem": "theorem1 algorithm=oja schedule=falling claim=oja_tail delta=0.2 steps=60 trials=32",
    "users_mean": "trajectories claim=start_is_free schedule=constant schedule.eta=0.05 steps=20 trials=64",
    "tail_search": "search algorithm=grouse claim=zhang_balzano_isotropic search.problems=12",
}
QUANTILE = "the least threshold that the trials would meet"


class Runs(dict):
    """The results of `RUNS`, each made when a test first asks for it. Every one renders its figure in full."""

    def __init__(self, folder):
        self.folder = folder

    def __missing__(self, name):
        experiment, *overrides = RUNS[name].split()
        overrides += ["workers=1", f"hydra.run.dir={self.folder / name}"]
        self[name] = run(experiment, overrides, config_dir=EXAMPLES)
        return self[name]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return Runs(tmp_path_factory.mktemp("runs"))


def column_axes():
    """Axes as narrow as a column of a paper."""
    figure = Figure(figsize=(3.3, 2.5), layout="constrained")
    FigureCanvasAgg(figure)
    return figure.subplots()


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def on_one_line(text):
    return " ".join(text.split())


def words_of(figure):
    return on_one_line(" ".join(text.get_text() for text in figure.findobj(Text)))


def lines_of(axes):
    """By its label, the heights of each line that has a point to draw."""
    heights = {line.get_label(): line.get_xydata()[:, 1] for line in axes.lines}
    return {label: y for label, y in heights.items() if np.isfinite(y).any()}


def assert_draws_its_panel_without_greek(result):
    """The main panel is drawn on the axes given, in their first colour, in a font that has no Greek letters."""
    theirs = {"font.family": "cmr10", "mathtext.fontset": "cm", "axes.formatter.use_mathtext": True}
    with matplotlib.rc_context(theirs):
        axes = column_axes()
        result.plot(ax=axes)
        axes.figure.canvas.draw()
    assert axes.figure.axes == [axes]
    assert matplotlib.colors.same_color(axes.lines[0].get_color(), "C0")
    assert lines_of(axes)
    assert axes.get_xlabel()


def test_every_experiment_has_a_figure():
    assert set(FIGURES) == set(QUESTIONS)


def test_every_shape_of_claim_is_in_the_table():
    assert set(SHAPES) == set(get_args(Shape))


@pytest.mark.parametrize("experiment", QUESTIONS)
def test_every_experiment_saves_its_figure_and_draws_its_panel(runs, experiment):
    result = runs[experiment]
    assert (result.path / f"{experiment}.png").read_bytes().startswith(b"\x89PNG")
    assert (result.path / f"{experiment}.pdf").read_bytes().startswith(b"%PDF")
    with warnings.catch_warnings(action="error"):
        assert_draws_its_panel_without_greek(result)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("experiment", [name for name in QUESTIONS if name not in NOT_RELEASED])
def test_a_released_run_draws_its_figure_and_its_panel(experiment):
    result = load(RELEASED / experiment)
    assert any(lines_of(axes) for axes in result.plot().axes)
    assert_draws_its_panel_without_greek(result)


@pytest.mark.parametrize("line", ["steps=10", "-m steps=10,20"])
def test_a_figure_that_cannot_be_drawn_fails_a_test(krasulina, monkeypatch, line):
    broken = "Sweep" if line.startswith("-m") else "Result"
    monkeypatch.setattr(f"krasulina_experiments.{broken}.plot", lambda self: 1 / 0)
    with pytest.raises(pytest.fail.Exception, match="ZeroDivisionError"):
        krasulina(f"{line} trials=2 workers=1")


# For each shape that gets a row in a run's figure: a run that has such a row, and for each of the row's panels the
# saved curve that each line must show.
ROWS = {
    "mean": ("other_metric", [{"measured, ± 3 standard errors": "measured", "the bound": "bound"}]),
    "tail": (
        "trajectories",
        [{QUANTILE: "quantile", "the threshold": "threshold"}, {"exact upper limit of the chance": "high"}],
    ),
}


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if SHAPES[shape].run_panels])
def test_each_shape_draws_its_saved_curves_in_a_row_of_its_own(runs, shape):
    name, panels = ROWS[shape]
    result = runs[name]
    (claim,) = [claim for claim in result.typed.claims if claim.shape == shape]
    _, row = result.plot().subfigs
    assert claim.title in on_one_line(row.get_suptitle())
    for axes, expected in zip(row.axes, panels, strict=True):
        for label, curve in expected.items():
            saved = result.trajectories[f"{curve}_{claim.id}"]
            if curve == "high":  # A tail bound says nothing of step 0, so no chance is drawn there.
                saved = saved[result.trajectories["t"] > 0]
            drawn = lines_of(axes)[label]
            assert np.array_equal(drawn[np.isfinite(drawn)], saved[np.isfinite(saved)])


# For each shape that a search takes: a search for such a claim, and the label of what is measured.
SEARCHES = {
    "mean": ("search", "measured"),
    "probability": ("search", "share of the trials"),
    "tail": ("tail_search", QUANTILE),
}


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if SHAPES[shape].search_panel])
def test_a_search_draws_each_shape_against_what_it_allows(runs, shape):
    name, label = SEARCHES[shape]
    result = runs[name]
    place = [claim.shape for claim in result.typed.claims].index(shape)
    problem, _ = result.plot().subfigs[place].axes
    measured, *_, allowed = lines_of(problem)
    assert measured.startswith(label)
    assert allowed == "what the claim allows"


def test_a_search_shows_a_violated_tail_bound_by_its_chances(runs):
    result = load(runs["tail_search"].path)
    result.claims[0]["verdict"] = "violated"
    figure = result.plot()
    FigureCanvasAgg(figure).draw()
    assert list(lines_of(figure.axes[0])) == ["share of the trials", "what the claim allows"]
    assert figure.axes[0].get_ylabel() == "P(Δ > threshold)"


def test_a_new_shape_needs_only_an_entry_in_the_table(runs, monkeypatch):
    def medians(saved):
        return Comparison(
            quantity="the median",
            measured=Curve(saved.curves["median"], "seen"),
            allowed=Curve(saved.constant(2), "promised"),
        )

    entry = Presentation(
        looseness=lambda claim: Ratio(Measure.END, 42), run_panels=[medians], search_panel=medians
    )
    monkeypatch.setitem(SHAPES, "median", entry)
    single = load(runs["theorem1"].path)
    search = load(runs["search"].path)
    for result in single, search:
        claim = result.typed.claims[0]
        claim.shape = "median"
        claim.quantity = "median Δ"
        (axes,) = [axes for axes in result.plot().axes if axes.get_ylabel() == "the median"]
        assert legend_of(axes) == ["seen", "promised"]
    assert looseness_cell(single.typed.claims[:1]) == "bound ends at 42× the error"


def test_a_theorems_figure_has_the_mean_the_papers_bound_and_the_best_of_ours(runs):
    result = runs["theorem1"]
    (axes,) = result.plot().axes
    curves = result.trajectories
    mean, papers, ours = (line.get_ydata() for line in axes.lines)
    assert np.array_equal(mean, curves["mean"])
    assert np.array_equal(papers, curves["bound_theorem1"])
    assert np.array_equal(ours, curves["bound_theorem1_any_start"])
    assert ours[-1] < curves["bound_theorem1_sharp"].iloc[-1]
    assert len(legend_of(axes)) == 3
    names = [on_one_line(text.get_text()) for text in sorted(axes.texts, key=lambda text: text.xy[1])]
    assert names == ["measured mean", "this project's best bound", "the paper's bound"]


def test_the_measured_mean_is_the_particles_where_the_verdict_used_them(runs):
    result = load(runs["theorem1"].path)
    claim = next(claim for claim in result.claims if claim["id"] == "theorem1_sharp")
    claim["numbers"]["particles_from"] = 700
    for column in "measured", "low", "high":
        result.trajectories[f"{column}_theorem1_sharp"] = 0.125
    (axes,) = result.plot().axes
    assert set(axes.lines[0].get_ydata()) == {0.125}
    assert "from step 700 on" in legend_of(axes)[0]


def test_a_short_run_carries_its_caveat_and_promises_no_rate(runs):
    figure = runs["theorem2"].plot()
    (axes,) = figure.axes
    (note,) = runs["theorem2"].summary["notes"]
    assert note in words_of(figure)
    assert "too short for the 1/t regime" in on_one_line(figure.get_suptitle())
    assert "convergence" not in words_of(figure)
    assert sum(0 <= tick <= 500 for tick in axes.get_xticks()) >= 3
    assert len(legend_of(axes)) == sum(np.isfinite(line.get_ydata()).any() for line in axes.lines)


def test_awkward_titles_are_whole_and_inside_the_figure(runs):
    result = load(runs["theorem1"].path)
    titles = ["_hidden", "x" * 150, "before: after", *(f"{n} and many words " * 7 for n in range(4))]
    for n, title in enumerate(titles):
        mine = {"id": f"mine{n}", "title": title, "origin": "user"}
        result.summary["claims"].append(result.claims[0] | mine)
        result.trajectories[f"bound_mine{n}"] = 1.0
    figure = result.plot()
    FigureCanvasAgg(figure).draw()
    (axes,) = figure.axes
    shown = "".join("".join(legend_of(axes)).split())
    assert all("".join(title.split()) in shown for title in titles)
    box = axes.get_legend().get_window_extent()
    assert figure.bbox.count_contains(box.corners()) == 4
    assert axes.bbox.height > 2.5 * figure.dpi


def test_saved_figures_ignore_a_matplotlibrc_and_have_truetype_fonts(tmp_path):
    result = load(shutil.copytree(RELEASED / "theorem1", tmp_path / "run"))
    save_figure(result)
    plain = (result.path / "theorem1.png").read_bytes()
    theirs = {"axes.formatter.use_mathtext": True, "axes.facecolor": "black", "savefig.bbox": "tight"}
    svg = io.StringIO()
    with matplotlib.rc_context(theirs):
        save_figure(result)
        load(RELEASED / "escape").plot().savefig(svg, format="svg")
    assert (result.path / "theorem1.png").read_bytes() == plain
    assert "mathdefault{" not in svg.getvalue()
    pdf = (result.path / "theorem1.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


def test_runs_overlay_in_the_users_style(runs):
    theirs = {"axes.prop_cycle": cycler(color=["red", "teal"]), "lines.linewidth": 0.7, "font.size": 7}
    with matplotlib.rc_context(theirs):
        before = dict(matplotlib.rcParams.copy().items())
        axes = column_axes()
        axes.set_xlabel("mine")
        assert runs["uneven"].plot(ax=axes) is axes.figure
        runs["theorem1"].plot(ax=axes)
        assert dict(matplotlib.rcParams.copy().items()) == before
        axes.figure.canvas.draw()
    drawn = [line for line in axes.lines if len(line.get_xdata())]
    assert [line.get_color() for line in drawn] == ["red"] * 3 + ["teal"] * 3
    assert {line.get_linewidth() for line in axes.lines} == {0.7}
    assert {text.get_fontsize() for text in axes.get_legend().get_texts()} == {7}
    assert legend_of(axes) == ["condition = 2", "condition = 1", "the paper's bound", "this project's bound"]
    assert (axes.get_xlim(), axes.get_xlabel()) == ((0, 6000), "mine")
    low, high = axes.get_ylim()
    assert all(low <= min(line.get_ydata()) and max(line.get_ydata()) <= high for line in drawn)
    assert axes.bbox.count_contains(axes.get_legend().get_window_extent().corners()) == 4


def heights_by_label(axes):
    return {on_one_line(label): heights for label, heights in lines_of(axes).items()}


def assert_in_view_and_clear_of_the_legend(axes):
    axes.figure.canvas.draw()
    legend = axes.get_legend().get_window_extent()
    low, high = axes.get_ylim()
    for line in axes.lines:
        points = line.get_xydata()[np.isfinite(line.get_xydata()).all(axis=1)]
        assert low <= points[:, 1].min() <= points[:, 1].max() <= high
        assert not legend.count_contains(axes.transData.transform(points))


@pytest.mark.parametrize(
    ("name", "claims_curve", "measured_curve", "measured_label"),
    [
        ("trajectories", "threshold", "quantile", "90% quantile of"),
        ("tail_in_theorem", "threshold", "quantile", "80% quantile of"),
        ("other_metric", "bound", "measured", "measured E["),
    ],
)
def test_a_panel_has_a_threshold_or_a_bound_in_any_metric(
    runs, name, claims_curve, measured_curve, measured_label
):
    result = runs[name]
    claim = result.typed.claims[-1]
    with matplotlib.rc_context({"font.size": 7}):
        axes = column_axes()
        result.plot(ax=axes)
    for start, curve in (claim.title, claims_curve), (measured_label, measured_curve):
        (drawn,) = [heights for label, heights in heights_by_label(axes).items() if label.startswith(start)]
        assert np.array_equal(drawn[1:], result.trajectories[f"{curve}_{claim.id}"][1:])
    assert_in_view_and_clear_of_the_legend(axes)


def test_a_panel_shows_the_mean_that_violated_a_bound(runs):
    result = load(runs["users_mean"].path)
    result.claims[0]["verdict"] = "violated"
    result.claims[0]["numbers"]["particles_from"] = 1
    for column in "measured", "low", "high":
        result.trajectories[f"{column}_start_is_free"] = 0.125
    axes = column_axes()
    result.plot(ax=axes)
    drawn = heights_by_label(axes)
    assert set(drawn["measured mean"]) == {0.125}
    assert "A far start costs only a constant: violated" in drawn


def test_the_panel_of_a_search_names_its_claim(runs):
    result = runs["tail_search"]
    axes = column_axes()
    result.plot(ax=axes)
    assert on_one_line(legend_of(axes)[-1]).startswith(result.claims[0]["title"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("experiment", ["theorem1", "trajectories"])
def test_a_run_that_starts_at_the_solution_is_drawn_in_silence(experiment, tmp_path):
    result = run(experiment, ["init.distance=0", "steps=6", "trials=4", f"hydra.run.dir={tmp_path}"])
    assert (result.trajectories["mean"] == 0).all()
    axes = column_axes()
    result.plot(ax=axes)
    axes.figure.canvas.draw()
    assert "mean (0 at every step)" in words_of(axes.figure)


def test_a_name_owns_up_to_further_differences(runs):
    axes = column_axes()
    for name in "uneven", "theorem2":
        runs[name].plot(ax=axes)
    names = [on_one_line(text) for text in legend_of(axes)[:2]]
    assert names == ["experiment = theorem1, ...", "experiment = theorem2, ..."]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("order", [("theorem1", "theorem2"), ("theorem2", "theorem1")])
def test_constant_and_decaying_steps_share_one_axis_of_steps(runs, order):
    axes = column_axes()
    for name in order:
        runs[name].plot(ax=axes, label=name)
    assert legend_of(axes)[:2] == list(order)
    assert (axes.get_xscale(), axes.get_xlim()) == ("log", (1, 3000))
    assert {line.get_xdata()[-1] for line in axes.lines if len(line.get_xdata())} == {500, 3000}


def test_an_array_of_axes_is_refused(runs):
    with pytest.raises(ValueError, match="one Matplotlib Axes"):
        runs["theorem1"].plot(ax=Figure().subplots(2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("which", ["x", "y"])
def test_a_logarithmic_axis_takes_its_limits_in_silence_though_no_value_is_positive(which):
    axes = Figure().subplots()
    axes.plot([0, 0], [0, 0])
    log_axis(axes, which, 1e-300, 1e-290)
    assert (axes.get_xlim() if which == "x" else axes.get_ylim()) == (1e-300, 1e-290)


def test_a_search_shows_what_it_tried_and_under_which_rule(runs):
    result = runs["tail_search"]
    (claim,) = result.claims
    words = words_of(result.plot())
    assert claim["note"] in words
    # The claim's threshold has δ in it, and nothing in it depends on τ.
    assert "δ = " in claim["numbers"]["words"]
    assert "τ" not in claim["numbers"]["words"]
    assert f"algorithm grouse; {claim['numbers']['words']}" in words


@pytest.mark.parametrize("name", ["escape", "noise"])
def test_another_rule_is_named(runs, name):
    result = load(runs[name].path)
    assert "algorithm oja" not in words_of(result.plot())
    for case in result.typed.cases.values():
        case.algorithm = "oja"
    assert "algorithm oja" in words_of(result.plot())


def test_a_violation_at_one_dimension_is_not_hidden_by_the_others(runs):
    result = load(runs["dimension"].path)
    first = result.typed.claims[0]
    assert (first.id, first.case) == ("theorem1", "d_5")
    first.verdict = "violated"
    assert "the paper's bound (Theorem 1): violated" in words_of(result.plot())


def test_no_two_rows_of_the_audit_have_one_name(runs):
    (axes,) = runs["audit"].plot().axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert {"theorem1_sharp", "theorem1_sharp (searched)"} <= set(names)
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("characters", range(10, 24))
def test_a_line_does_not_end_between_a_symbol_and_its_value(characters):
    lines = wrap("the step is small; τ = 0.25, δ = 0.1", characters).splitlines()
    assert all(any(value in line for line in lines) for value in ("τ = 0.25", "δ = 0.1"))
