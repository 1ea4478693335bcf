"""Escaping any text for Markdown, LaTeX, Matplotlib or a spreadsheet, so that it is never read as markup.

Titles, notes and names come from users' claims and files, and this project's own are full of mathematical signs.
"""

import html
import re
import unicodedata

# The names in LaTeX of the Greek letters.
GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta", "η": "eta",
    "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi", "π": "pi",
    "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi", "χ": "chi", "ψ": "psi", "ω": "omega",
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Υ": "Upsilon", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
# What LaTeX can set in mathematics with no package.
MATHEMATICS = {
    **{letter: f"\\{name}" for letter, name in GREEK.items()},
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "×": r"\times", "·": r"\cdot", "±": r"\pm",
    "∞": r"\infty", "→": r"\to", "⇒": r"\Rightarrow", "‖": r"\|", "√": r"\surd", "∈": r"\in",
    "⪰": r"\succeq", "−": "-", "′": "'", "<": "<", ">": ">", "|": "|",
}  # fmt: skip
# The characters that LaTeX would misread in text, or cannot read. Each replacement is a whole token, so none can
# join with what follows it.
LATEX = {
    **{sign: rf"\ensuremath{{{command}}}" for sign, command in MATHEMATICS.items()},
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # Braces keep these from forming a ligature, or from being taken for an option of the command before them.
    **{sign: f"{{{sign}}}" for sign in "[]*-`"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}",
    "–": "{--}", "—": "{---}", "…": r"\dots{}", "‘": "{`}", "’": "'", "“": "{``}", "”": "''", "ß": r"\ss{}",
}  # fmt: skip
LATEX_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": r"\`",
    "\N{COMBINING ACUTE ACCENT}": r"\'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": r"\^",
    "\N{COMBINING TILDE}": r"\~",
    "\N{COMBINING DIAERESIS}": r"\"",
    "\N{COMBINING RING ABOVE}": r"\r",
    "\N{COMBINING CARON}": r"\v",
    "\N{COMBINING CEDILLA}": r"\c",
}
# By the tag with which Unicode marks a lowered or a raised character, such as ₀ or ᵗ.
LATEX_SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}
MATHTEXT_SCRIPTS = {"<sub>": "_", "<super>": "^"}

# The signs of Markdown and of its tables and formulas, and the @, :// and www. from which GitHub makes links.
MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]|$~@]|:(?=//)|(?<=www)\.")
# How a spreadsheet's formula starts. Apostrophes before it count too, so that one more can be added and taken off.
FORMULA_START = re.compile(r"['\s]*[=+\-@]")


def markdown(value: object) -> str:
    """The value as one line of Markdown, which may stand in a cell of a table."""
    escaped = MARKDOWN_SIGNS.sub(r"\\\g<0>", _one_line(value))
    return html.escape(escaped, quote=False)


def latex(value: object) -> str:
    """The value as one line of LaTeX, in ASCII. A character that pdflatex could not set is given by its code point."""
    # Composing makes one character of each letter and its accent.
    composed = unicodedata.normalize("NFC", _one_line(value))
    return "".join(_latex_character(character) for character in composed)


def mathtext(text: str) -> str:
    """The text for Matplotlib: Greek letters, signs and scripts are set as mathematics, which any font can show."""
    return "".join(_mathtext_character(character) for character in text)


def spreadsheet(cell: object) -> object:
    """A cell of a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(cell, str) and FORMULA_START.match(cell):
        return f"'{cell}"
    return cell


def from_spreadsheet(text: str) -> str:
    """The text that `spreadsheet` was given."""
    return text.removeprefix("'") if FORMULA_START.match(text) else text


def _one_line(value: object) -> str:
    """The value's text with each run of white space as one space, and with a mark for each unprintable character."""
    line = " ".join(str(value).split())
    return "".join(
        character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in line
    )


def _latex_character(character: str) -> str:
    if character in LATEX:
        return LATEX[character]
    if character.isascii():
        return character

    script = LATEX_SCRIPTS.get(_unicode_tag(character))
    if script:
        return f"{script}{{{latex(_on_the_baseline(character))}}}"

    decomposed = unicodedata.normalize("NFD", character)
    letter = decomposed[0]
    accent = LATEX_ACCENTS.get(decomposed[1:])
    if accent and letter.isascii() and letter.isalpha():
        return f"{accent}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _mathtext_character(character: str) -> str:
    script = MATHTEXT_SCRIPTS.get(_unicode_tag(character))
    if script:
        return f"${script}{{{_on_the_baseline(character)}}}$"
    if character in MATHEMATICS and not character.isascii():
        return f"${{{character}}}$"
    if character == "$":
        return r"\$"
    return character


def _unicode_tag(character: str) -> str:
    """The first word of a character's decomposition. That of ₀ is "<sub> 0030", so its tag is "<sub>"."""
    return unicodedata.decomposition(character).partition(" ")[0]


def _on_the_baseline(character: str) -> str:
    """The ordinary form of a raised or lowered character: 0 for ₀."""
    return unicodedata.normalize("NFKC", character)
