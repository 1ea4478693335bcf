"""The mark of a claim that is proved by machine: its words, and the statement to which it leads.

Statements.v beside this module is a link to proofs/Statements.v. So a wheel has a copy of that file, and a report
can quote it away from the checkout.
"""

import re
from pathlib import Path
from typing import NamedTuple

STATEMENTS = Path(__file__).with_name("Statements.v")
# A heading of that file opens a block, which has one or more claims with their formulas.
BLOCK_START = re.compile(r"^(?=\(\*\* \* )", re.MULTILINE)
CLAIM = re.compile(r"^Definition (\w+) : Prop :=", re.MULTILINE)

MARK = "proved by machine"
CHECKED_ELSEWHERE = "“make proofs” checks that, not these runs"
# It stands under every table that has the mark.
PROOF_KEY = (
    "Proved by machine: the claim is stated under its id in proofs/Statements.v, and has a proof that Coq checks. "
    "A verdict says only what the simulation showed."
)


def proof_cell(proof: str | None) -> str:
    """The mark in a table's column of proofs, or a dash."""
    return "by machine" if proof else "–"


class Block(NamedTuple):
    """A part of Statements.v, with the names of the claims that it states."""

    claims: list[str]
    text: str


def statement_blocks() -> list[Block]:
    """The whole of Statements.v, in order. There are no blocks if the file is missing."""
    if not STATEMENTS.is_file():
        return []
    texts = BLOCK_START.split(STATEMENTS.read_text(encoding="utf-8"))
    return [Block(CLAIM.findall(text), text.strip()) for text in texts]
