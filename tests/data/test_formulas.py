import numpy as np
import pandas as pd
import pytest

from jdss.data.design import build_design
from jdss.data.formula import beyond_one_row, require_safe

TABLE = pd.DataFrame(np.random.default_rng(0).normal(5, size=(12, 4)), columns=["y", "a", "b", "S&P"])
TABLE["kind"] = list("uvw") * 4


@pytest.mark.parametrize(
    "terms",
    [
        "a + b:c",
        "np.log(`S&P 500`) + I(a**2 > 1)",
        "C(kind, levels=['x', 'y'])",
        "Q('a b') + {a / 2}",
        "`f(x)`",
    ],
)
def test_arithmetic_on_one_row_is_allowed(terms):
    assert beyond_one_row(terms) is None


@pytest.mark.parametrize(
    "terms",
    [
        "scale(a)",
        "log(a.cumsum())",
        "{(print)(a)}",
        "{[print][0](a)}",
        "I(a.values)",
        "I([v for v in a])",
        "I(lambda: a)",
        "log('`' + print(a) + '`')",
    ],
)
def test_any_other_code_is_named(terms):
    assert beyond_one_row(terms)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("np.log(y) ~ scale(a) + center(b) + poly(`S&P`, 2)", 4),
        ("y ~ bs(a, df=4) + np.maximum(b, 5) + np.where(a > 5, 1, 0)", 6),
        ("y ~ C(kind, contr.treatment(base='v')) + C(a > 5, Sum)", 3),
        ("y ~ (a + b)**2 - a:b + I(a**2)", 3),
        ("y ~ .**2 - kind", 6),
    ],
)
def test_a_file_may_use_the_usual_transforms(formula, columns):
    require_safe(formula)
    assert build_design(formula, TABLE).X.shape[1] == columns


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + open('made', 'w')",
        "I(__import__('os').getpid()) ~ a",
        "y ~ np.save('made', a)",
        "y ~ scale(a.to_csv('made'))",
        "y ~ scale(a, _state={})",
        "y ~ I(np.log.__class__)",
        "y ~ I(f'{a}')",
    ],
)
def test_a_file_may_not_run_code(formula):
    with pytest.raises(ValueError, match="is not allowed in a formula from a file"):
        require_safe(formula)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + a**2", r"write I\(a\*\*2\)"),
        ("y ~ a + `S&P`^3", r"write I\(`S&P`\*\*3\)"),
        ("y ~ log(a)**2", r"write I\(log\(a\)\*\*2\)"),
        ("y**2 ~ a", r"write I\(y\*\*2\)"),
        ("y ~ a*b*a", r"write I\(a\*b\*a\)"),
        ("y ~ a - b", "'- b' in the formula removes a term that is not there"),
        ("y - b ~ a", "'- b' in the formula removes a term that is not there"),
        ("y ~ C(kind, levels=['u', 'v'])", "has the category 'w' at row 2"),
    ],
)
def test_what_a_formula_would_lose_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        build_design(formula, TABLE)


@pytest.mark.parametrize("term", ["I(`S&P` > 5)", "np.where(`S&P` > 5, a, b)", "C(`S&P` > 5)"])
def test_a_comparison_with_a_missing_number_is_missing(term):
    table = TABLE.copy()
    table.loc[4, "S&P"] = np.nan
    with pytest.raises(ValueError, match=r"missing values.*row 4"):
        build_design(f"y ~ {term}", table)
