import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from made_up_fit import NAMES, made_up_fit

from jdss.data.units import number
from jdss.regression.model import Specification
from jdss.regression.report import findings, render_report


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.links = "", set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("error")
def test_the_report_is_self_contained_and_names_stay_text(tmp_path):
    made_up_fit(length=400).report(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"b", "i", "script", "link"}
    assert all(name in page.text for name in (*NAMES, "<i>y</i>"))
    assert len(page.links) == 4
    assert all(link.startswith("data:image/svg+xml;base64,") for link in page.links)
    heat_map = ElementTree.fromstring(base64.b64decode(page.links[0].partition(",")[2]))
    assert set(NAMES) <= set(heat_map.itertext())
    assert "Did the sampler converge? Yes" in page.text
    assert "provisional" not in page.text


def test_findings_say_what_matters_and_when():
    fit = made_up_fit()
    fit.means["in_slab"][3, :8], fit.means["in_slab"][4, 9] = 0.6, 0.3
    fit.means["beta"][3, :8] = np.linspace(-1, 1, 8)
    always, spell, doubtful, weak, rest = findings(fit)
    assert always.startswith("a/b matters throughout (probability 100%)")
    assert (
        f"is higher by {2 * fit.design.X['a/b'].std():.2f}. Its coefficient is steady at about 2.00" in always
    )
    assert spell.startswith("<b> matters in 1995Q1 to 1999Q4")
    assert "is lower by" in spell
    assert "may matter in 1990Q1 to 1991Q4 (probability 60%). Its coefficient changes sign" in doubtful
    assert "weak for =SUM(A1) (30%)" in weak
    assert "little sign of $x^$" in rest


def test_an_exempt_predictor_is_not_presented_as_a_finding():
    assert "by choice" in findings(made_up_fit(specification=Specification.of(exempt=["a/b"])))[0]


def test_a_fit_in_which_nothing_matters_says_so():
    fit = made_up_fit()
    fit.means["in_slab"][1:] = 0
    assert findings(fit)[0].startswith("No predictor is more likely on than off")


def test_the_report_admits_failure_and_says_what_was_cut():
    fit = made_up_fit(lags=1, specification=Specification.of(volatility="stochastic", errors="student-t"))
    fit.draws["beta"][0, :, 2] += 1
    page = Page(render_report(fit))
    assert "Treat these results as provisional" in page.text
    assert "failed the convergence test for <b>_lag1" in page.text
    assert "The lags use up 1990Q1" in page.text
    assert "is missing in 1991Q2" in page.text
    assert len(page.links) == 6


def test_one_draw_of_an_intercept_gives_a_report_without_nan():
    words = Page(render_report(made_up_fit(names=(), chains=1, length=1))).text.split()
    assert "provisional." in words
    assert not {"nan", "inf", "nan%"} & set(words)


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (-1.5, "-1.50"), (99.99, "100"), (12345.6, "12,346"), (2e-7, "2.00e-07")]
)
def test_numbers_have_three_digits(value, text):
    assert number(value) == text


def test_the_report_names_outliers_and_gives_average_effects():
    fit = made_up_fit(specification=Specification.of(errors="student-t"))
    assert fit.outliers.sum() == 0
    fit.draws["outlier_scale"] = np.ones((2, 200, 60))
    fit.draws["outlier_scale"][:, :150, [5, 8, 9, 30]], fit.draws["outlier_scale"][:, :50, 40] = 9, 9
    assert fit.outliers.iloc[[8, 40, 41]].tolist() == [0.75, 0.25, 0]
    text = Page(render_report(fit, 0.8)).text
    assert "for an outlier in 1992Q1 to 1992Q2, 1997Q3, which" in text  # and not in the gap
    assert "with its 80% interval" in text
