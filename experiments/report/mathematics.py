"""A claim's LaTeX as MathML, which a browser sets with no script.

A statement may come from a user's claim, or from a run that someone else made. So latex2mathml only parses it, and
the markup is written here, from lists of the tags and attributes that can hold nothing but mathematics.
"""

import html
import re
from itertools import pairwise
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from ..paragraphs import NO_BREAK_SPACE

ALLOWED_TAGS = {
    "mi", "mn", "mo", "mtext", "mspace", "mrow", "mstyle", "mpadded", "mphantom", "menclose",
    "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover",
    "mtable", "mtr", "mtd",
}  # fmt: skip
ALLOWED_ATTRIBUTES = {
    "accent", "columnalign", "displaystyle", "fence", "form", "largeop", "linethickness", "lspace",
    "mathvariant", "maxsize", "minsize", "movablelimits", "rspace", "scriptlevel", "stretchy", "width",
}  # fmt: skip
CHARACTER_REFERENCE = re.compile(r"&#x[0-9A-Fa-f]+;")
GREEK_CAPITAL = re.compile("[Α-Ω]")
# TeX's thin space, which it puts beside the name of a function.
THIN_SPACE = "0.17em"
SPACED_SIGN = re.compile(" ([=<>≤≥+−]) ")


def prose(text: str) -> str:
    """A sentence in which no line breaks beside a sign, so that "1 − τ" and "d = 30" stay whole."""
    return SPACED_SIGN.sub(rf"{NO_BREAK_SPACE}\1{NO_BREAK_SPACE}", text)


def typeset(latex: str) -> Markup:
    r"""The statement as HTML. LaTeX that cannot be converted is shown as text.

    MathML does not break lines, so each part between \quad is a formula of its own, and the page may wrap there.
    """
    try:
        formula = convert_to_element(latex, display="block")[0]
        _imitate_tex(formula)
        parts = _split_at_quads(formula)
    except Exception:  # latex2mathml's errors share no base class
        return Markup("<code>{}</code>").format(latex)
    return Markup().join(map(_as_a_formula, parts))


def _as_a_formula(part: Markup) -> Markup:
    """One part as an element. One that opens with a plus continues a sum, and is set close to the part before."""
    if part.startswith("<mo>+</mo>"):
        return Markup('<math displaystyle="true" class="continued">{}</math>').format(part)
    return Markup('<math displaystyle="true">{}</math>').format(part)


def _imitate_tex(formula: Element) -> None:
    """Change a formula in place, to give it the shapes and spaces that readers of TeX expect."""
    for element in formula.iter():
        # latex2mathml leaves references such as &#x394; in the text, where they would be escaped again.
        element.text = CHARACTER_REFERENCE.sub(lambda found: html.unescape(found[0]), element.text or "")
        if element.tag == "mi" and GREEK_CAPITAL.fullmatch(element.text):
            # Upright, and not italic.
            element.attrib.setdefault("mathvariant", "normal")
        if element.text in ("|", "/", "⊤"):
            element.attrib.update(lspace="0", rspace="0")
        if element.text in (r"\{", r"\}"):
            # latex2mathml keeps the backslash of a brace that is given a size.
            element.text = element.text[1]
            element.set("stretchy", "true")
        if element.text in ("⪰", "⪯"):
            # As an operator, the sign gets the space of a relation.
            element.tag = "mo"
        if element.text in ("sin", "cos", "ln", "log"):
            element.tag = "mo"
            element.attrib.update(lspace=THIN_SPACE, rspace=THIN_SPACE)

    # A minus after an opening bracket or a relation is a sign, and stands close to its number.
    for row in formula.iter("mrow"):
        for previous, element in pairwise(row):
            if element.text == "−" and previous.text in ("(", "[", "=", "≤", "≥"):
                element.set("form", "prefix")


def _split_at_quads(formula: Element) -> list[Markup]:
    r"""The markup of each part of a formula between one \quad and the next."""
    parts = [Markup()]
    for element in formula:
        is_quad = element.tag == "mspace" and element.get("width") == "1em"
        if is_quad:
            parts.append(Markup())
        else:
            parts[-1] += _safe_markup(element)
    return parts


def _safe_markup(element: Element) -> Markup:
    r"""An element and all within it, with its text escaped and only the allowed attributes.

    latex2mathml's own writer is not used, since it unescapes all text and lets \href and \style through.
    """
    if element.tag not in ALLOWED_TAGS:
        raise ValueError(f"{element.tag} is not allowed in a statement")
    attributes = Markup()
    for name, value in element.items():
        if name in ALLOWED_ATTRIBUTES:
            attributes += Markup(' {}="{}"').format(name, value)
    children = Markup().join(_safe_markup(child) for child in element)
    return Markup("<{tag}{attributes}>{text}{children}</{tag}>").format(
        tag=element.tag, attributes=attributes, text=element.text, children=children
    )
