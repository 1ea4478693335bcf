"""How one run reads: its width, its order, the symbols that it shows, and a mean that crosses a tight bound."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from krasulina_core import Hypothesis, MeanBound, TailBound
from krasulina_experiments import load, run
from krasulina_experiments.terminal.results import show_run

pytestmark = pytest.mark.usefixtures("krasulina")

RELEASES = Path(__file__).parents[1] / "release"
SMALL = ["data.d=4", "data.k=2", "trials=8", "workers=1"]
WIDEST = 100
PLAIN = MeanBound(id="plain", bound=lambda s, t: 1.5 * np.exp(-t / 1000))


def too_wide(text):
    """The lines that do not fit, but for those with a command or a path, which are never broken."""
    has_command_or_path = re.compile(r"krasulina |^(Plot|Folder|Table|Report): ")
    return [line for line in text.splitlines() if len(line) > WIDEST and not has_command_or_path.search(line)]


def on_one_line(text):
    return " ".join(text.split())


def test_every_released_run_and_sweep_fits_a_pipe(capsys):
    folders = sorted(RELEASES.glob("*/finished/*"))
    assert len(folders) > 20
    for folder in folders:
        loaded = load(folder)
        assert too_wide(repr(loaded)) == []
        for result in getattr(loaded, "runs", [loaded]):
            show_run(result)
        assert too_wide(capsys.readouterr().out) == []


@pytest.mark.parametrize(
    "line",
    [
        "experiment=theorem2 dry_run=true",
        "--suite audit dry_run=true",
        "-m data.k=1,2 bound_scale=1,2 trials=8 steps=20 workers=1",
        "--replay lemma3_last_step.json",
    ],
)
def test_the_other_modes_fit_a_pipe(line, krasulina, tmp_path):
    shutil.copy(RELEASES / "0.2.0/counterexamples/lemma3_last_step.json", tmp_path)
    assert too_wide(krasulina(line, status=0).out) == []


def test_the_help_fits_a_pipe(krasulina, capsys, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    with pytest.raises(SystemExit):
        krasulina("--help")
    assert max(map(len, capsys.readouterr().out.splitlines())) <= WIDEST


def test_a_long_id_leaves_room_for_the_reason_and_a_command_stays_whole():
    result = load(RELEASES / "0.2.0/finished/search_violated")
    result.typed.claims[0].id = "x" * 80
    lines = repr(result).splitlines()
    assert too_wide(repr(result)) == []
    assert len(lines) < 20
    assert result.claims[0]["numbers"]["command"] in lines


def test_the_papers_claim_comes_first_and_one_that_does_not_apply_is_folded():
    never = replace(PLAIN, id="never", hypotheses=lambda s: [Hypothesis("k = 7", s.spectrum.k, "==", 7)])
    result = run("theorem1", [*SMALL, "steps=20", "schedule=constant", "schedule.eta=0.1"], claim=never)
    rows = re.findall(r"(?m)^(\w+)  +(holds|inconclusive|not_applicable) ", repr(result))
    assert rows[:2] == [("theorem1", "not_applicable"), ("never", "not_applicable")]
    assert {name for name, _ in rows[2:]} == {"theorem1_sharp", "proposition1_sharp", "theorem1_any_start"}
    for shown in repr(result), result._repr_html_():
        assert "proposition1 is not_applicable: needs η ≤" in shown


def test_nothing_is_folded_where_nothing_applies():
    result = run("theorem1", [*SMALL, "steps=5", "data=full_rank", "schedule=constant"])
    assert len(re.findall(r"(?m)^\w+  +not_applicable ", repr(result))) == len(result.claims)


def test_a_notebook_gets_cells_that_are_left_aligned_and_escaped():
    result = load(RELEASES / "0.2.0/finished/tail")
    result.typed.claims[0].note = "a <b> c"
    page = result._repr_html_()
    assert page.count("text-align: left") == len(re.findall("<t[dh] ", page)) > 0
    assert "a &lt;b&gt; c" in page


def symbols_shown(*keys, **objects):
    case = run("trajectories", [*SMALL, "steps=5", *keys], **objects).summary["cases"]["main"]
    assert (case["tau"], case["delta"]) == (0.5, 0.1)
    words = f"{case['data']}; {case['setting']}"
    return {symbol for symbol in ("τ", "δ", "η", "B", "k′", "gap") if symbol in words}


def test_a_run_shows_only_the_symbols_of_its_rule_and_its_data():
    assert symbols_shown() == {"η"}
    assert symbols_shown("algorithm=grouse") == set()
    assert symbols_shown("data=full_rank", "schedule=inverse_time", "init.rows=3") == {"k′", "gap"}
    assert symbols_shown("data=full_rank", "schedule=theorem2", "judge=theorem2") == {"τ", "δ", "B", "gap"}


@pytest.mark.parametrize(
    ("claim", "symbols"),
    [
        (PLAIN, set()),
        (replace(PLAIN, conditional=True), {"τ"}),
        (replace(PLAIN, bound=lambda s, t: np.ceil(s.log_confidence)), {"δ"}),
        (replace(PLAIN, bound=lambda s, t: np.exp(-t * s.eta)), {"η"}),
        (replace(PLAIN, hypotheses=lambda s: [Hypothesis.that("a wide basin", s.tau < 0.6)]), {"τ"}),
        (replace(PLAIN, hypotheses=lambda s: [Hypothesis("τ ≥ 0.9", s.tau, ">=", 0.9)]), {"τ"}),
        (TailBound(id="tail", threshold=lambda s, t: 1, probability=lambda s, t: s.delta), {"δ"}),
    ],
)
def test_a_run_shows_the_constants_that_a_users_claim_depends_on(claim, symbols):
    assert symbols_shown("algorithm=grouse", claim=claim) == symbols


def test_a_mean_that_crosses_a_tight_bound_is_explained_beside_the_verdict_and_in_the_figure():
    keys = [*SMALL, "trials=64", "steps=5", "schedule.eta=0.5", "data.law=sphere"]
    last_mean = run("trajectories", keys).trajectories["mean"].iloc[-1]

    def result_under(factor):
        return run(
            "trajectories", keys, claim=replace(PLAIN, at=lambda s: 5, bound=lambda s, t: factor * last_mean)
        )

    def words_of(figure):
        return on_one_line(" ".join(text.get_text() for text in figure.findobj(Text)))

    crossed = result_under(1 / 1.01)
    assert crossed.claims[0]["verdict"] == "holds"
    assert "the mean crosses the bound, by up to 1%, which is no violation" in crossed.claims[0]["note"]
    assert "by up to 1%. That is within sampling error" in words_of(crossed.plot())

    clear = result_under(1.01)
    assert "crosses" not in clear.claims[0]["note"] + words_of(clear.plot())
