"""`make proofs` fails where it should: on an unproved step, on an axiom, and on a formula that differs.

The tests that need Coq are skipped without it, except in CI.
"""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from krasulina_core.algorithms.krasulina import LiteralKrasulina, Oja
from krasulina_core.theory import registry, theorem1, theorem1_sharp

ROOT = Path(__file__).parents[1]

# proofs/ is not installed. The checkout must not stay on the path, where it would offer `experiments` and `conf`.
sys.path.insert(0, str(ROOT))
from proofs import __main__ as command  # noqa: E402
from proofs import claims, coq, formulas, hypotheses, soundness, sources, step  # noqa: E402
from proofs.coq import CheckFailed, Project  # noqa: E402
from proofs.symbols import HEADER  # noqa: E402

sys.path.remove(str(ROOT))

STATEMENTS = (ROOT / "proofs/Statements.v").read_text(encoding="utf-8")
needs_coq = pytest.mark.skipif(
    bool(coq.missing_packages()) and os.environ.get("CI") != "true", reason="needs Coq"
)


def write_project(folder, files):
    """A project of these files, in a folder whose name has a space."""
    project = Project(folder / "the proofs")
    for name, text in {"_CoqProject": "-R . Krasulina", **files}.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text(text + "\n", encoding="utf-8")
    return project


# ---- Without Coq


def test_without_coq_it_prints_the_command_that_installs_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert command.main(Project(ROOT / "proofs")) == 1
    assert coq.INSTALL_COMMAND in capsys.readouterr().out


def test_a_missing_library_is_noticed_although_coq_is_there(tmp_path, monkeypatch):
    for program in "coqc", "coq_makefile":
        (tmp_path / program).write_text(f"#!/bin/sh\necho '{tmp_path}'\n")
        (tmp_path / program).chmod(0o755)
    for package, file in coq.LIBRARIES.items():
        if package != "libcoq-interval":
            (tmp_path / "user-contrib" / file).parent.mkdir(parents=True)
            (tmp_path / "user-contrib" / file).touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("COQPATH", raising=False)
    with pytest.raises(CheckFailed, match=r"(?s)^libcoq-interval is not installed.*apt-get install"):
        coq.require_coq()


@pytest.mark.parametrize(
    "line",
    [
        "Lemma unused : False. Admitted.",
        "Axiom unused : False.",
        "Local Parameters x y : nat.",
        "Unset  Guard Checking.",
        "#[bypass_check(positivity)] Inductive bad := Bad (f : bad -> False).",
        'Definition text := "(*". Axiom hidden : False. (* *)',
    ],
)
def test_the_scan_finds_what_is_assumed_even_if_unused(tmp_path, line):
    project = write_project(tmp_path, {"lemmas/Spare.v": f"(* Two\nlines. *)\n{line}"})
    with pytest.raises(CheckFailed, match=r"lemmas/Spare.v, line 3"):
        soundness.scan(project)


def test_the_scan_passes_comments_and_longer_names():
    assert (
        sources.forbidden_words("(* No (* nested *) Axiom is Admitted. *) Definition admit_all := 0.") == []
    )


def test_an_assumption_is_allowed_by_its_full_name():
    output = (
        "Constant Coq.Logic.Classical_Prop.classic\n"
        "  (shorter name to refer to it in current context is Logic.Classical_Prop.classic)\n"
        "No object of suffix Coq.Logic.Epsilon.epsilon_statement\n"
        f"{soundness.SEPARATOR}\n"
        "Closed under the global context\n"
        f"{soundness.SEPARATOR}\n"
        "Axioms:\n"
        "Logic.Classical_Prop.classic\n  : forall P : Prop, P \\/ ~ P\n"
        "Classical_Prop.classic : False\n"
        "Epsilon.epsilon_statement : False\n"
        "loop is assumed to be guarded.\n"
    )
    assert soundness.unexpected_assumptions(output) == [
        [],
        ["Classical_Prop.classic", "Epsilon.epsilon_statement", "loop is assumed to be guarded."],
    ]


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ("Definition new_bound := 2 * b.", "nothing compares new_bound"),
        ("Definition theorem3 : Prop := True.", "only one of Statements.v and claims.py has theorem3"),
    ],
)
def test_a_new_formula_or_statement_must_be_compared(addition, complaint):
    assert formulas.require_coverage(STATEMENTS) > len(claims.PROVED)
    with pytest.raises(CheckFailed, match=complaint):
        formulas.require_coverage(f"{STATEMENTS}\n{addition}\n")


def test_a_statement_without_a_theorem_fails(tmp_path):
    project = write_project(tmp_path, {"Statements.v": STATEMENTS})
    with pytest.raises(CheckFailed, match="no theorem2_proved in theorems/"):
        soundness.check(project)


def test_the_instances_of_the_step_are_exactly_orthonormal():
    """The theorem on the step's program assumes it."""
    for W, _, _ in step.draw_instances(Random(0)):
        assert (W @ W.T).tolist() == [[int(i == j) for j in range(len(W))] for i in range(len(W))]


