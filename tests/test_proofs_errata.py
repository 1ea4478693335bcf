"""The errata that Coq refutes use the numbers of the audit's saved counterexamples. Coq is not needed here."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ERRATA = (ROOT / "proofs/checks/Errata.v").read_text(encoding="utf-8")
SAVED = ROOT / "results/reference/audit/counterexamples"


def exact(value):
    """A number, or nested lists of numbers, as fractions."""
    if isinstance(value, list):
        return [exact(item) for item in value]
    return Fraction(value)


def defined(name):
    """The value of `Definition name := ...` in Errata.v, where a list is written [:: a; b]."""
    (source,) = re.findall(rf"^Definition {name} := ([^.]*)\.$", ERRATA, re.MULTILINE)
    source = re.sub(r"\s|::|%N", "", source).replace(";", ",")
    return exact(json.loads(re.sub(r"[-0-9/]+", r'"\g<0>"', source)))


@pytest.mark.parametrize("claim", ["proposition5_v2", "lemma3_last_step"])
def test_an_erratum_in_coq_has_the_numbers_of_its_saved_counterexample(claim):
    saved = json.loads((SAVED / f"{claim}.json").read_text(encoding="utf-8"))
    numbers = saved["parameters"] | {field: saved[field] for field in ("k", "atoms", "weights", "W")}
    for field, value in numbers.items():
        assert defined(f"{claim}_{field}") == exact(value), field
