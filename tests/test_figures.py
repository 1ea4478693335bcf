"""What the figures show, alone and on a user's axes."""

import io
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from krasulina_experiments import load, pipeline, run
from krasulina_experiments.figures import _module, save_figure
from krasulina_experiments.runners import QUESTIONS

RELEASED = Path(__file__).parent / "release/stored/finished"
SMALL = ["data.d=4", "data.k=2", "trials=16", "workers=1"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    keys = {
        "even": ("theorem1", "steps=3000"),
        "uneven": ("theorem1", "steps=6000", "data.condition=2"),
        "short": ("theorem2", "steps=500"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "save_figure", lambda run: None)
        return {
            name: run(experiment, [*SMALL, *rest, f"hydra.run.dir={tmp_path_factory.mktemp(name)}"])
            for name, (experiment, *rest) in keys.items()
        }


def column_axes():
    figure = Figure(figsize=(3.3, 2.5), layout="constrained")
    FigureCanvasAgg(figure)
    return figure.subplots()


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def words_of(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def test_a_headline_has_the_mean_the_papers_bound_and_the_best_of_ours(runs):
    result = runs["even"]
    (axes,), curves = result.plot().axes, result.trajectories
    mean, papers, ours = (line.get_ydata() for line in axes.lines)
    assert np.array_equal(mean, curves["mean"])
    assert np.array_equal(papers, curves["bound_theorem1"])
    assert np.array_equal(ours, curves["bound_theorem1_any_start"])
    assert ours[-1] < curves["bound_theorem1_sharp"].iloc[-1]
    assert len(legend_of(axes)) == 3


def test_the_measured_mean_is_the_particles_where_the_verdict_used_them(runs):
    result = load(runs["even"].path)
    claim = next(each for each in result.claims if each["id"] == "theorem1_sharp")
    claim["numbers"]["particles_from"] = 700
    for column in "measured", "low", "high":
        result.trajectories[f"{column}_theorem1_sharp"] = 0.125
    (axes,) = result.plot().axes
    assert set(axes.lines[0].get_ydata()) == {0.125}
    assert "from step 700 on" in legend_of(axes)[0]


def test_a_short_run_carries_its_caveat_and_promises_no_rate(runs):
    figure = runs["short"].plot()
    (axes,), (note,) = figure.axes, runs["short"].summary["notes"]
    assert note in words_of(figure)
    assert "too short for the 1/t regime" in " ".join(figure.get_suptitle().split())
    assert "convergence" not in words_of(figure)
    assert sum(0 <= tick <= 500 for tick in axes.get_xticks()) >= 3
    assert len(legend_of(axes)) == sum(np.isfinite(line.get_ydata()).any() for line in axes.lines)


def test_awkward_titles_are_whole_and_inside_the_figure(runs):
    result = load(runs["even"].path)
    titles = ["_hidden", "x" * 150, "before: after", *(f"{n} and many words " * 7 for n in range(4))]
    for n, title in enumerate(titles):
        result.summary["claims"].append(result.claims[0] | {"id": f"mine{n}", "title": title})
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
    with matplotlib.rc_context(theirs):
        save_figure(result)
        load(RELEASED / "escape").plot().savefig(svg := io.StringIO(), format="svg")
    assert (result.path / "theorem1.png").read_bytes() == plain
    assert "mathdefault{" not in svg.getvalue()
    pdf = (result.path / "theorem1.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


def test_runs_overlay_in_the_users_style(runs):
    theirs = {"axes.prop_cycle": cycler(color=["red", "teal"]), "lines.linewidth": 0.7, "font.size": 7}
    with matplotlib.rc_context(theirs):
        before, axes = dict(matplotlib.rcParams.copy().items()), column_axes()
        axes.set_xlabel("mine")
        assert runs["uneven"].plot(ax=axes) is axes.figure
        runs["even"].plot(ax=axes)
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


def test_a_name_owns_up_to_further_differences(runs):
    axes = column_axes()
    for name in "uneven", "short":
        runs[name].plot(ax=axes)
    names = [" ".join(text.split()) for text in legend_of(axes)[:2]]
    assert names == ["experiment = theorem1, ...", "experiment = theorem2, ..."]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("order", [("even", "short"), ("short", "even")])
def test_constant_and_decaying_steps_share_one_axis_of_steps(runs, order):
    axes = column_axes()
    for name in order:
        runs[name].plot(ax=axes, label=name)
    assert legend_of(axes)[:2] == list(order)
    assert (axes.get_xscale(), axes.get_xlim()) == ("log", (1, 3000))
    assert {line.get_xdata()[-1] for line in axes.lines if len(line.get_xdata())} == {500, 3000}


def test_every_experiment_has_a_main_panel():
    assert [name for name in QUESTIONS if not hasattr(_module(name), "panel")] == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in QUESTIONS if (RELEASED / name).exists()])
def test_a_released_run_draws_its_panel_in_a_font_without_greek(name):
    theirs = {"font.family": "cmr10", "mathtext.fontset": "cm", "axes.formatter.use_mathtext": True}
    with matplotlib.rc_context(theirs):
        load(RELEASED / name).plot(ax=(axes := column_axes()))
        axes.figure.canvas.draw()
    assert axes.figure.axes == [axes]
    assert matplotlib.colors.same_color(axes.lines[0].get_color(), "C0")
    assert axes.get_xlabel()


def test_an_array_of_axes_is_refused(runs):
    with pytest.raises(ValueError, match="one Matplotlib Axes"):
        runs["even"].plot(ax=Figure().subplots(2))
