"""The benchmarks that use the predictors, and the pool."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, stats

import jdss
from jdss.backtests import benchmarks
from jdss.backtests.model import Outcome
from jdss.backtests.windows import Window
from jdss.results.laws import Mixture, Pool, Student

_rng = np.random.default_rng(0)
X = np.column_stack([np.ones(91), _rng.normal(size=(91, 4)) * [1, 10, 100, 0.1]])
Y = X @ [3, 1, 0.1, 0, 0] + _rng.normal(size=91)
WINDOW = Window(Y[:90], X[:90], X[90], 1)


def test_rolling_least_squares_is_statsmodels_on_the_last_sixty():
    expected = sm.OLS(Y[30:90], X[30:90]).fit().get_prediction(X[90:]).conf_int(obs=True, alpha=0.1)[0]
    law = benchmarks.rolling_least_squares(WINDOW).law
    assert [law.quantile(0.05), law.quantile(0.95)] == pytest.approx(expected)


def test_ridge_is_the_conjugate_regression_of_the_best_penalty():
    Z, y = (X[:, 1:] - X[:90, 1:].mean(0)) / X[:90, 1:].std(0), Y[:90] - Y[:90].mean()

    def posterior(penalty):
        inverse = np.linalg.inv(Z[:90].T @ Z[:90] + penalty * np.eye(4))
        squares = y @ (y - Z[:90] @ (slopes := inverse @ Z[:90].T @ y))
        scale = np.sqrt(squares / 89 * (1 + 1 / 90 + Z[90] @ inverse @ Z[90]))
        return (
            np.linalg.slogdet(penalty * inverse)[1] - 89 * np.log(squares),
            Y[:90].mean() + Z[90] @ slopes,
            scale,
        )

    expected = max(map(posterior, 90 * np.geomspace(1e-4, 1e3, 29)))
    assert benchmarks.ridge(WINDOW).law[1:] == pytest.approx(expected[1:])


def test_a_pools_scores_are_those_of_its_distribution_function():
    pool = Pool(
        np.array([0.3, 0.7]), [Student(4, 2.0, 0.5), Mixture(np.array([0.0, -1]), np.array([1.0, 2]))]
    )
    parts = (integrate.quad(lambda x: (pool.cdf(x) - (x > 1)) ** 2, *ends)[0] for ends in [(-40, 1), (1, 40)])
    assert pool.crps(1.0) == pytest.approx(sum(parts), rel=1e-4)
    assert pool.cdf(pool.quantile(0.9)) == pytest.approx(0.9)
    assert np.exp(pool.log_density(1.0)) == pytest.approx(
        (pool.cdf(1.001) - pool.cdf(0.999)) / 0.002, rel=1e-4
    )


def test_a_pool_weighs_only_the_scores_that_were_known():
    members = [[Outcome(Student(5, centre, 1.0))] * 4 for centre in (0.0, 2.0)]
    weights = [o.law.weights[0] for o in benchmarks.pool(members, np.zeros(4), np.array([0, 0, 1, 2]))]
    odds = stats.t.pdf(0, 5) / stats.t.pdf(2, 5)
    assert weights == pytest.approx([0.5, 0.5, odds / (1 + odds), 1 / (1 + odds**-1.95)])


@pytest.mark.slow
def test_all_the_benchmarks_run_and_give_bayes_factors():
    run = {"chains": 2, "warmup": 50, "draws": 60, "progress": False}
    table = jdss.compare(pd.Series(Y[:41]), X[:41, 1:], start=-12, benchmarks="all", **run).table()
    assert set(table.index) == {"two-part", *benchmarks.ALL}
    assert (
        table.loc["ridge", "log_bayes_factor"]
        == table.loc["ridge", "log_score"] - table.loc["autoregression", "log_score"]
    )
    assert (
        table.loc[["two-part", "ridge", "pool"], "log_score"].min()
        > table.loc["sv-autoregression", "log_score"]
    )
