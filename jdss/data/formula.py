"""Formulas. formulaic parses them all, but evaluates only the terms that are not plain columns."""

import ast
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from jdss.data.columns import as_numbers, first_line, require_known, require_unique

# In backticks, in quotes as Q() takes it, or a bare word that is not being called.
_VARIABLE = r"`([^`]+)`|'([^']+)'|\"([^\"]+)\"|(\w+)\b(?!\()"
_OF_ONE_ROW = {"C", "I", "Q", "abs", "exp", "expm1", "log", "log10", "log1p", "log2", "sqrt", "sin", "cos"}
_ARITHMETIC = (
    *(ast.Expression, ast.Name, ast.Constant, ast.List, ast.Tuple, ast.keyword, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


def evaluate(formula: str, table: pd.DataFrame, dot: Sequence[str]) -> tuple[pd.Series, pd.DataFrame, bool]:
    """The response, the predictors and whether there is an intercept. `.` stands for the columns `dot`."""
    try:
        tokens = list(DefaultFormulaParser().get_tokens(formula))
        parsed: Any = Formula.from_spec(
            formula, ordering="none", context={"__formulaic_variables_available__": dot}
        )
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"cannot read the formula {formula!r}: {first_line(error)}") from error
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not (isinstance(left, SimpleFormula) and isinstance(right, SimpleFormula) and len(left) == 1):
        raise ValueError(f"the formula {formula!r} needs the form 'response ~ predictors', with one response")
    # The tokens include subtracted names, which the parsed formula has forgotten.
    named = [token.token for token in tokens if token.kind.value == "name"]
    require_known(named, table.columns)
    if "1" in named or ("1" in dot and any(token.token == "." for token in tokens)):
        raise ValueError("a formula cannot tell the column named '1' from the intercept: rename the column")

    response = _columns(list(left), table, intercept=False)
    if response.shape[1] != 1:
        raise ValueError(f"the left side of {formula!r} gives {response.shape[1]} columns instead of one")
    terms = [term for term in right if term.degree > 0]
    intercept = len(terms) < len(right)
    return response.iloc[:, 0], _columns(terms, table, intercept=intercept), intercept


def beyond_one_row(terms: str) -> str | None:
    """The first piece of Python in `terms` that is more than arithmetic on one row's values, if any.

    A fit does not keep what `scale` or `poly` learned from its table, and a saved formula must not run code.
    """
    for token in DefaultFormulaParser().get_tokens(terms):
        if token.kind.value != "python":
            continue
        if "`" in token.token and re.search("['\"#]", token.token):
            return token.token
        try:
            tree = ast.parse(re.sub("`[^`]*`", " column ", token.token).strip(), mode="eval")
        except SyntaxError:
            return token.token
        callees = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
        for name in map(ast.unparse, callees):
            if name.removeprefix("np.") not in _OF_ONE_ROW:
                return f"{name}()"
        if not all(isinstance(node, (ast.Call, *_ARITHMETIC)) or node in callees for node in ast.walk(tree)):
            return token.token
    return None


def _plain_name(term: Any) -> str | None:
    first = term.factors[0]
    return first.expr if len(term.factors) == 1 and first.eval_method.value == "lookup" else None


def _columns(terms: list[Any], table: pd.DataFrame, *, intercept: bool) -> pd.DataFrame:
    """The terms' columns, in the order written."""
    plain = as_numbers(table[[name for term in terms if (name := _plain_name(term)) is not None]])
    derived = [term for term in terms if _plain_name(term) is None]
    if not derived:
        return plain
    # A plain term decides how the categories that interact with it are coded, so it goes along.
    used = {factor.expr for term in derived for factor in term.factors}
    matrix = _materialize([term for term in terms if _plain_name(term) in used] + derived, table, intercept)
    pieces, order = [plain], []
    for term in terms:
        if (name := _plain_name(term)) is not None:
            order.append(name)
            continue
        piece = pd.DataFrame(matrix).iloc[:, matrix.model_spec.term_indices[term]].set_axis(table.index)
        # formulaic codes a missing category as all zeros, which would pass for the base level.
        unknown = table[_mentioned([term], table, "C(")].isna().any(axis=1)
        pieces.append(as_numbers(piece).mask(unknown, axis=0))
        order.extend(piece.columns)
    require_unique(order)
    return pd.concat(pieces, axis=1)[order]


def _mentioned(terms: list[Any], table: pd.DataFrame, prefix: str = "") -> list[str]:
    """The table's columns that appear in the factors whose text starts with `prefix`.

    formulaic's own `required_variables` misses the arguments of transforms such as `poly`.
    """
    words = set()
    for factor in (factor for term in terms for factor in term.factors if factor.expr.startswith(prefix)):
        words.add(factor.expr)
        if factor.eval_method.value == "python":
            words.update("".join(groups) for groups in re.findall(_VARIABLE, factor.expr))
    return [name for name in table.columns.tolist() if name in words]


def _materialize(terms: list[Any], table: pd.DataFrame, intercept: bool) -> Any:
    formula = SimpleFormula([*(Formula("1") if intercept else []), *terms])
    categories = _mentioned(terms, table, "C(")
    numbers = as_numbers(table[_mentioned(terms, table)].drop(columns=categories))
    data = pd.concat([numbers, table[categories]], axis=1).reset_index(drop=True)
    try:
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            return formula.get_model_matrix(data, na_action="ignore", context={})
    except FormulaicError as error:
        require_known(re.findall(r"name '(\w+)' is not defined", str(error)), table.columns.tolist())
        raise ValueError(f"cannot evaluate the formula: {first_line(error)}") from error
