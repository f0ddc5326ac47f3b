import pytest

from jdss.data.formula import beyond_one_row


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
