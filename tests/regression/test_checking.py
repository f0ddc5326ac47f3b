"""Residual checks, leave-one-out, derived quantities, tables, and a binary response."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jdss
from jdss.regression.checks import pointwise, residual_checks

RUN = {"chains": 2, "warmup": 200, "draws": 500, "progress": False}
_u, _v, _noise = np.random.default_rng(4).normal(size=(3, 120))
TABLE = pd.DataFrame({"y": np.where(np.arange(120) < 60, 2, -1) * _u + _v + 0.3 * _noise, "u": _u, "v w": _v})
pytestmark = pytest.mark.xdist_group("checking")


@pytest.fixture(scope="module")
def fit():
    table = TABLE.copy()
    table.loc[30, "y"], table.loc[80, "y"] = np.nan, 12.0
    return jdss.fit("y", table, **RUN)


def test_each_check_keeps_its_size_and_finds_its_own_fault():
    errors = np.random.default_rng(0).normal(size=(600, 1, 200))
    alarms = 1 - np.mean([residual_checks(each)["passed"] for each in errors], 0)
    assert alarms == pytest.approx(0.05, abs=4 * np.sqrt(0.05 * 0.95 / 600))
    plain = errors[0]
    faults = {
        "autocorrelation": (plain + np.roll(plain, 1)) / np.sqrt(2),
        "changing variance": plain * np.where(np.arange(200) < 100, 0.3, 1.4),
        "calibration": np.sign(plain),
    }
    assert not any(residual_checks(each + 0.01 * plain).loc[name, "passed"] for name, each in faults.items())


@pytest.mark.slow
def test_the_report_says_in_words_when_a_check_fails(fit, tmp_path):
    assert fit.residual_checks()["passed"].all() and np.isnan(fit.residuals[30])
    waves = TABLE.assign(y=_v + (-1.0) ** np.arange(120) + 0.3 * _noise)
    jdss.fit("y", waves, errors=jdss.RobustErrors(correlated=0), **RUN).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The errors are autocorrelated" in page and page.index("What matters now") < page.index("and when")


@pytest.mark.slow
def test_leaving_one_out_agrees_with_the_dense_normal():
    prior = jdss.SpikeSlab("ssvs", 1.5, persistence=0.9, static=0)
    model = {"prior": prior, "volatility": jdss.ConstantVolatility(0.25), "errors": "normal"}
    y, X = TABLE["y"][:62].mask(np.arange(62) == 5), TABLE[["u", "v w"]][:62]
    fit = jdss.fit(y, X, intercept=False, standardize=False, exempt=X.columns, **model | RUN | {"draws": 8})
    time, known = np.flatnonzero(y.notna()), X[y.notna()].to_numpy()
    inverse = np.linalg.inv(1.5 * 0.9 ** np.abs(time - time[:, None]) * (known @ known.T) + 0.25 * np.eye(61))
    precision = inverse.diagonal()
    expected = stats.norm.logpdf(inverse @ y.dropna() / precision, scale=precision**-0.5)
    assert fit.to_datatree()["log_likelihood"]["y"][1, 3].to_numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "value"), [("degrees_of_freedom", 2.5), ("degrees_of_freedom", 40.0), ("outlier_rate", 0.1)]
)
def test_an_outliers_own_scale_is_integrated_out(name, value):
    errors = np.array([[0.0, 1.0, 4.0, 6.0]])
    draws = {name: np.full((1, 1), value), "outlier_scale": np.full((1, 1, 4), 7.0)}
    draws |= {"outlier_size": np.full((1, 1), 4.0)} if name == "outlier_rate" else {}
    found = pointwise(np.stack([errors, 0 * errors, 0 * errors + 7]), draws, np.zeros(4), 0)[0]
    mixed = 0.9 * stats.norm.pdf(errors) + 0.1 * stats.t.pdf(errors, 3, scale=4)
    assert found == pytest.approx(
        np.log(mixed) if name == "outlier_rate" else stats.t.logpdf(errors, value), abs=0.01
    )


def test_arviz_scores_a_fit_and_the_file_stays_lean(fit, tmp_path):
    tree = fit.to_datatree()
    loo = az.loo(tree, pointwise=True)
    assert loo.n_data_points == 119 and np.mean(loo.pareto_k > 0.7) < 0.05
    assert (tree["posterior_predictive"]["y"].median(["chain", "draw"]) - tree["observed_data"]["y"]).pipe(
        abs
    ).median() < 0.35
    fit.save(tmp_path / "fit.nc")
    assert b"log_likelihood" not in (tmp_path / "fit.nc").read_bytes()


def test_functions_of_the_coefficients_and_their_changes(fit):
    ratio = fit.derive("u / (1 + `v w`)")
    assert ratio.draws.equals(fit.derive(lambda b: b["u"] / (1 + b["v w"])).draws) and ratio.plot()
    assert ratio.to_frame().loc[[10, 110], "median"].tolist() == pytest.approx([1, -0.5], abs=0.15)
    assert fit.change("u", 10, 110)["fell"] > 0.99 and fit.change("v w", 10, 110)["differs"] < 0.3
    for text, cause in [
        ("__import__('os')", "not arithmetic"),
        ("uu + 1", "'uu'"),
        ("log(u)", "not a finite"),
        ("2", "each draw"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fit.derive(text)


@pytest.mark.slow
def test_findings_are_set_beside_those_of_another_prior(fit, tmp_path):
    moved = fit.sensitivity({"tight": jdss.TwoPart(level_scale=0.05)}, progress=False)
    table = moved.table
    assert table.loc["u"].index.tolist() == ["fitted", "tight"]
    assert table.loc[("v w", "fitted"), "mean"] == fit.effects().loc["v w", "mean"]
    assert table.loc["v w", "mean"].tolist() == pytest.approx([1, 1], abs=0.15)

    shaky = table.copy()
    shaky.loc[("v w", "tight"), "lower"] = -0.1
    assert "v w" in jdss.Sensitivity(shaky, 0.9).fragile and "v w" not in moved.fragile
    fit.report(tmp_path / "r.html", extras=[jdss.Sensitivity(shaky, 0.9), fit.derive("2 * `v w`")])
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "depend on the prior? In part" in page and "<td>v w</td><td>tight</td>" in page
    assert "positive with probability 100%" in page
    with pytest.raises(ValueError, match="cannot show this DataFrame"):
        fit.report(tmp_path / "r.html", extras=table)


def test_names_in_a_table_stay_text(fit):
    table = pd.DataFrame({"a|b": [-1.2345, np.nan]}, [r"S&P_500 \input{x}", "[<b>\n*"])
    assert jdss.format_table(table, "latex").splitlines()[4:6] == [
        r"S\&P\_500 \textbackslash{}input\{x\} & $-$1.23 \\",
        r"{[}\textless{}b\textgreater{} {*} & -- \\",
    ]
    assert jdss.format_table(table).splitlines()[::3] == [r"|  | a\|b |", r"| \[\<b\> \* | – |"]
    assert r"ever\_included" in fit.to_latex() and "| v w |" in fit.to_markdown()


BINARY = TABLE.assign(y=1.0 * (1.2 * _u - 0.5 + _noise > 0))


@pytest.mark.slow
def test_a_probit_forecasts_probabilities_and_is_scored_by_them(tmp_path):
    jdss.fit("y", BINARY, family="probit", **RUN).save(tmp_path / "fit.nc")
    (fit := jdss.load(tmp_path / "fit.nc")).report(tmp_path / "report.html")
    forecast = fit.forecast(pd.DataFrame({"u": [-2.0, 0.4, 2.0], "v w": 0.0}))
    assert forecast.mean.tolist() == pytest.approx(stats.norm.cdf([-2.9, 0, 1.9]), abs=0.15)
    assert set(forecast.draws.stack()) == {0, 1} and fit.fitted.between(0, 1).all()
    scores = forecast.score([0, 1, 1])
    assert scores["brier"].iloc[1] == pytest.approx((1 - forecast.mean.iloc[1]) ** 2)
    assert scores["log_score"].iloc[0] == pytest.approx(np.log1p(-forecast.mean.iloc[0]))
    assert -0.6 < az.loo(fit.to_datatree()).elpd / 120 < -0.3
    table = jdss.compare("y", BINARY, family="probit", start=-30, **RUN | {"draws": 60}).table()
    assert table.index.tolist() == ["two-part", "base-rate"] and table["brier"].is_monotonic_increasing


@pytest.mark.slow
def test_perfect_separation_leaves_a_probit_finite():
    fit = jdss.fit("y", BINARY.assign(y=1.0 * (_u > 0)), family="probit", **RUN)
    assert fit.coef["u"].between(2, 40).all() and fit.inclusion["u"].min() > 0.9


@pytest.mark.slow
def test_zeros_and_ones_get_a_note_and_a_probit_takes_nothing_else():
    assert "family" in jdss.fit("y", BINARY, **RUN | {"draws": 8}).design.notes[-1]
    with pytest.raises(ValueError, match="zeros and ones"):
        jdss.fit("y", TABLE, family="probit")
    with pytest.raises(ValueError, match="leave out volatility"):
        jdss.fit("y", BINARY, family="probit", errors="student-t")
