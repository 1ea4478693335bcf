"""A counterexample's file is judged from its numbers alone, and a malformed one is refused with the cause."""

import json
import re
from pathlib import Path

import pytest

from krasulina_core.audit.catalogue import audit, replay
from krasulina_core.audit.inequality import StepInequality
from krasulina_core.errors import InputError
from krasulina_experiments.store.summary import ClaimRecord

MANUAL = (Path(__file__).parents[2] / "docs" / "audit.md").read_text(encoding="utf-8")
# The manual's example of a file, and the parts of a file about the Wishart step.
FILE = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1])
TAIL = {"format": 1, "claim": "lemma4_wishart_step"}
DRAWS = {"rows": 6, "d": 7, "t": 2, "draws": 100, "seed": 1}


def test_the_documented_file_is_a_counterexample():
    assert replay(FILE).verdict == "violated"


def test_the_documented_conjectures_get_the_documented_verdicts():
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], names)
    claims = [value for value in names.values() if isinstance(value, StepInequality)]
    assert [audit(claim, seed=0, instances=300).finding.verdict for claim in claims] == ["holds", "violated"]


def test_the_verdict_comes_from_the_numbers():
    assert replay({**FILE, "parameters": {"eta": "10"}}).verdict == "holds"


@pytest.mark.parametrize(
    ("file", "unmet"),
    [
        ({**FILE, "claim": "proposition2_v2_printed_z"}, "rank Σ = k"),
        ({**FILE, "atoms": [[1, 1], [1, -1]], "weights": ["0.5", "0.5"]}, "gap > 0"),
        ({**TAIL, "parameters": {**DRAWS, "d": 5}}, "k′ ≤ d"),
    ],
)
def test_the_hypotheses_are_checked(file, unmet):
    finding = replay(file)
    assert finding.verdict == "not_applicable"
    assert unmet in finding.note


def test_numbers_beyond_the_range_of_floats_are_still_reported():
    finding = replay({**FILE, "parameters": {"eta": "9" * 900}})
    saved = json.dumps(ClaimRecord.of(finding, "main").plain(), allow_nan=False)
    assert json.loads(saved)["verdict"] == "holds"


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ([FILE], "JSON object"),
        ({**FILE, "format": 2}, '"format" must be 1'),
        ({**FILE, "claim": "theorem9"}, "theorem9"),
        ({key: value for key, value in FILE.items() if key != "W"}, 'lacks "W"'),
        ({**FILE, "verdict": "violated"}, "unknown key 'verdict'"),
        ({**FILE, "parameters": None}, '"parameters" must be'),
        ({**FILE, "parameters": {}}, 'lacks "eta"'),
        *(
            ({**FILE, "parameters": {"eta": eta}}, '"eta" holds')
            for eta in (0.1, "1/0", "1e9", True, "9" * 2000)
        ),
        ({**FILE, "parameters": {"eta": "-1"}}, "positive"),
        ({**FILE, "k": 2}, '"k" must be'),
        ({**FILE, "k": "1"}, '"k" must be'),
        ({**FILE, "W": [["0.7", "0.7"]]}, "orthonormal"),
        ({**FILE, "W": [[1, 0, 0]]}, "as long as"),
        ({**FILE, "W": [1, 0]}, '"W" needs lists'),
        ({**FILE, "weights": ["1/3", "1/3", "1/2"]}, "sum to exactly 1"),
        ({**FILE, "weights": [1, 1, -1]}, "positive"),
        ({**FILE, "atoms": [[1, 1], [1, 1], [1, 0]]}, "diagonal covariance"),
        ({**FILE, "atoms": [[1, 1], [-1, 1], [0, 1]]}, "largest entry first"),
        ({**FILE, "atoms": [[1, 1], [1], [1, 0]]}, "differ in length"),
        ({**FILE, "atoms": [[1, 0]] * 17}, "1 to 16 rows"),
        ({**FILE, "atoms": [[1, 0]] * 100_000}, "characters"),
        ({**TAIL, "parameters": {**DRAWS, "draws": 10**9}}, "draws is over"),
        ({**TAIL, "parameters": {**DRAWS, "rows": "1/2"}}, "whole number"),
        ({**TAIL, "parameters": {**DRAWS, "t": 10**400}}, '"t" must lie'),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(file, reason):
    with pytest.raises(InputError, match=re.escape(reason)):
        replay(file)
