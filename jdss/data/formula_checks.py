"""What a formula may hold: no code that a file should not run, and no arithmetic that would be dropped."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from formulaic.parser import DefaultFormulaParser
from formulaic.transforms import TRANSFORMS, ContrastsRegistry

_NUMPY = {name for name, value in vars(np).items() if isinstance(value, np.ufunc) and not value.signature}
OF_ONE_ROW = frozenset(
    {"C", "I", "Q", "abs", "exp", "exp2", "exp10", "log", "log2", "log10"}
    | {"Treatment", "Sum", "Diff", "Helmert", "Poly"}
    | {f"contr.{name}" for name in vars(ContrastsRegistry) if not name.startswith("_")}
    | {f"np.{name}" for name in (*_NUMPY, "where", "clip", "pi", "e", "nan")}
)
SAFE = OF_ONE_ROW | {name for name, value in TRANSFORMS.items() if callable(value)}
_ARITHMETIC = (
    *(ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


def code_beyond(allowed: Collection[str], terms: str) -> str | None:
    """The first piece of Python in `terms` that is more than arithmetic and the `allowed` names, if any."""
    for token in DefaultFormulaParser().get_tokens(terms):
        if token.kind.value != "python":
            continue
        if "`" in token.token and re.search("['\"#]", token.token):
            return token.token
        try:
            tree = ast.parse(re.sub("`[^`]*`", " column ", token.token).strip(), mode="eval")
        except SyntaxError:
            return token.token
        if (part := next(_beyond(allowed, tree.body), None)) is not None:
            return part
    return None


def _beyond(allowed: Collection[str], node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Attribute() if ast.unparse(node) in allowed:
            return
        case ast.Call(func) if ast.unparse(func) not in allowed:
            yield f"{ast.unparse(func)}()"
        case ast.keyword(name) if name is None or name.startswith("_"):
            yield ast.unparse(node)
        case _ if not isinstance(node, (ast.Call, ast.keyword, *_ARITHMETIC)):
            yield ast.unparse(node)
    for child in ast.iter_child_nodes(node):
        yield from _beyond(allowed, child)


def comparisons(code: str) -> list[str]:
    """Those in a factor's Python code that is arithmetic on one row, as text."""
    if code_beyond(OF_ONE_ROW, f"I({code})"):
        return []
    tree = ast.parse(re.sub("`([^`]*)`", lambda quoted: f"Q({quoted[1]!r})", code).strip(), mode="eval")
    return [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Compare)]


def refuse_lost_arithmetic(formula: str, kept: Collection[str]) -> None:
    """A formula's operators combine terms, so that `x**2` is just x, and `a - b` just a.

    `kept` names the factors of the terms that the formula does make.
    """
    tree = DefaultFormulaParser().get_ast(formula)
    for node in _walk(tree):
        symbol, sides = _symbol(node), list(getattr(node, "args", ()))
        if symbol in ("**", "^") and all(_symbol(part) in (None, ":") for part in _walk(sides[0])):
            base, power = "*".join(_factors(sides[0])), _factors(sides[1])[0]
            raise _lost(f"{base}{symbol}{power}", f"({base})**{power}" if "*" in base else f"{base}**{power}")
        if symbol in ("*", ":") and all(_symbol(part) in (None, "*", ":") for part in _walk(node)):
            factors = _factors(node)
            if len(set(factors)) < len(factors):
                raise _lost(symbol.join(factors), "*".join(factors))
    if all(_symbol(node) != "." for node in _walk(tree)):
        for name, count in Counter(_factors(tree)).items():
            if count == 1 and name.strip("`") not in kept:
                raise ValueError(
                    f"'- {name}' in the formula removes a term that is not there: leave it out, or for a "
                    "difference use I(), as in I(a - b)"
                )


def _lost(written: str, meant: str) -> ValueError:
    return ValueError(f"{written} in a formula is not arithmetic, and would be lost: write I({meant})")


def _symbol(node: Any) -> str | None:
    return node.operator.symbol if hasattr(node, "operator") else None


def _walk(node: Any) -> Iterator[Any]:
    """Without recursion, since a sum of thousands of terms is as deep as it is long."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(getattr(node, "args", ())))


def _factors(node: Any) -> list[str]:
    """The leaves, as they would be typed. Numbers count only by themselves."""
    leaves = [part for part in _walk(node) if _symbol(part) is None]
    return [
        f"`{leaf.token}`" if leaf.kind.value == "name" and not leaf.token.isidentifier() else leaf.token
        for leaf in leaves
        if leaf.kind.value != "value" or len(leaves) == 1
    ]
