"""Any text as one line of Markdown, LaTeX or Matplotlib's text that reads as that text."""

import html
import re
import unicodedata

# What LaTeX can set with no package. Each is a whole token, so none can join with what follows.
GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta", "η": "eta",
    "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi", "π": "pi",
    "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon", "φ": "varphi", "χ": "chi", "ψ": "psi", "ω": "omega",
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Υ": "Upsilon", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
MATHEMATICS = {
    **{letter: f"\\{name}" for letter, name in GREEK.items()},
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "×": r"\times", "·": r"\cdot", "±": r"\pm",
    "∞": r"\infty", "→": r"\to", "⇒": r"\Rightarrow", "‖": r"\|", "√": r"\surd", "∈": r"\in",
    "⪰": r"\succeq", "−": "-", "′": "'", "<": "<", ">": ">", "|": "|",
}  # fmt: skip
LATEX = {
    **{sign: rf"\ensuremath{{{command}}}" for sign, command in MATHEMATICS.items()},
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-`"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}",
    "–": "{--}", "—": "{---}", "…": r"\dots{}", "‘": "{`}", "’": "'", "“": "{``}", "”": "''", "ß": r"\ss{}",
}  # fmt: skip
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}


def markdown(value: object) -> str:
    marked = re.sub(r"[\\`*_\[\]|$~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", _one_line(value))
    return html.escape(marked, quote=False)


def latex(value: object) -> str:
    """In ASCII. A character that pdflatex could not set is given by its code point."""
    return "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(value))))


def mathtext(text: str) -> str:
    """With Greek letters, signs and scripts between dollar signs, and the text's own dollar signs escaped."""
    return "".join(map(_mathtext_character, text))


def _mathtext_character(character: str) -> str:
    if script := {"<sub>": "_", "<super>": "^"}.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"${script}{{{unicodedata.normalize('NFKC', character)}}}$"
    if character in MATHEMATICS and not character.isascii():
        return f"${{{character}}}$"
    return r"\$" if character == "$" else character


def _one_line(value: object) -> str:
    return "".join(each if each.isprintable() else "\ufffd" for each in " ".join(str(value).split()))


def _latex_character(character: str) -> str:
    if character in LATEX or character.isascii():
        return LATEX.get(character, character)
    if script := SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0]):
        return f"{script}{{{latex(unicodedata.normalize('NFKC', character))}}}"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
