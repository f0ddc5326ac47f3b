"""Results under priors with indicators and without."""

import re

import numpy as np
import pandas as pd
import pytest
from made_up_fit import made_up_fit

from jdss.data.write.export import write_csv
from jdss.regression.model import Specification
from jdss.regression.report import findings, render_report
from jdss.results.decisions import SampledMarginal

SWITCHING = re.compile(r"\b(on|off)\b|inclu|switch|slab|spike", re.I)


@pytest.fixture
def shrunk():
    specification = Specification.of("double-gamma", volatility="constant", exempt=["a/b"])
    return made_up_fit(length=20, indicators=False, specification=specification)


def test_with_indicators_relevance_is_inclusion():
    fit = made_up_fit(length=2)
    pd.testing.assert_frame_equal(fit.relevance, fit.inclusion)
    np.testing.assert_array_equal(fit.relevance.T, fit.means["in_slab"])
    np.testing.assert_array_equal(fit.ever_relevant, fit.means["ever_included"])
    assert fit.plot("relevance").axes[0].get_title("left") == "Probability that each predictor is on"


@pytest.mark.parametrize("name", ["inclusion", "ever_included"])
def test_without_indicators_nothing_is_ever_off(shrunk, name):
    assert (getattr(shrunk, name).to_numpy() == 1).all()


def test_the_tables_without_indicators(shrunk, tmp_path):
    shrunk.means["sizeable"][5, 30:], shrunk.means["ever_sizeable"][5] = 0.9, 0.95
    np.testing.assert_array_equal(shrunk.relevance.T, shrunk.means["sizeable"])
    expected = {"relevance": pytest.approx(0.45), "ever_relevant": 0.95, "relevance_now": 0.9}
    assert shrunk.summary().iloc[2, :3].to_dict() == expected
    write_csv(shrunk.to_frame(), tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv", keep_default_na=False)
    assert list(table) == ["time", "predictor", "mean", "sd", "lower", "upper", "inclusion"]
    assert set(table["inclusion"]) == {""}


@pytest.mark.parametrize("kind", ["relevance", "inclusion"])
def test_the_heat_map_says_what_it_shows(shrunk, kind):
    figure = shrunk.plot(kind)
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), shrunk.means["sizeable"])
    assert figure.axes[0].get_title("left") == "Probability that each coefficient is sizeable"
    assert "a fifth of the noise" in figure.get_supxlabel()


def test_the_findings_without_indicators(shrunk):
    exempt, spell, rest, meaning = findings(shrunk)
    assert "by choice" in exempt
    assert spell.startswith("<b> has a sizeable effect in 1995Q1 to 1999Q4 (probability 100%)")
    assert "little sign of a sizeable effect" in rest
    assert "a fifth of the noise" in meaning
    shrunk.means["sizeable"][1:] = 0
    assert findings(shrunk)[0].startswith("No coefficient is more likely sizeable than not")


def test_nothing_is_said_to_switch_without_indicators(shrunk):
    text = re.sub("<[^>]*>", " ", render_report(shrunk).partition("<body")[2])
    assert "sizeable at some time" in text
    assert not SWITCHING.findall(text + shrunk.plot().get_supxlabel())


def test_a_coefficient_that_is_mostly_exactly_zero():
    rng = np.random.default_rng(0)
    draws = np.where(np.arange(4000) % 5, 0, rng.normal(2, 0.1, 4000))
    prior = np.where(np.arange(4000) % 2, 0, rng.normal(size=4000))
    marginal = SampledMarginal(rng.permutation(draws).reshape(2, -1), 0.4, lambda: prior)
    assert marginal.savage_dickey(0) == pytest.approx(0.8 / 0.5)
    atom, (lower, upper) = marginal.highest_density(0.9)
    assert atom == (0, 0)
    assert 1.8 < lower < 2 < upper < 2.2


def test_a_prior_whose_draws_overflow_gives_no_bayes_factor():
    draws = np.random.default_rng(0).normal(size=(2, 500))
    marginal = SampledMarginal(draws, 0.0, lambda: np.append(draws, [np.nan] * 100))
    with pytest.raises(ValueError, match="so vague"):
        marginal.bayes_factor(lower=0)