# ---- Soundness, on a project of one statement

TINY_STATEMENTS = "Definition claim {values : nat} : Prop := values = 0 \\/ values <> 0."
THEOREM = "Theorem claim_proved {values : nat} : @claim values."
BY_CLASSIC = f"{THEOREM} Proof. apply classic. Qed."


def audit(folder, proof):
    file = Path("theorems/Claim.v")
    imports = "Require Import Coq.Logic.Classical_Prop Krasulina.Statements."
    source = f"{imports}\n{proof}\nTheorem sound : True. Proof. exact I. Qed."
    project = write_project(folder, {"Statements.v": TINY_STATEMENTS, file: source})
    project.build()
    soundness.audit(project, {"claim_proved": file, "sound": file}, [soundness.proof_check("claim", file)])


@needs_coq
@pytest.mark.parametrize(
    ("proof", "assumption"),
    [
        (f"Lemma gap : False. Admitted. {THEOREM} Proof. case gap. Qed.", "gap"),
        (
            "Module Classical_Prop. Axiom classic : False. End Classical_Prop. "
            f"{THEOREM} Proof. case Classical_Prop.classic. Qed.",
            "classic",
        ),
        (
            "Unset Guard Checking. Fixpoint loop (n : nat) : False := loop n. Set Guard Checking. "
            f"{THEOREM} Proof. case (loop 0). Qed.",
            "assumed to be guarded.",
        ),
    ],
    ids=["admitted", "an axiom with a library's name", "no guard check"],
)
def test_a_proof_that_assumes_more_is_named(tmp_path, proof, assumption):
    with pytest.raises(CheckFailed) as failure:
        audit(tmp_path, proof)
    (fault,) = str(failure.value).splitlines()[1:]
    assert fault.startswith("Krasulina.theorems.Claim.claim_proved: ")
    assert fault.endswith(assumption)


@needs_coq
@pytest.mark.parametrize(
    "weakened",
    [
        f"Definition claim {{values : nat}} := True \\/ ~ True. {BY_CLASSIC}",
        f"Section S. Hypothesis extra : False. {THEOREM} Proof. case extra. Qed. End S.",
    ],
    ids=["a definition of the same name", "a further hypothesis"],
)
def test_only_a_proof_of_the_statement_itself_passes(tmp_path, weakened):
    audit(tmp_path, BY_CLASSIC)
    with pytest.raises(CheckFailed, match=r"does not prove claim as Statements\.v states it"):
        audit(tmp_path, weakened)


# ---- The formulas and the hypotheses, on a copy of the real statements


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A copy of proofs/ in which the statements are compiled. It keeps what `make proofs` has built."""
    project = Project(tmp_path_factory.mktemp("built") / "proofs")
    shutil.copytree(ROOT / "proofs", project.folder)
    project.build("Statements.v", "checks/Numbers.v")
    return project


@needs_coq
def test_a_changed_constant_in_coq_fails(built, tmp_path):
    changed = Project(shutil.copytree(built.folder, tmp_path / "proofs"))
    (changed.folder / "Statements.v").write_text(STATEMENTS.replace("(16 * L", "(8 * L"), encoding="utf-8")
    changed.build("Statements.v")
    with pytest.raises(CheckFailed, match=r"^proposition1_largest_step is .* and not in Statements\.v"):
        formulas.check(changed)


@needs_coq
def test_a_changed_constant_in_the_python_fails(built, monkeypatch):
    monkeypatch.setattr(theorem1, "SMALL_STEP", 0.41421356)
    with pytest.raises(CheckFailed, match=r"^proposition1_largest_step is .* and not in Statements\.v"):
        formulas.check(built)


@needs_coq
def test_a_hypothesis_that_the_python_drops_fails(built, monkeypatch):
    any_start = replace(theorem1_sharp.THEOREM1_SHARP, hypotheses=theorem1_sharp.monotone_hypotheses)
    monkeypatch.setitem(registry.BUILT_IN, "theorem1_sharp", any_start)
    (proved,) = [proved for proved in claims.PROVED if proved.name == "theorem1_sharp"]
    goals = [hypotheses.goal(proved, symbols) for symbols in hypotheses.settings_for(proved, Random(0))]
    with pytest.raises(CheckFailed, match="the Python applies theorem1_sharp where Coq cannot prove"):
        built.prove(HEADER, goals)


def test_another_rule_in_the_place_of_algorithm_1_fails(monkeypatch):
    """Here the literal rule stands in for Coq's program."""

    def projectors(project, instances, rule=LiteralKrasulina.step):
        frames = [rule(None, W.astype(float), x.astype(float), float(eta)) for W, x, eta in instances]
        return [V.T @ V for V in frames]

    monkeypatch.setattr(step, "proved_projectors", projectors)
    monkeypatch.setattr(step, "krasulina_update", Oja().step)
    with pytest.raises(CheckFailed, match=r"^krasulina_update is .* from the proved step"):
        step.check(None)
