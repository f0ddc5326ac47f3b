"""Structural analysis, against statsmodels and against a known model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.api import VAR

import jdss
from jdss.cli.main import main
from jdss.systems.restrictions import Restrictions

RUN = {"chains": 2, "warmup": 150, "draws": 200, "progress": False}
NAMES = ["gdp", "prices", "rate"]
SLOPES = np.array([[0.6, 0.0, -0.3], [0.3, 0.5, 0.0], [0.2, 0.3, 0.5]])
IMPACT = np.array([[1.0, 0.0, 0.0], [0.4, 0.8, -0.5], [0.3, 0.6, 0.7]])  # of demand, supply and policy
_shocks, _oil = np.hsplit(np.random.default_rng(5).normal(size=(250, 4)), [3])
_values = np.zeros((250, 3))
for _t in range(1, 250):
    _values[_t] = SLOPES @ _values[_t - 1] + IMPACT @ _shocks[_t]
Y = pd.DataFrame(_values + np.array([3, 2, 5]), pd.period_range("1950Q1", periods=250, freq="Q"), NAMES)
POLICY = {"signs": {"policy": {"rate": 1, "prices": -1}}, "zeros": {"policy": ["gdp"]}}
pytestmark = [pytest.mark.xdist_group("structural"), pytest.mark.slow]


@pytest.fixture(scope="module")
def fit():
    return jdss.fit_var(Y, 2, **RUN)


@pytest.fixture(scope="module")
def peer():
    return VAR(Y.to_numpy()).fit(2)


@pytest.fixture(scope="module")
def constant(fit, peer):
    """Every draw is statsmodels' estimate, in every period."""
    factor = np.linalg.cholesky(peer.sigma_u)
    unmix = factor.diagonal()[:, None] * np.linalg.inv(factor)
    level = peer.intercept + (peer.coefs.sum(0) - np.eye(3)) @ fit.system.centre
    rows, equations = np.hstack([unmix @ np.column_stack([level, *peer.coefs]), np.eye(3) - unmix]), []
    for i, equation in enumerate(fit.equations):
        beta = np.broadcast_to(rows[i, : 7 + i, None], equation.draws["beta"].shape)
        draws = {"beta": beta, "sigma2": np.full(beta.shape[:2], factor[i, i] ** 2)}
        equations.append(equation._replace(draws=draws))
    return replace(fit, equations=tuple(equations))


def test_shares_and_cumulated_responses_are_statsmodels(constant, peer):
    shares = constant.variance_decomposition(None, 7)
    assert shares.median[0] == pytest.approx(peer.fevd(8).decomp.swapaxes(0, 1))
    assert shares.mean.sum(-1) == pytest.approx(1, abs=1e-5) and shares.plot()
    assert constant.impulse_responses(steps=7, cumulative=True).median[0] == pytest.approx(
        peer.irf(7).orth_cum_effects
    )


def test_generalised_responses_and_connectedness_follow_their_formulas(constant, peer):
    responses = peer.ma_rep(9) @ peer.sigma_u / np.sqrt(peer.sigma_u.diagonal())
    assert constant.impulse_responses(steps=9, generalised=True).median[0] == pytest.approx(responses)
    shares = (responses**2).sum(0) / (responses**2).sum((0, 2))[:, None]
    found = constant.connectedness(10)
    assert found.table[100] == pytest.approx(shares) and found.plot()
    assert found.total["mean"].to_numpy() == pytest.approx(1 - shares.trace() / 3)
    assert found.to_frame().groupby("time")["net"].sum().abs().max() < 1e-12


def test_history_is_the_sum_of_past_shocks_responses(constant, peer):
    shocks, responses = (
        np.linalg.solve(np.linalg.cholesky(peer.sigma_u), peer.resid.T).T,
        peer.orth_ma_rep(30),
    )
    expected = (responses * shocks[30::-1, None]).sum(0)
    assert constant.historical_decomposition().mean[30, :, :3] == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, POLICY])
