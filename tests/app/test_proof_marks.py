"""The mark of a proved claim: it is on what proofs/ states, on nothing else, and is shown apart from the verdict."""

import html
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from krasulina_core.theory.registry import BUILT_IN, PROVED, proof_of
from krasulina_experiments import load, run
from krasulina_experiments.report import build_report
from krasulina_experiments.terminal.results import show_verdicts
from krasulina_experiments.verdicts import proofs
from krasulina_experiments.verdicts.conclusions import gather
from krasulina_experiments.verdicts.sentences import sentence

pytestmark = pytest.mark.usefixtures("krasulina")

ROOT = Path(__file__).parents[2]
STATEMENTS = (ROOT / "proofs/Statements.v").read_text(encoding="utf-8")
SMALL = ["data.d=4", "data.k=1", "schedule=theorem1_sharp", "trials=16", "steps=20", "workers=1"]
ESCAPE = ["escape.values=[0.5]", "steps=5", "trials=8", "workers=1"]
SEARCH = ["search.claims=theorem1_sharp", "search.problems=12", "workers=1"]

USERS_CODE = """
from dataclasses import replace
import numpy as np
from krasulina_core import Rule
from krasulina_core.theory.theorem1_any_start import THEOREM1_ANY_START

same = THEOREM1_ANY_START
false = replace(same, bound=lambda s, t: 1e-9 * same.bound(s, t))

class Power(Rule):
    def __init__(self, **keys):
        pass

    def step(self, W, x, eta):
        W = W + eta * np.outer(W @ x, x)
        return W / np.linalg.norm(W)
"""


@pytest.fixture
def mine(tmp_path):
    """A config folder with two claims that have a built-in id, and a rule that is set over the default one."""
    files = {
        "own.py": USERS_CODE,
        "claim/copied.yaml": "_target_: own.same",
        "claim/changed.yaml": "_target_: own.false",
        "experiment/disguised.yaml": "# @package _global_\ndefaults: [theorem1, _self_]\n"
        "algorithm: {_target_: own.Power}",
    }
    for name, text in files.items():
        path = tmp_path / "mine" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "mine"


def marks(result):
    return {claim["id"]: claim["proof"] for claim in result.claims}


def marked(result):
    return {claim["id"] for claim in result.claims if claim["proof"] is not None}


def report_of(tmp_path, *folders):
    """The text of each file of a report, by its suffix."""
    out = build_report(list(folders), tmp_path / "out").parent
    return {path.suffix: path.read_text(encoding="utf-8") for path in out.iterdir()}


def test_the_marked_names_are_those_that_are_stated_in_coq():
    stated = re.findall(r"(?m)^Definition (\w+) : Prop :=", STATEMENTS)
    assert len(stated) == STATEMENTS.count(": Prop")
    given = [proof_of(claim, "krasulina", bound_scale=1) for claim in BUILT_IN.values()]
    assert sorted(name for name in given if name) == sorted(stated) == sorted(PROVED)


def test_the_installed_statements_are_those_of_proofs():
    assert proofs.STATEMENTS.read_text(encoding="utf-8") == STATEMENTS
    assert sorted(name for block in proofs.statement_blocks() for name in block.claims) == sorted(PROVED)


@pytest.mark.parametrize("keys", [[], ["algorithm=literal"], ["judge_any_algorithm=true", "judge_from=5"]])
def test_a_proved_claim_is_marked_whatever_its_verdict(keys):
    result = run("theorem1", [*SMALL, *keys])
    assert marks(result) == {
        "theorem1": "theorem1",
        "proposition1": "proposition1",
        "theorem1_sharp": "theorem1_sharp",
        "proposition1_sharp": "proposition1_sharp",
        "theorem1_any_start": "theorem1_any_start",
        "theorem1_gaussian_start": None,
    }
    assert {"not_applicable", "holds"} <= {claim["verdict"] for claim in result.claims if claim["proof"]}


def test_the_mark_changes_nothing_else(monkeypatch):
    with_marks = run("theorem1", SMALL)
    monkeypatch.setattr("krasulina_core.theory.registry.PROVED", ())
    assert [claim | {"proof": None} for claim in with_marks.claims] == run("theorem1", SMALL).claims


@pytest.mark.parametrize("scale", [0.5, 2])
def test_a_scaled_bound_is_not_marked(scale):
    result = run("theorem1", [*SMALL, f"bound_scale={scale}"])
    assert {"theorem1", "theorem1_sharp"} <= set(marks(result))
    # These two bound a chance of escape, which is never scaled.
    assert marked(result) == {"proposition1", "proposition1_sharp"}


@pytest.mark.parametrize("judged", ["true", "false"])
@pytest.mark.parametrize(
    ("experiment", "keys"), [("theorem1", SMALL), ("escape", ESCAPE), ("search", SEARCH)]
)
def test_nothing_is_marked_under_another_rule(experiment, keys, judged):
    result = run(experiment, [*keys, "algorithm=oja", f"judge_any_algorithm={judged}"])
    assert set(marks(result).values()) == {None}


def test_a_users_rule_does_not_pass_for_algorithm_1(mine):
    result = run("disguised", SMALL, config_dir=mine)
    assert {(claim["verdict"], claim["proof"]) for claim in result.claims} == {("not_applicable", None)}


