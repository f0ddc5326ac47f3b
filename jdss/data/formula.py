"""Formulas. formulaic parses them all, but evaluates only the terms that are not plain columns."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.materializers import PandasMaterializer
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Factor

from jdss.data.columns import as_numbers, first_line, quoted, require_known, require_unique, row_name
from jdss.data.formula_checks import OF_ONE_ROW, SAFE, code_beyond, comparisons, refuse_lost_arithmetic

# In backticks, in quotes as Q() takes it, or a bare word that is not being called.
_VARIABLE = r"`([^`]+)`|'([^']+)'|\"([^\"]+)\"|(\w+)\b(?!\()"

type Categories = dict[str, list[Any]]  # the levels of each factor such as `C(regime)`


class Evaluated(NamedTuple):
    response: pd.Series
    predictors: pd.DataFrame
    intercept: bool
    categories: Categories


def evaluate(
    formula: str, table: pd.DataFrame, dot: Sequence[str], categories: Mapping[str, list[Any]] | None = None
) -> Evaluated:
    """`.` stands for the columns `dot`. `categories` are those of a fit, when `table` holds new rows."""
    with _reading(formula):
        tokens = list(DefaultFormulaParser().get_tokens(formula))
        parsed: Any = Formula.from_spec(
            formula, ordering="none", context={"__formulaic_variables_available__": dot}
        )
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not (isinstance(left, SimpleFormula) and isinstance(right, SimpleFormula) and len(left) == 1):
        raise ValueError(f"the formula {formula!r} needs the form 'response ~ predictors', with one response")
    # The tokens include subtracted names, which the parsed formula has forgotten.
    named = [token.token for token in tokens if token.kind.value == "name"]
    require_known(named, table.columns)
    if "1" in named or ("1" in dot and any(token.token == "." for token in tokens)):
        raise ValueError("a formula cannot tell the column named '1' from the intercept: rename the column")
    if categories is None:
        refuse_lost_arithmetic(formula, {factor.expr for term in (*left, *right) for factor in term.factors})

    response = _columns(list(left), table, False, {})[0]
    if response.shape[1] != 1:
        raise ValueError(f"the left side of {formula!r} gives {response.shape[1]} columns instead of one")
    terms = [term for term in right if term.degree > 0]
    intercept = len(terms) < len(right)
    predictors, found = _columns(terms, table, intercept, categories or {})
    return Evaluated(response.iloc[:, 0], predictors, intercept, found)


def require_safe(formula: str) -> None:
    """For a formula from a file or a flag, which must not run code."""
    with _reading(formula):
        part = code_beyond(SAFE, formula)
    if part is not None:
        raise ValueError(
            f"{part} is not allowed in a formula from a file or a flag, which may hold arithmetic, NumPy's "
            "elementwise functions and formulaic's transforms: put that term in a column, or fit from Python"
        )


def beyond_one_row(terms: str) -> str | None:
    """The first piece of Python in `terms` that is more than arithmetic on one row's values, if any.

    A fit does not keep what `scale` or `poly` learned from its table, and a saved formula must not run code.
    """
    return code_beyond(OF_ONE_ROW, terms)


@contextmanager
def _reading(formula: str) -> Iterator[None]:
    try:
        yield
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"cannot read the formula {formula!r}: {first_line(error)}") from error


def _plain_name(term: Any) -> str | None:
    first = term.factors[0]
    return first.expr if len(term.factors) == 1 and first.eval_method.value == "lookup" else None


def _columns(
    terms: list[Any], table: pd.DataFrame, intercept: bool, known: Mapping[str, list[Any]]
) -> tuple[pd.DataFrame, Categories]:
    """The terms' columns, in the order written."""
    plain = as_numbers(table[[name for term in terms if (name := _plain_name(term)) is not None]])
    derived = [term for term in terms if _plain_name(term) is None]
    if not derived:
        return plain, {}
    # A plain term decides how the categories that interact with it are coded, so it goes along.
    used = {factor.expr for term in derived for factor in term.factors}
    together = [term for term in terms if _plain_name(term) in used] + derived
    matrix, categories = _materialize(together, table, intercept, known)
    pieces, order = [plain], []
    for term in terms:
        if (name := _plain_name(term)) is not None:
            order.append(name)
            continue
        piece = pd.DataFrame(matrix).iloc[:, matrix.model_spec.term_indices[term]].set_axis(table.index)
        # A missing category would pass for the base level, and a comparison with a missing number for false.
        code = _code([term])
        strict = [text for part in code for text in ([part] if part in categories else comparisons(part))]
        pieces.append(as_numbers(piece).mask(table[_mentioned(strict, table)].isna().any(axis=1), axis=0))
        order.extend(piece.columns)
    require_unique(order)
    return pd.concat(pieces, axis=1)[order], categories


def _code(terms: list[Any]) -> list[str]:
    return [factor.expr for term in terms for factor in term.factors if factor.eval_method.value == "python"]


def _mentioned(code: list[str], table: pd.DataFrame) -> list[str]:
    """The table's columns that appear in pieces of Python.

    formulaic's own `required_variables` misses the arguments of transforms such as `poly`.
    """
    words = {"".join(groups) for text in code for groups in re.findall(_VARIABLE, text)}
    return [name for name in table.columns.tolist() if name in words]


def _materialize(
    terms: list[Any], table: pd.DataFrame, intercept: bool, known: Mapping[str, list[Any]]
) -> tuple[Any, Categories]:
    named = {factor.expr for term in terms for factor in term.factors} | {*_mentioned(_code(terms), table)}
    labels = _mentioned([text for text in _code(terms) if text.startswith("C(")], table)
    numbers = as_numbers(table.loc[:, table.columns.isin(named)].drop(columns=labels))
    materializer = PandasMaterializer(pd.concat([numbers, table[labels]], axis=1).reset_index(drop=True), {})
    spec = ModelSpec(
        SimpleFormula([*(Formula("1") if intercept else []), *terms]),
        na_action="ignore",
        encoder_state={expr: (Factor.Kind.CATEGORICAL, {"categories": v}) for expr, v in known.items()},
    )
    try:
        # formulaic and pandas only warn of a category that is not among the levels. It is refused below.
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Data has categories outside|Constructing a Categorical")
            matrix = materializer.get_model_matrix(spec)
    except FormulaicError as error:
        require_known(re.findall(r"name '(\w+)' is not defined", str(error)), table.columns.tolist())
        raise ValueError(f"cannot evaluate the formula: {first_line(error)}") from error
    categories = {}
    for expr, (_, state) in matrix.model_spec.encoder_state.items():
        if "categories" in state:
            categories[expr] = levels = pd.Index(state["categories"]).tolist()
            values = pd.Series(materializer.factor_cache[expr].values.__wrapped__)
            if (unknown := (values.notna() & ~values.isin(levels)).to_numpy()).any():
                row = unknown.argmax()
                raise ValueError(
                    f"{expr} has the category {str(values.iloc[row])!r} at {row_name(table.index, row)}, but "
                    f"the model knows only {quoted(map(str, levels))}: correct it, or fit with that category"
                )
    return matrix, categories
