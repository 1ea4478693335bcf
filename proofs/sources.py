"""Reading the Coq files as text: what they define, what they prove, and what they must not contain."""

import re
from collections.abc import Iterable, Mapping

NAME = r"[A-Za-z_][\w']*"

# The ways to leave something unproved, or to switch off one of Coq's checks.
FORBIDDEN = re.compile(
    r"\b(Admitted|admit|give_up|Admit\s+Obligations|Axioms?|Parameters?|Conjectures?|Declare\s+(Instance|Module)"
    r"|Unset\s+(Guard|Positivity|Universe)\s+Checking|bypass_check)\b(?!')"
)


def without_comments(source: str) -> str:
    """The source with its comments, which may be nested, blanked out. Every line keeps its number."""
    kept = []
    depth = 0
    for piece in re.split(r'("[^"]*"|\(\*|\*\))', source):
        if piece == "(*":
            depth += 1
        kept.append(re.sub(r".", " ", piece) if depth else piece)
        if piece == "*)" and depth:
            depth -= 1
    return "".join(kept)


def forbidden_words(source: str) -> list[str]:
    """Each use of a forbidden word, with its line."""
    code = without_comments(source)
    found = []
    for match in FORBIDDEN.finditer(code):
        line = code.count("\n", 0, match.start()) + 1
        found.append(f"line {line}: {match[0]}")
    return found


def definitions(source: str) -> dict[str, str]:
    """For each name that the source defines, the rest of its definition."""
    pattern = rf"\b(?:Definition|Fixpoint|Let|Record|Inductive)\s+({NAME})(.*?)\.(?=\s|\Z)"
    return dict(re.findall(pattern, without_comments(source), re.DOTALL))


def statements(source: str) -> list[str]:
    """The names that are defined as `Definition NAME : Prop`, which is how Statements.v states a result."""
    return [name for name, rest in definitions(source).items() if re.match(r"\s*:\s*Prop\b", rest)]


def theorems(source: str) -> list[str]:
    """The names of its theorems. A lemma is not one."""
    return re.findall(rf"\bTheorem\s+({NAME})", without_comments(source))


def used_by(expressions: Iterable[str], defined: Mapping[str, str]) -> set[str]:
    """Those of the `defined` names that the expressions use, directly or through one another."""
    used: set[str] = set()
    unread = list(expressions)
    while unread:
        new = (set(re.findall(NAME, unread.pop())) & set(defined)) - used
        used |= new
        unread += [defined[name] for name in new]
    return used
