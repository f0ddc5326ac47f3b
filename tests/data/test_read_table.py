import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from jdss.data.design import build_design
from jdss.data.read.tables import read_table

CLEAN = "date,y,x\n1965Q2,1234.5,-1\n1965Q3,0.25,2\n1965Q4,3,4\n1966Q1,5,6\n"
QUARTERS = pd.period_range("1965Q2", periods=4, freq="Q", name="date")
EXPECTED = pd.DataFrame({"y": [1234.5, 0.25, 3, 5], "x": [-1.0, 2, 4, 6]}, index=QUARTERS)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read_text(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read_text


def dated(labels):
    return "date,y\n" + "".join(f'"{label}",{row}.5\n' for row, label in enumerate(labels))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"$1,234.50"').replace("-1", "(1)"),
        CLEAN.replace("1234.5", "1\u00a0234.5").replace("-1", "−1").replace("0.25", "０．２５"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        "US data, quarterly\nExported,2024-05-01\n\n" + CLEAN + "\nSource: BEA, 2024\n",
        CLEAN.replace("x\n", "x\n,%,%\n"),
        CLEAN.replace("x\n", "x\n,-,-\n") + "Total,1242.75,11\n",
        CLEAN.replace("1965Q4", "date,y,x\n1965Q4"),
        "date,y,x\n" + "\n".join(CLEAN.splitlines()[:0:-1]),
    ],
)
def test_files_as_people_save_them_give_the_clean_table(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


@pytest.mark.parametrize(
    "spelling",
    [
        "{y}-Q{q}",
        "{y}q{q}",
        "Q{q} {y}",
        "{y}:{q}",
        "{y}M{m:02}",
        "{y}{m:02}",
        "{y}-{m:02}-01",
        "{y}-{m:02}-01T00:00:00+01:00",
        "{y}/{m}/1",
        "{m}/1/{y}",
        "01/{m:02}/{y}",
        "1.{m}.{y}",
        "{m}/1/{day:%y}",
        "{day:%b-%y}",
        "{day:%B} 1, {y}",
        "{serial}",
    ],
)
def test_spellings_of_a_quarter(read, spelling):
    labels = [
        spelling.format(y=day.year, q=day.quarter, m=day.month, day=day, serial=day.toordinal() - 693594)
        for day in QUARTERS.to_timestamp()
    ]
    pd.testing.assert_index_equal(read(dated(labels)).index, QUARTERS)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Jahr,y\n1991,1.5\n1990,2\n", ["1990", "1991"]),
        ("year,quarter,y\n1990,4,1.5\n1991,1,2\n", ["1990Q4", "1991Q1"]),
        (",y\n7,1.5\n8,2\n", ["7", "8"]),
        ("time,y\n1990,1.5\n1990.25,2\n", ["1990.0", "1990.25"]),
        ("y\n1.5\n2\n", ["0", "1"]),
        (dated(["2024-01-04", "2024-01-05", "2024-01-08"]), ["2024-01-04", "2024-01-05", "2024-01-08"]),
        (dated(["12/01/2024", "15/01/2024", "01/02/2024"]), ["2024-01-12", "2024-01-15", "2024-02-01"]),
    ],
)
def test_other_time_columns_become_the_index(read, text, labels):
    table = read(text)
    assert (table.index.astype(str).tolist(), list(table.columns)) == (labels, ["y"])


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    frequency=st.sampled_from(["Y", "Q", "M", "W-FRI", "D"]),
    skipped=st.sets(st.integers(1, 18), max_size=3),
    order=st.permutations(range(20)),
)
def test_shuffled_dates_with_holes_return_to_their_calendar(read, frequency, skipped, order):
    periods = pd.period_range("1990-01-01", periods=20, freq=frequency, name="date")
    rows = "".join(f"{periods[row].end_time.date()},{row}\n" for row in order if row not in skipped)
    expected = pd.DataFrame({"y": [np.nan if row in skipped else float(row) for row in range(20)]}, periods)
    pd.testing.assert_frame_equal(read("date,y\n" + rows), expected)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=6),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_numbers_read_back(read, cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    table = read("x;y\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert table["y"].tolist() == [cent / 100 for cent in cents]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("1.5,2\n3,4\n5,6\n", "no row of column names"),
        (CLEAN.replace("y,x", "y, y"), "duplicate column name 'y'"),
        (CLEAN.replace("1965Q3", "1965-04-01"), "duplicate date 1965-04-01"),
        (CLEAN.replace("1965Q4", "1965Q5"), "cannot read '1965Q5' after '1965Q3'"),
        (CLEAN.replace("1965Q4", ""), "date is missing after '1965Q3'"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 4 cells but the header has 3"),
        (CLEAN.replace("0.25,", ""), "line 3 has 2 cells"),
        (dated(["2020-12-01", "2020-13-01"]), "cannot read '2020-13-01'"),
        (dated(["01/02/2024", "01/03/2024", "01/04/2024"]), "ambiguous.*date_format"),
        (dated(["13/01/2024", "01/14/2024"]), "cannot read"),
        ("y;x\n1.234;1\n2.500;2\n", "'1.234' in column 'y'.*ambiguous.*decimal"),
        ('y,x\n"1,234",1\n"2,500",2\n', "'1,234' in column 'y'.*ambiguous"),
        (CLEAN.encode("utf-16-le"), "encoding option"),
    ],
)
def test_unreadable_files_are_refused_with_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(text)
    assert "table.csv" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_options_settle_what_the_file_leaves_open(read):
    text = "date;région\n01/02/2024;1.234\n01/03/2024;x\n".encode("cp1252")
    table = read(text, encoding="cp1252", decimal=",", date_format="%d/%m/%Y", na_values=["x"])
    assert table.index.astype(str).tolist() == ["2024-02", "2024-03"]
    np.testing.assert_array_equal(table["région"], [1234, np.nan])


def test_undated_rows_keep_late_starts_and_report_blank_lines(read):
    table = read("y,a,b,remark\n1,,,\n2,3,4,a;b\n,,,\n5,6,7,c;d\n8,9,1,e;f\n3,2,1,g;h\n")
    assert table["y"].tolist() == [1, 2, 5, 8, 3]
    assert "write NA" in table.attrs["notes"][0]


def test_names_may_be_numbers(read):
    assert list(read(CLEAN.replace("y,x", "5,10")).columns) == ["5", "10"]


def test_a_text_cell_blocks_only_a_fit_that_uses_it(read):
    table = read(CLEAN.replace(",-1", ",#DIV/0!"))
    assert build_design("y", table, exclude="x").y.tolist() == EXPECTED["y"].tolist()
    with pytest.raises(ValueError, match="'x' holds '#DIV/0!' at 1965Q2"):
        build_design("y", table)


def test_excel_and_parquet_keep_every_digit(tmp_path):
    expected = EXPECTED.assign(x=[1.234, np.nan, 0.125, 1e-30])
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"about": ["These data are made up."]}).to_excel(book, sheet_name="README", index=False)
        expected.to_timestamp().to_excel(book, sheet_name="data", startrow=2, startcol=1)
    expected.to_parquet(tmp_path / "periods.parquet")
    expected.to_timestamp().reset_index().to_parquet(tmp_path / "stamps.parquet")
    for name in ("book.xlsx", "periods.parquet", "stamps.parquet"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), expected, check_exact=True)
    with pytest.raises(ValueError, match="no sheet named 'Data'"):
        read_table(tmp_path / "book.xlsx", sheet="Data")


