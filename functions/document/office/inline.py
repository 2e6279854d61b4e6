"""Runs of styled text, links and equations as one line of Markdown."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from shokado.functions.document.office.package import Element, attribute

_SHIFTABLE = "0123456789+-−=()"
_RAISED = str.maketrans(_SHIFTABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_SHIFTABLE, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
# Where each argument of an Office Math element goes in LaTeX.
_EQUATIONS = {
    "f": r"\frac{{{num}}}{{{den}}}",
    "sSup": "{e}^{{{sup}}}",
    "sSub": "{e}_{{{sub}}}",
    "sSubSup": "{e}_{{{sub}}}^{{{sup}}}",
    "rad": r"\sqrt[{deg}]{{{e}}}",
    "nary": "{sign}_{{{sub}}}^{{{sup}}} {e}",
    "func": "{fName} {e}",
    "limLow": "{e}_{{{lim}}}",
}
_ARGUMENTS = ("num", "den", "e", "sup", "sub", "deg", "fName", "lim")
_SEPARATORS = {"mr": " & ", "m": r" \\ ", "eqArr": r" \\ "}


class Run(NamedTuple):
    text: str
    marks: str = ""  # Opening marks, such as "~~**".
    address: str | None = None


def marks_for(bold: bool, italic: bool, struck: bool) -> str:
    return "~~" * struck + "**" * bold + "*" * italic


def shifted(text: str, raised: bool) -> str:
    """Left level, ten squared would read as 102."""
    return text.translate(_RAISED if raised else _LOWERED)


def join_runs(runs: Iterable[Run], plain: bool = False) -> str:
    """Editors split text at will, so neighbours of one style are merged before marking."""
    line = ""
    for address, linked in itertools.groupby((r for r in runs if r.text), lambda r: r.address):
        text = ""
        for marks, styled in itertools.groupby(linked, lambda run: run.marks):
            marks = marks.replace("*", "") if plain else marks
            text += _wrap("".join(run.text for run in styled), marks, marks[::-1])
        is_named = address and text.strip() not in (address, address.removeprefix("mailto:"))
        line += _wrap(text, "[", f"]({address})") if is_named else text
    return line.strip()


def _wrap(text: str, before: str, after: str) -> str:
    core = text.strip()
    return text.replace(core, f"{before}{core}{after}", 1) if core and before else text


def equation(element: Element) -> str:
    return f"${_latex(element)}$"


def _latex(element: Element) -> str:
    if element.tag == "t":
        return str(element.text or "")
    if element.tag == "del" or element.tag.endswith("Pr"):
        return ""
    parts = [(child.tag, _latex(child)) for child in element if not child.tag.endswith("Pr")]
    if template := _EQUATIONS.get(element.tag):
        sign = attribute(element.find("naryPr/chr"), "val") or "∫"
        text = template.format_map({**dict.fromkeys(_ARGUMENTS, ""), **dict(parts), "sign": sign})
        return text.replace("sqrt[]", "sqrt").replace("_{}", "").replace("^{}", "")
    if element.tag == "d":
        opening, closing = (attribute(element.find(f"dPr/{e}Chr"), "val") for e in ("beg", "end"))
        inside = ", ".join(text for _, text in parts)
        return f"{'(' if opening is None else opening}{inside}{')' if closing is None else closing}"
    return _SEPARATORS.get(element.tag, "").join(text for _, text in parts)
