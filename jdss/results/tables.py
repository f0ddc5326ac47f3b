"""Tables for a paper. Users' names stay text."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from jdss.core.checks import named_option
from jdss.data.units import number

_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # which, like a star, would belong to the rule or line break before it
    "*": "{*}",
    "–": "--",
}


def format_table(table: pd.DataFrame, style: str = "markdown") -> str:
    """Any table as "markdown" or "latex" (for the booktabs package), to three significant digits."""
    header = [" ".join(str(name) for name in table.index.names if name), *map(_label, table.columns)]
    rows = [[_label(label), *map(cell, cells)] for label, *cells in table.itertuples(name=None)]
    styles: dict[str, Callable[[list[list[str]]], list[str]]] = {"markdown": _markdown, "latex": _latex}
    return "\n".join(named_option("style", style, styles)([header, *rows])) + "\n"


def cell(value: Any) -> str:
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    return number(value) if pd.api.types.is_float(value) else _label(value)


def _label(label: Any) -> str:
    return " ".join(" ".join(map(str, label if isinstance(label, tuple) else [label])).split())


def _markdown(rows: list[list[str]]) -> list[str]:
    header, *body = ([re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", text) for text in row] for row in rows)
    return [f"| {' | '.join(row)} |" for row in (header, [":--", *["--:"] * (len(header) - 1)], *body)]


def _latex(rows: list[list[str]]) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"^-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))

    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
