"""LaTeX as MathML that can hold nothing but mathematics."""

import html
import re
from itertools import pairwise
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

TAGS = {
    "mi", "mn", "mo", "mtext", "mspace", "mrow", "mstyle", "mpadded", "mphantom", "menclose",
    "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover",
    "mtable", "mtr", "mtd",
}  # fmt: skip
ATTRIBUTES = {
    "accent", "columnalign", "displaystyle", "fence", "form", "largeop", "linethickness", "lspace",
    "mathvariant", "maxsize", "minsize", "movablelimits", "rspace", "scriptlevel", "stretchy", "width",
}  # fmt: skip
CHARACTER_REFERENCE = re.compile(r"&#x[0-9A-Fa-f]+;")


def typeset(latex: str) -> Markup:
    r"""One formula for each part between \quad, since MathML does not break lines. Bad LaTeX stays text."""
    try:
        parts = [Markup()]
        formula = convert_to_element(latex, display="block")[0]
        _set_as_tex_does(formula)
        for element in formula:
            if element.tag == "mspace" and element.get("width") == "1em":
                parts.append(Markup())
            else:
                parts[-1] += _written(element)
    except Exception:  # latex2mathml's errors share no base class
        return Markup("<code>{}</code>").format(latex)
    return Markup().join(Markup('<math displaystyle="true">{}</math>').format(part) for part in parts)


def _set_as_tex_does(formula: Element) -> None:
    """Characters in place of their references, and the shapes and gaps that readers of TeX expect."""
    for element in formula.iter():
        element.text = CHARACTER_REFERENCE.sub(lambda found: html.unescape(found[0]), element.text or "")
        if element.tag == "mi" and re.fullmatch("[Α-Ω]", element.text):
            element.attrib.setdefault("mathvariant", "normal")
        if element.text in ("|", "/", "⊤"):
            element.attrib.update(lspace="0", rspace="0")
        if element.text in ("⪰", "⪯"):
            element.tag = "mo"
        if element.text in ("sin", "cos", "ln", "log"):
            element.tag = "mo"
            element.attrib.update(lspace="0.17em", rspace="0.17em")
    for row in formula.iter("mrow"):
        for before, element in pairwise(row):
            if element.text == "−" and before.text in ("(", "[", "=", "≤", "≥"):
                element.set("form", "prefix")


def _written(element: Element) -> Markup:
    r"""latex2mathml's own writer unescapes all text, and lets \href and \style through."""
    if element.tag not in TAGS:
        raise ValueError(f"{element.tag} is not allowed in a statement")
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value) for name, value in element.items() if name in ATTRIBUTES
    )
    children = Markup().join(map(_written, element))
    return Markup("<{0}{1}>{2}{3}</{0}>").format(element.tag, attributes, element.text, children)