@pytest.mark.parametrize("name", ["copied", "changed"])
def test_a_users_claim_with_a_built_in_id_is_not_marked(mine, name):
    result = run("trajectories", [*SMALL, "data=rank_k", f"claim={name}"], config_dir=mine)
    assert marks(result) == {"theorem1_any_start": None}


def test_a_users_copy_neither_borrows_the_mark_nor_overturns_the_theorem(mine):
    built_in = run("theorem1", SMALL).typed
    users = run("trajectories", [*SMALL, "data=rank_k", "claim=changed"], config_dir=mine).typed

    def conclusions():
        copies = [claim for claim in gather({"a": built_in, "b": users}) if claim.id == "theorem1_any_start"]
        return {(claim.origin, claim.verdict, claim.proof) for claim in copies}

    assert conclusions() == {("project", "holds", "theorem1_any_start"), ("user", "violated", None)}
    # An earlier version's copy is known only by its id and its source.
    users.claims[0].origin = "project"
    assert conclusions() == {("project", "violated", None)}


@pytest.mark.parametrize(
    "change", [{"metric": "largest_sine"}, {"conditional": False}, {"starts": "averaged"}]
)
def test_any_change_to_a_claim_loses_the_mark(change):
    assert proof_of(replace(BUILT_IN["theorem1"], **change), "krasulina", bound_scale=1) is None


def test_a_search_and_an_escape_mark_what_they_judge_as_stated():
    assert marked(run("search", SEARCH)) == {"theorem1_sharp"}
    assert marks(run("search", [*SEARCH, "bound_scale=0.5"])) == {"theorem1_sharp": None}
    assert marked(run("escape", ESCAPE)) == {"proposition1", "proposition1_sharp"}


def test_the_audit_marks_its_runs_and_not_its_searches():
    keys = ["audit.claims=[theorem1_sharp,lemma3,lemma4]", "audit.instances=20", "workers=1"]
    claims = run("audit", keys).claims
    assert {(claim["id"], claim["case"] == "search", claim["proof"]) for claim in claims} == {
        ("theorem1_sharp", False, "theorem1_sharp"),
        ("theorem1_sharp", True, None),
        ("lemma3", True, None),
        ("lemma4", False, None),
    }


def test_a_sweep_marks_only_the_unchanged_theorem(krasulina):
    out = krasulina(f"-m experiment=theorem1 {' '.join(SMALL)} bound_scale=1,2", status=0).out
    rows = re.findall(r"(?m)^(theorem1_sharp.*?)  .*  (by machine|–) *$", out.partition("All 2 runs")[2])
    assert sorted(rows) == [("theorem1_sharp", "by machine"), ("theorem1_sharp [the bound times 2]", "–")]


def test_the_mark_is_shown_apart_from_the_verdict(tmp_path, capsys):
    result = run("theorem1", SMALL)
    show_verdicts(result.typed.claims, "theorem1")
    in_rows = {claim["id"] for claim in result.claims if claim["verdict"] != "not_applicable"} | {"theorem1"}
    for table in capsys.readouterr().out, repr(result):
        assert re.search(r"(?m)^theorem1 +not_applicable .*\n +proved by machine", table)
        assert set(re.findall(r"(?m)^(\w+) .*\n +proved by machine", table)) == in_rows & marked(result)
        assert "proofs/Statements.v" in table

    files = report_of(tmp_path, result.path)
    assert re.search(r"Not tested, since no problem here .* It is proved by machine", files[".html"])
    for page in files[".html"], MarkdownIt().enable("table").render(files[".md"]):
        assert set(re.findall(r'href="(?:report.html)?#proof-(\w+)"', page)) == marked(result)
    assert files[".tex"].count("(proved by machine: ") == len(marked(result))
    for name in marked(result):
        block = re.search(rf'id="proof-{name}".*?<pre>(.*?)</pre>', files[".html"], re.DOTALL)[1]
        assert "<" not in block
        assert f"Definition {name} : Prop :=" in block
        assert html.unescape(block) in STATEMENTS


def test_a_violation_of_a_proved_claim_is_kept_and_explained():
    summary = run("theorem1", SMALL).typed
    summary.claims[0].verdict = "violated"
    told = sentence(gather({"run": summary})[0])
    assert "In simulation it is violated" in told
    assert "false alarm" in told


def test_a_report_without_the_statements_has_the_mark_and_no_link(tmp_path, monkeypatch):
    monkeypatch.setattr(proofs, "STATEMENTS", tmp_path / "missing.v")
    for text in report_of(tmp_path, run("theorem1", SMALL).path).values():
        assert "by machine" in text
        assert "#proof-" not in text


@pytest.mark.parametrize("release", ["0.1.0/finished/theorem1", "0.2.0/finished/particles"])
def test_a_released_run_is_unmarked(tmp_path, release):
    folder = shutil.copytree(ROOT / "tests/release" / release, tmp_path / "run")
    assert "proof" not in json.loads((folder / "summary.json").read_text())["claims"][0]
    for text in repr(load(folder)), *report_of(tmp_path, folder).values():
        assert "by machine" not in text
