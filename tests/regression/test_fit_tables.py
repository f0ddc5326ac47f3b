import numpy as np
import pytest
from made_up_fit import NAMES, QUARTERS, made_up_fit

from jdss.regression.model import Specification


@pytest.mark.parametrize(("chains", "length", "level"), [(2, 200, 0.9), (3, 7, 0.5), (1, 1, 0.99)])
def test_intervals_and_deviations_are_those_of_the_draws(chains, length, level):
    fit = made_up_fit(chains=chains, length=length)
    draws = fit.posterior["beta"].to_numpy().astype(float)
    expected = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    np.testing.assert_allclose(fit.interval(level), expected, atol=1e-12)
    np.testing.assert_allclose(fit.sd, draws.std((0, 1)), atol=1e-12)
    np.testing.assert_array_equal(fit.posterior["beta"], draws)


def test_the_long_table_matches_the_wide_ones():
    fit = made_up_fit()
    table = fit.to_frame(0.8)
    assert list(table) == ["time", "predictor", "mean", "sd", "lower", "upper", "inclusion"]
    assert table["time"].unique().tolist() == QUARTERS.tolist()
    for name, wide in zip(
        table.columns[2:], (fit.coef, fit.sd, *fit.interval(0.8), fit.inclusion), strict=True
    ):
        pivoted = table.pivot(index="time", columns="predictor", values=name)
        np.testing.assert_array_equal(pivoted[wide.columns], wide)


def test_the_summary_leads_with_what_is_on():
    summary = made_up_fit().summary()
    assert summary.index.tolist() == ["intercept", *NAMES]
    assert summary.loc["<b>", ["inclusion", "min", "now"]].tolist() == [pytest.approx(1 / 3), -1, 0]
    assert summary["rhat"].notna().tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_level_is_a_probability(level):
    with pytest.raises(ValueError, match="level must be"):
        made_up_fit(length=2).interval(level)


def test_effects_give_the_average_with_its_band_and_each_behaviour():
    fit = made_up_fit(specification=Specification.of(constant=[NAMES[2]]))
    fit.draws["persistence"][0, :100, 1] = 1
    fit.draws["in_slab"][1, :, 3] = True
    fit.draws["beta"][0, :100, 4] += 3
    effects = fit.effects(0.8)
    assert effects.loc[list(NAMES[:4]), "off":].to_numpy().tolist() == [
        [0, 0.25, 0.75, 0],
        [0, 0, 0, 1],
        [0.5, 0.5, 0, 0],
        [1, 0, 0, 0],
    ]
    # The cells are independent with a deviation of 0.1, so an average of 60 has 0.1 / √60.
    half = 1.2816 * 0.1 / 60**0.5
    expected = [-1 / 3, 0.1 / 60**0.5, -1 / 3 - half, -1 / 3 + half]
    np.testing.assert_allclose(effects.loc[NAMES[1], "mean":"upper"], expected, atol=0.005)
    assert effects.loc[NAMES[3], "lower"] < 0.1 < 2.9 < effects.loc[NAMES[3], "upper"]


def test_a_prior_without_indicators_has_effects_but_no_behaviours():
    effects = made_up_fit(indicators=False).effects()
    assert effects.loc[:, "off":].isna().all(axis=None) and effects.loc[:, :"upper"].notna().all(axis=None)
