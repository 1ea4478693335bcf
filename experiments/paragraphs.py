"""Breaking text into lines. `krasulina --help` uses it, so it imports no numerical library."""

import re
import textwrap

# A line never breaks at these signs, so that "d = 3" stays whole.
UNBROKEN = (" = ", " ≤ ", " ≥ ", " < ", " − ", " + ")
# Nor does it break between two keys, such as "schedule=constant schedule.eta=0.1", which are there to be copied.
KEY_BEFORE_A_KEY = re.compile(r"(\w=\S+) (?=[\w.]+=\S)")
# Nor inside a vector, such as "(3/5, -4/5)".
COMMA_BETWEEN_NUMBERS = re.compile(r"(?<=\d), (?=-?\d[\d./e-]*[,)])")
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


def lines_of(
    paragraph: str, width: int, *, indent: str = "", hanging: str = "", break_words: bool = False
) -> list[str]:
    """A paragraph in lines that fit, broken at spaces outside a formula.

    The first line begins with `indent`, and the others with `hanging`. A long word, such as a path or a key, stays
    whole unless `break_words` is given.
    """
    for sign in UNBROKEN:
        paragraph = paragraph.replace(sign, sign.replace(" ", NO_BREAK_SPACE))
    paragraph = KEY_BEFORE_A_KEY.sub(rf"\1{NO_BREAK_SPACE}", paragraph)
    paragraph = COMMA_BETWEEN_NUMBERS.sub(f",{NO_BREAK_SPACE}", paragraph)
    lines = textwrap.wrap(
        paragraph,
        width,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_long_words=break_words,
        break_on_hyphens=break_words,
    )
    return [line.replace(NO_BREAK_SPACE, " ") for line in lines]