@pytest.mark.parametrize(
    "name", ["table.xlsx", "table.parquet", "table.xls", "table.dta", "table.zip", "table.gz", "absent.csv"]
)
def test_a_wrong_or_absent_file_is_named(tmp_path, name):
    if name != "absent.csv":
        (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match=name):
        read_table(tmp_path / name)


LEVELS = np.array([2.0, 3, 5, 6, 10, 11])
FRED = "sasdate,a,b,c,d,e,f,S&P 500\nfactors,1,0,1,0,1,0,1\ntransform,1,2,3,4,5,6,7\n" + "".join(
    f"{quarter.month}/1/{quarter.year}" + f",{level}" * 7 + "\n"
    for quarter, level in zip(pd.period_range("1959Q1", periods=6, freq="Q"), LEVELS, strict=True)
)


@pytest.mark.parametrize("text", [FRED, FRED.replace("factors,1,0,1,0,1,0,1\ntransform", "Transform:")])
def test_fred_codes_are_applied(read, text):
    logs, growth = np.log(LEVELS), LEVELS[1:] / LEVELS[:-1] - 1
    series = [LEVELS, np.diff(LEVELS), np.diff(LEVELS, 2), logs, np.diff(logs), np.diff(logs, 2)]
    table = read(text)
    np.testing.assert_allclose(table.T, [values[-4:] for values in [*series, np.diff(growth)]])
    assert str(table.index[0]) == "1959Q3"


