"""Which column is time, how it is read, and what that does to the order of the rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from jdss.data.dates import dates_of
from jdss.data.design import build_design
from jdss.data.read.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read_labels(header, labels, **options):
        """A file with these leading cells, and a column y that numbers its rows."""
        rows = "".join(f"{label},{row}\n" for row, label in enumerate(labels))
        (tmp_path / "table.csv").write_text(f"{header},y\n{rows}", encoding="utf-8")
        return read_table(tmp_path / "table.csv", **options)

    return read_labels


YEARS = pd.period_range("1996", "2005", freq="Y")
QUARTERS = pd.period_range("2019Q1", "2021Q4", freq="Q")
MONTHS = pd.period_range("2001-01", "2002-12", freq="M")
CENTURY = pd.period_range("1926-07", "2030-12", freq="M")
WEEKS = pd.period_range("2020-12-07", periods=8, freq="W-SUN")
DAYS = pd.period_range("2020-01-25", periods=14, freq="D")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("header", "periods", "labels"),
    [
        ("Country,Year", YEARS, YEARS.strftime("France,%Y")),
        ("Country,vuosi", YEARS, YEARS.strftime("France,%Y")),
        ("year", YEARS, YEARS.year % 100),
        ("year", YEARS, [f"{year}/{(year + 1) % 100:02}" for year in YEARS.year]),
        ("date", QUARTERS, QUARTERS.strftime("%Y%q")),
        ("date", pd.period_range("1955Q2", periods=4, freq="Q"), [20191, 20282, 20373, 20464]),
        ("quarter", QUARTERS, QUARTERS.strftime("%Y0%q")),
        ("quarter", QUARTERS[:4], QUARTERS[:4].strftime("%Y0%q")),
        ("date", QUARTERS, QUARTERS.strftime("%Y-0%q")),
        ("date", QUARTERS, QUARTERS.strftime("%Y.%q")),
        ("LAST UPDATE,geo,TIME_PERIOD", QUARTERS, QUARTERS.strftime("13/12/24 23:00:00,DE,%Y-Q%q")),
        ("Date", MONTHS, [label.rstrip("0") for label in MONTHS.strftime("%Y.%m")]),
        ("date", MONTHS[:4], MONTHS[:4].strftime("%Y%m")),
        ("Year,Month", MONTHS, MONTHS.strftime("%Y,%b")),
        ("Year,Period", MONTHS, MONTHS.strftime("%Y,M%m")),
        ("date", CENTURY, CENTURY.strftime("%b-%y")),
        ("week", WEEKS, WEEKS.end_time.strftime("%G-W%V")),
        ("week", WEEKS, WEEKS.end_time.strftime("%G%V")),
        ("year,week", WEEKS, WEEKS.end_time.strftime("%G,%V")),
        ("when", WEEKS, WEEKS.astype(str)),
        ("year,month,day", DAYS, [f"{day.year},{day.month},{day.day}" for day in DAYS]),
    ],
)
def test_time_is_found_and_runs_forward(read, header, periods, labels, step):
    table = read(header, list(labels)[::step])
    assert table.index.equals(periods)
    assert table["y"].tolist() == list(range(len(periods)))[::step]
    assert table.select_dtypes(float).columns.tolist() == ["y"]
    [note] = [note for note in table.attrs["notes"] if note.startswith("Time is taken from")]
    assert f"'{header.split(',')[-1]}': {periods[0]} to {periods[-1]}" in note


@pytest.mark.parametrize("name", ["price", "index"])
def test_prices_are_not_years(read, name):
    prices = [1810, 1805, 1807, 1812, 1809, 1806, 1811, 1808, 1813, 1815]
    table = read(name, prices)
    assert table[name].tolist() == prices
    assert "No column is taken as time" in table.attrs["notes"][0]


def test_row_numbers_that_pass_for_years_give_way_to_dates(read):
    table = read(",when", [f"{1900 + row},{month}" for row, month in enumerate(MONTHS)])
    assert table.index.equals(MONTHS)


def test_numbered_weeks_are_ordered_and_their_total_is_passed_over(read):
    table = read("week", [*(f"wk {week}" for week in range(11, 0, -1)), "Total"])
    assert table["y"].to_dict() == {week: 11 - week for week in range(1, 12)}


def with_slip(labels, slip):
    return [*labels[:7], slip, *labels[8:]]


@pytest.mark.parametrize(
    ("header", "labels", "message"),
    [
        ("when", ["janv. 2020", "févr. 2020", "mars 2020"], "cannot read 'janv. 2020'"),
        ("x,date", ["1,week 3 of 20", "2,week 2 of 20"], "cannot read 'week 3 of 20'"),
        ("week", [51, 52, 1, 2], "rises and falls.*'none'"),
        ("x,Year", with_slip(YEARS.strftime("1.5,%Y"), "1.5,2OO3"), "cannot read '2OO3'"),
        ("year", with_slip(YEARS.year, 20033), "cannot read '20033'"),
        ("date", with_slip(QUARTERS.strftime("%Y0%q"), "202005"), "cannot read '202005'"),
        ("date", with_slip(QUARTERS.strftime("%Y%q"), "20205"), "cannot read '20205'"),
        ("date", with_slip(MONTHS.strftime("%Y.%m"), "2001.13"), "cannot read '2001.13'"),
        ("date", with_slip(MONTHS.strftime("01/%m/%Y"), "01/15/2001"), "cannot read '01/15/2001'"),
    ],
)
def test_what_looks_like_time_and_cannot_be_read_is_refused(read, header, labels, message):
    with pytest.raises(ValueError, match=message):
        read(header, labels)
    assert read(header, labels, date_column="none")["y"].tolist() == list(range(len(labels)))


def test_a_misplaced_row_does_not_change_the_century_of_the_others(read):
    labels = CENTURY.strftime("%b-%y").tolist()
    labels[5:7] = labels[6], labels[5]
    assert read("date", labels).index.equals(CENTURY)


def test_a_date_format_leaves_the_century_to_the_order_of_the_rows(read):
    assert read("date", CENTURY.strftime("%m%y"), date_format="%m%y").index.equals(CENTURY)


def test_a_hole_in_trading_days_is_named_once(read):
    days = pd.bdate_range("2020-01-01", "2020-01-31").append(pd.bdate_range("2021-02-01", periods=20))
    table = read("date", days.date)
    frame = pd.DataFrame({"y": np.arange(len(days))}, index=days)
    for source in (table, frame):
        assert " ".join(build_design("y", source).notes).count("between 2020-01-31 and 2021-02-01") == 1
    assert build_design("y", frame[:20].drop(days[5:10])).notes == ()


def test_the_labels_of_a_data_frame_are_read_alike():
    assert dates_of(pd.Index(CENTURY.strftime("%b-%y"))).to_period("M").equals(CENTURY)
    assert dates_of(pd.Index(WEEKS.end_time.strftime("%G-W%V"))).to_period("W").equals(WEEKS)
    assert dates_of(pd.Index(["north", "south"]), strict=True) is None
    slipped = pd.Index(with_slip(QUARTERS.astype(str), "2020Q5"))
    assert dates_of(slipped) is None
    with pytest.raises(ValueError, match=r"cannot read '2020Q5'.*to_datetime"):
        dates_of(slipped, strict=True)


DAY_SPELLINGS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%m/%d/%y",
    "%d-%b-%y",
    "%B %d, %Y",
]
MONTH_SPELLINGS = ["%Y-%m", "%Y%m", "%YM%m", "%Y.%m", "%Y:%m", "%m/%Y", "%b-%y", "%Y %b"]
SPELLINGS = {
    "Y": ["%Y", "%Y-12-31", "01/01/%Y"],
    "Q": ["%YQ%q", "Q%q %Y", "%qQ%y", "%Y:%q", "%Y.%q", "%Y%q", "%Y0%q", "%Y-%m", *DAY_SPELLINGS],
    "M": MONTH_SPELLINGS + DAY_SPELLINGS,
    "W": ["%G-W%V", "%GW%V", *DAY_SPELLINGS],
    "D": DAY_SPELLINGS,
}


@st.composite
def written_tables(draw):
    """A table, and its text in one of the spellings of dates and numbers."""
    frequency, spelling = draw(st.sampled_from([(f, s) for f in SPELLINGS for s in SPELLINGS[f]]))
    last = draw(st.dates(pd.Timestamp("1960").date(), pd.Timestamp("2025").date()))
    periods = pd.period_range(end=last, periods=draw(st.integers(5, 30)), freq=frequency)
    places, marks = draw(st.integers(0, 4)), draw(st.sampled_from(["_.", "_,", ",.", ".,", " ,", "'."]))
    size = 10 ** draw(st.integers(1, 9))
    digits = np.random.default_rng(draw(st.integers(0, 999))).integers(-size, size, (len(periods), 2))
    table = pd.DataFrame(digits / 10**places, periods, ["y", "x"])
    delimiter = draw(st.sampled_from(";\t" if marks[1] == "," else ",;\t"))
    cells = table.map(lambda x: f"{x:,.{places}f}".translate(str.maketrans(",.", marks)).replace("_", ""))
    dates = periods.end_time if frequency == "W" else periods
    cells.insert(draw(st.integers(0, 2)), "date", dates.strftime(spelling))
    # With nothing else to go by, 1.234 is near one: grouping it so needs a decimal comma or a semicolon.
    delimiter = ";" if (marks, places) == (".,", 0) else delimiter
    return table, cells[:: draw(st.sampled_from([1, -1]))].to_csv(index=False, sep=delimiter)


def test_a_written_table_comes_back_equal_or_is_refused(tmp_path):
    refused = []

    @settings(max_examples=80)
    @given(written_tables())
    def check(written):
        expected, text = written
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        try:
            table = read_table(tmp_path / "table.csv")
        except ValueError as error:
            assert "ambiguous" in str(error)
            refused.append(True)
        else:
            pd.testing.assert_frame_equal(table, expected, check_exact=True, check_names=False)
            refused.append(False)

    check()
    assert np.mean(refused) < 0.2
