"""Each statement has a proof of exactly that statement, and no proof rests on more than classical axioms."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import sources
from .claims import PROVED, ProvedClaim
from .coq import NAMESPACE, CheckFailed, Goal, Project, module_of

# What the real numbers of Coq and of MathComp are built on: excluded middle, extensionality and choice.
CLASSICAL_AXIOMS = (
    "Coq.Logic.Classical_Prop.classic",
    "Coq.Logic.Epsilon.epsilon_statement",
    "Coq.Logic.FunctionalExtensionality.functional_extensionality_dep",
    "Coq.Reals.ClassicalDedekindReals.sig_forall_dec",
    "Coq.Reals.ClassicalDedekindReals.sig_not_dec",
    "mathcomp.classical.boolp.constructive_indefinite_description",
    "mathcomp.classical.boolp.functional_extensionality_dep",
    "mathcomp.classical.boolp.propositional_extensionality",
)

# The theorems that checks/ must have besides an instance of each statement, and what each shows.
REQUIRED_CHECKS = {
    "measure_is_chance": "every probability measure has the two properties that are assumed of a mean",
    "measure_is_law": "every bounded random vector has a law as Definitions.v asks for it",
    "runs_exist": "there is a run from every start",
    "erratum_lemma3_last_step": "the last step of Lemma 3 is false as printed",
    "erratum_proposition5_v2": "Proposition 5 (version 2) is false as printed",
    "step_program_is_step": "the program on fractions gives the projector after a step on the reals",
}

# In Coq's output, this stands before each list of assumptions.
SEPARATOR = "assumptions_follow"


def scan(project: Project) -> list[str]:
    """Fail on an `Admitted` or an axiom, even one that nothing uses."""
    found = [
        f"{file}, {use}" for file in project.files for use in sources.forbidden_words(project.read(file))
    ]
    if found:
        raise CheckFailed("\n".join(["something is assumed and not proved:", *found]))
    return [f"sources: no Admitted, axiom or switched-off check in {len(project.files)} Coq files"]


def check(project: Project) -> list[str]:
    """Check the theorems of theorems/ and checks/, which must have been built. Returns a line for each."""
    statements = sources.statements(project.read("Statements.v"))
    proofs = _theorems_in(project, "theorems")
    checks = _theorems_in(project, "checks")
    instances = [f"{name}_instance" for name in statements]
    absent = [f"{name}_proved in theorems/" for name in statements if f"{name}_proved" not in proofs]
    absent += [f"{name} in checks/" for name in [*instances, *REQUIRED_CHECKS] if name not in checks]
    if absent:
        raise CheckFailed(f"there is no Theorem {', no '.join(absent)}")

    types = [proof_check(name, proofs[f"{name}_proved"]) for name in statements]
    types += [_instance_check(proved, checks) for proved in PROVED if proved.name in statements]
    theorems = {**proofs, **checks}
    audit(project, theorems, types)

    lines = [f"{name}: proved as stated, and an instance meets all its hypotheses" for name in statements]
    lines += [f"{name}: {REQUIRED_CHECKS.get(name, 'proved')}" for name in checks if name not in instances]
    return [
        *lines,
        f"axioms: all {len(theorems)} theorems of theorems/ and checks/ use only the libraries' classical ones",
    ]


def audit(project: Project, files: Mapping[str, Path], types: Sequence[Goal]) -> None:
    """Check the `types`, and the assumptions of some theorems. `files` gives the file of each by its name."""
    # Nothing is imported and every name is in full, so no definition or notation can stand in for another.
    header = f"Require {' '.join(sorted({module_of(file) for file in files.values()}))}."
    theorems = [f"{module_of(file)}.{name}" for name, file in files.items()]

    # Listing assumptions is slow, so it is done for each theorem only when one of them is at fault.
    (unexpected,) = unexpected_assumptions(project.prove(header, types, _listing([theorems])))
    if unexpected:
        one_by_one = _listing([[name] for name in theorems])
        by_theorem = unexpected_assumptions(project.prove(header, [], one_by_one))
        faults = [
            f"{name}: {', '.join(found)}" for name, found in zip(theorems, by_theorem, strict=True) if found
        ]
        raise CheckFailed("\n".join(["a proof rests on more than the classical axioms:", *faults]))


def unexpected_assumptions(output: str) -> list[list[str]]:
    """From what Coq prints for a `_listing`: for each group of theorems, its assumptions that are not allowed."""
    locations, *listings = output.split(f"{SEPARATOR}\n")

    # Coq prints the shortest name that means nothing else. `Locate` has said what that is for each allowed axiom.
    located = re.findall(r"Constant (\S+)(?: \(shorter name [^)]* is (\S+)\))?", " ".join(locations.split()))
    allowed = {short or full for full, short in located if full in CLASSICAL_AXIOMS}

    unexpected = []
    for listing in listings:
        # An entry is "name : type", or a sentence on a check that was switched off. It may go on in indented lines.
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", listing.strip())]
        names = [entry.partition(" : ")[0] for entry in entries if not entry.startswith("used in ")]
        harmless = {*allowed, "Axioms:", "Closed under the global context"}
        unexpected.append([name for name in names if name not in harmless])
    return unexpected


def proof_check(statement: str, file: Path) -> Goal:
    """The proof in this file is of the statement itself, with no further hypothesis."""
    expected = f"forall values, @{NAMESPACE}.Statements.{statement} values"
    return Goal(
        text=f"Definition {statement}_proof : {expected} := @{module_of(file)}.{statement}_proved.",
        failure=f"{file} does not prove {statement} as Statements.v states it",
    )


def _instance_check(proved: ProvedClaim, files: Mapping[str, Path]) -> Goal:
    """The instance gives values that meet the statement's own hypotheses, and then says more of them."""
    name = f"{proved.name}_instance"
    expected = f"exists values, @{NAMESPACE}.Statements.{proved.hypotheses} values /\\ _"
    return Goal(
        text=f"Definition {name} : {expected} := @{module_of(files[name])}.{name}.",
        failure=f"{name} does not give values that meet {proved.hypotheses}",
    )


def _listing(groups: Sequence[Sequence[str]]) -> str:
    """Coq commands that locate the allowed axioms, and then print the assumptions of each group of theorems."""
    commands = [f"Locate {axiom}." for axiom in CLASSICAL_AXIOMS]
    for number, theorems in enumerate(groups):
        uses = " ".join(f"let _ := @{theorem} in" for theorem in theorems)
        commands.append(f"Definition group{number} := {uses} tt.")
        commands.append(f'Goal True. idtac "{SEPARATOR}". Abort.')
        commands.append(f"Print Assumptions group{number}.")
    return "\n".join(commands)


def _theorems_in(project: Project, folder: str) -> dict[str, Path]:
    """The file of each theorem in one of the project's folders."""
    files = [file for file in project.files if file.parts[0] == folder]
    return {name: file for file in files for name in sources.theorems(project.read(file))}