def test_fred_codes_can_be_overridden(read):
    assert read(FRED, codes={"S&P 500": 2})["S&P 500"].tolist() == [2, 1, 4, 1]
    assert read(FRED, transform=False)["f"].tolist() == LEVELS.tolist()
    assert "'x' (1965Q2)" in read(CLEAN, codes={"x": 4}).attrs["notes"][-1]
    with pytest.raises(ValueError, match="code of 'a' is 8"):
        read(FRED, codes={"a": 8})
    with pytest.raises(ValueError, match="no column named 'A'"):
        read(FRED, codes={"A": 1})


def test_the_applied_codes_are_recorded(read):
    codes = read(FRED.replace(",3.0", ",oops", 1), codes={"b": 5}).attrs["codes"]
    assert codes == {"b": 5, "c": 3, "d": 4, "e": 5, "f": 6, "S&P 500": 7}
    assert set(read(FRED, transform=False).attrs["codes"].values()) == {1}


def test_a_single_fred_series_marks_gaps_with_a_dot(read):
    table = read("DATE,RATE\n2024-01-01,.\n2024-01-02,3.9\n2024-01-03,\n2024-01-04,4\n")
    np.testing.assert_array_equal(table["RATE"], [np.nan, 3.9, np.nan, 4])


def test_fama_french_files_give_their_first_table(read):
    table = read(
        "Made-up returns, in percent, for two portfolios.\n\n  Monthly\n,Mkt-RF,Toys \n"
        "192607,   2.50, -99.99\n192608,  -1.25,   3.00\n192609,   0.50,   1.00\n\n"
        " Annual: January-December\n,Mkt-RF,Toys \n  1927,  9.00,  8.00\n\nCopyright 2024 Nobody\n"
    )
    assert (list(table.columns), str(table.index[0])) == (["Mkt-RF", "Toys"], "1926-07")
    np.testing.assert_array_equal(table, [[2.5, np.nan], [-1.25, 3], [0.5, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "a,sasdate\n1,factors\n2,transform\n1,3/1/1959\n3,6/1/1959\n7,9/1/1959\n8,12/1/1959\n",
        "sasdate,a\nfactors,1\ntransform,2\n3/1/1959,1\n6/1/1959,3\n9/1/1959,7\n12/1/1959,8\nTotal,19\n",
    ],
)
def test_fred_codes_survive_moved_columns_and_a_total(text, tmp_path):
    (tmp_path / "fred.csv").write_text(text)
    assert read_table(tmp_path / "fred.csv").to_dict("list") == {"a": [2, 4, 1]}


def test_the_word_transform_in_a_text_column_is_data(tmp_path):
    (tmp_path / "table.csv").write_text("year,a,remark\n2001,1,transform\n2002,3,keep\n2003,7,keep\n")
    assert read_table(tmp_path / "table.csv")["a"].tolist() == [1, 3, 7]