def test_history_adds_up_to_the_data(fit, options):
    history = fit.historical_decomposition(**options)
    total = history.to_frame().pivot_table("contribution", "time", "series", "sum")
    assert total[NAMES].to_numpy() == pytest.approx(Y[2:].to_numpy()) and history.plot()


def test_signs_and_zeros_hold_in_every_draw_and_bracket_the_truth(fit):
    found = fit.impulse_responses(["1960Q1", "2000Q1"], 4, horizons=1, level=0.98, **POLICY)
    draws = found.draws[~np.isnan(found.draws).any((1, 2, 3, 4)), ..., 0]
    assert len(draws) > 350 and (draws[:, :, 0, 0] == 0).all()
    assert (draws[:, :, :2, 1] < 0).all() and (draws[:, :, :2, 2] > 0).all()
    truth = np.array([np.linalg.matrix_power(SLOPES, step) @ IMPACT[:, 2:] for step in range(3)])
    assert ((found.lower[1, :3] <= truth) & (truth <= found.upper[1, :3])).all() and found.plot()
    assert found.difference("1960Q1", "2000Q1")["rose"].max() < 0.95
    assert (fit.impulse_responses(shock="unit", **POLICY).median[0, 0, 2] == 1).all()


def test_rotations_are_uniform_and_orthogonal_and_their_share_is_right():
    unit, still = np.tile(np.eye(3), (4000, 1, 1)), np.zeros((4000, 3, 3))
    one = Restrictions.of(NAMES, {"a": {"gdp": 1, "prices": 1, "rate": -1}}, None, 0, 0)
    impact, share = one.impacts(still, unit)
    assert share == pytest.approx(1 / 4, abs=4 * np.sqrt(3 / 16 / 64_000))
    assert np.nanmean(impact[..., 0], 0) == pytest.approx([0.5, 0.5, -0.5], abs=4 / np.sqrt(12 * 4000))
    two = Restrictions.of(NAMES, {"a": {"gdp": 1}, "b": {"rate": 1, "gdp": 0}}, None, 0, 0).impacts(
        still, unit
    )[0]
    assert np.abs(two.mT @ two - np.eye(2)).max() < 1e-9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"signs": {"a": {"gdp": 1, "prices": 0, "rate": 0}, "b": {"gdp": 1, "prices": 0, "rate": 0}}},
            "too many zeros",
        ),
        ({"signs": {"a": {"gpd": 1}}}, "'gpd'"),
        ({"signs": {"a": {"gdp": 2}}}, "1, -1, or 0"),
        ({"signs": {"gdp": 1}}, "give each shock its signs"),
        ({"signs": {name: {"gdp": 1, "prices": -1} for name in "abc"}}, "none of .* rotations"),
    ],
)
def test_restrictions_that_cannot_hold_are_refused(constant, options, cause):
    with pytest.raises(ValueError, match=cause):
        constant.impulse_responses(**options)


def test_a_conditional_forecast_keeps_to_its_path_and_moves_the_others(fit, peer):
    free, given = fit.forecast(4), fit.forecast(4, given={"rate": [7.0, np.nan, 7.0]})
    assert (given.draws[:, [0, 2], 2] == 7).all() and given.draws[:, [1, 3], 2].std(0).min() > 0.3
    assert given.to_frame().loc["rate", "upper"].iloc[0] == pytest.approx(7) and given.plot()
    first = fit.forecast(1, given={"rate": 7.0})
    pull = peer.sigma_u[:, 2] / peer.sigma_u[2, 2] * (7 - free.mean.iloc[0, 2])
    assert (first.mean.iloc[0] - free.mean.iloc[0]).tolist() == pytest.approx(pull, abs=0.15 * abs(pull[2]))
    dated = pd.DataFrame({"rate": 7.0}, free.index[[0, 2]])
    assert fit.forecast(4, given=dated).mean.equals(given.mean)
    with pytest.raises(ValueError, match="2 values"):
        fit.forecast(1, given={"rate": [1, 2]})


