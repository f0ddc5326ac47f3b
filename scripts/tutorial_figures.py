"""Draw the README's picture and the tutorial's: python scripts/tutorial_figures.py."""

from figures import ROOT, add_legend, draw_path, panels, save

import jdss
from jdss.results.style import COLOURS

FIGURES = ROOT / "docs" / "figures"

y, X, beta, relevant = jdss.simulate("switching", periods=200, predictors=50, seed=0)
fit = jdss.fit(y, X)
names = relevant.sum().nlargest(3).index.tolist()
names.append(fit.inclusion.drop(columns=["intercept", *names]).mean().idxmax())
titles = [*(f"{name}, which matters" for name in names[:3]), f"{names[3]}, the likeliest of 47 that do not"]
(figure, grid), (lower, upper) = panels(titles, 2, 1.5, sharey=True), fit.interval(0.9)
for axes, name in zip(grid, names, strict=True):
    draw_path(axes, beta.index, beta[name], None, "black", "the true coefficient")
    draw_path(
        axes, beta.index, fit.coef[name], (lower[name], upper[name]), COLOURS[0], "jdss, with a 90% band"
    )
add_legend(figure)
save(figure, FIGURES / "switching.png")

fit = jdss.fit("gdp_growth", jdss.read_table(ROOT / "data" / "us-macro.csv"), lags=1, own_lags=2)
save(fit.plot("paths", ["consumption_growth_lag1", "gdp_growth_lag2"]), FIGURES / "tutorial-paths.png")
save(fit.plot("volatility"), FIGURES / "tutorial-volatility.png")
save(fit.forecast().plot(), FIGURES / "tutorial-forecast.png")
print(fit.summary()[["inclusion", "mean", "now"]].head().round(2))
print(fit.effects().loc[["consumption_growth_lag1"]].round(2).to_string())
print(fit.volatility().loc[["1980Q1", "2000Q1", "2009Q1"]].round(1))
print(fit.forecast().to_frame().round(1))