def test_exogenous_predictors_reach_forecasts_and_files(tmp_path):
    table = Y.assign(gdp=Y["gdp"] + 4 * _oil[:, 0], oil=10 + _oil[:, 0])
    jdss.fit_var(table, 1, exogenous="oil", **RUN).save(tmp_path / "fit.nc")
    fit = jdss.load(tmp_path / "fit.nc")
    assert fit.series.tolist() == NAMES and fit.coef["gdp", "oil"].mean() == pytest.approx(4, abs=0.3)
    low, high = (fit.forecast(1, exogenous={"oil": [price]}).mean["gdp"].iloc[0] for price in (9, 11))
    assert high - low == pytest.approx(8, abs=0.8)
    assert fit.historical_decomposition().mean.sum(2) == pytest.approx(table[NAMES][1:].to_numpy())
    assert jdss.fit_var(table[NAMES], 1, exogenous=table[["oil"]], **RUN).coef.equals(fit.coef)
    with pytest.raises(ValueError, match="exogenous values of 'oil'"):
        fit.forecast(2)


def test_each_equation_has_its_checks(fit):
    assert fit.residual_checks()["p_value"].unstack().loc[NAMES].min(axis=None) > 0.001


def test_orders_are_pooled_by_name(fit):
    pool = fit.pool_orders(2, progress=False)
    first, second = pool.members
    assert second.series.tolist() == NAMES[::-1] and pool.plot()
    assert pool.covariance == pytest.approx((first.covariance + second.covariance[:, ::-1, ::-1]) / 2)
    assert 0 < pool.disagreement()["correlation"].mean() < 0.2
    forecast = pool.forecast(2)
    assert forecast.to_frame().eval("lowest <= mean <= highest").all()
    scores = [member.log_score(first.forecast(2).mean) for member in forecast.members]
    assert forecast.log_score(first.forecast(2).mean).tolist() == pytest.approx(
        np.log(np.exp(scores).mean(0))
    )


@pytest.mark.parametrize(("system", "options"), [("var", {"lags": 2}), ("covariance", {})])
def test_a_systems_backtest_scores_the_joint_density(system, options):
    result = jdss.compare(Y, system=system, start=-4, **options | RUN)
    own = result.scores["two-part"]
    assert own["log_score"].tolist() == pytest.approx(own.filter(like="log_score_").sum(axis=1).tolist())
    assert len(result.scores) == 3 and result.plot() and result.table()["log_score"].notna().all()
    if system == "var":
        errors = np.linalg.solve(IMPACT, (_values[-4:] - _values[-5:-1] @ SLOPES.T).T)
        truth = -(errors**2).sum() / 2 - 4 * np.linalg.slogdet(np.sqrt(2 * np.pi) * IMPACT)[1]
        assert result.table()["log_score"].tolist() == pytest.approx([truth] * 3, abs=1.5)
    later = Y.copy()
    later.iloc[-1] += 9
    again = jdss.compare(later, system=system, start=-4, **options | RUN)
    assert all(again.scores[name][:-1].equals(scores[:-1]) for name, scores in result.scores.items())


def test_the_commands_on_a_saved_var(fit, tmp_path, capsys):
    fit.save(saved := str(tmp_path / "fit.nc"))
    signs = ["--sign", "policy:rate=+", "--sign", "policy:prices=-", "--sign", "policy:gdp=0"]
    assert main(["shocks", saved, "--at", "1960Q1,2000Q1", *signs]) == 0
    expected = fit.impulse_responses(["1960Q1", "2000Q1"], **POLICY).to_frame()
    assert pd.read_csv(tmp_path / "responses.csv")["median"].tolist() == pytest.approx(
        expected["median"].tolist()
    )
    assert "Rotations accepted" in capsys.readouterr().out and (tmp_path / "history.png").exists()
    assert main(["forecast", saved, "--steps", "3", "--given", "rate=4,4"]) == 0
    assert pd.read_csv(tmp_path / "forecast.csv")["mean"][6:8].tolist() == pytest.approx([4, 4])
    assert main(["check", saved]) == 0 and (tmp_path / "summary.tex").read_text() == fit.to_latex()
