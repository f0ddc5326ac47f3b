"""Layouts, decimal marks, encodings and file formats."""

import gzip
from decimal import Decimal
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jdss.data.read import sources
from jdss.data.read.tables import read_table

CLEAN = "date,y,x\n2001,1.5,4\n2002,2.5,5\n2003,3.5,6\n"
EXPECTED = pd.DataFrame(
    {"y": [1.5, 2.5, 3.5], "x": [4.0, 5, 6]}, pd.period_range("2001", "2003", freq="Y", name="date")
)


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read_file


def notes(table):
    return " ".join(table.attrs["notes"])


def stacked(spelling):
    return "".join(
        spelling.format(name=name, year=year, value=value) + "\n"
        for name in EXPECTED
        for year, value in EXPECTED[name].items()
    )


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("date,variable,value\n" + stacked("{year},{name},{value}"), "Each value of 'variable'"),
        ("geo,MULT,date,OBS_VALUE\n" + stacked("{name},0,{year},{value}"), "Each value of 'geo'"),
        ("Name,Code,2001,2002,2003\ny,Y,1.5,2.5,3.5\nx,X,4,5,6\n", "across the top"),
        ("Source,A bank,of,data\n,2003,2002,2001\ny,3.5,2.5,1.5\nx,6,5,4\n", "across the top"),
        (CLEAN + "\nDecades\ndate,y\n2000,7.5\n", "Only the first table"),
        (CLEAN + ",y is for 8 December,x is estimated\n", "8 December"),
        (CLEAN + "Total,7.5,15\nAverage,2.5,5\n", "Total"),
        (CLEAN.replace("2.5,5", "2.5,5,,check this"), "check this"),
    ],
)
def test_published_layouts_give_the_plain_table(read, text, note):
    table = read(text)
    pd.testing.assert_frame_equal(table, EXPECTED)
    assert note in notes(table)


def test_one_series_above_another_table(read):
    table = read(",F\n200101,0.25\n200102,0.5\n\nYearly\n,F\n2001,19.5\n2002,3.5\n")
    assert table["F"].tolist() == [0.25, 0.5]
    assert "goes on at line 6" in notes(table)


def test_a_total_under_named_rows_is_passed_over(read):
    assert read("run,y\nfirst,1\nsecond,2\nthird,4\nGrand total,7\n")["y"].tolist() == [1, 2, 4]


def test_a_series_called_total_is_kept(read):
    table = read("sector,date,value\n" + stacked("{name},{year},{value}").replace("x", "Total"))
    assert table["Total"].tolist() == [4, 5, 6]
    assert len(read("rating,y\ngood,1\naverage,2\ngood,3\naverage,4\n")) == 4


def test_a_panel_is_refused_with_the_column_that_parts_it(read):
    with pytest.raises(ValueError, match=r"2001, 2002, 2003 are repeated.*'country' tells apart"):
        read("country,year,y,x\n" + stacked("{name},{year},{value},1{value}"))
    with pytest.raises(ValueError, match="'time' tells apart"):
        read(
            "date,time,y\n"
            + "".join(f"2020-01-0{day},{hour}:00,{day}\n" for day in (1, 2) for hour in (8, 9))
        )


@pytest.mark.parametrize(
    "header",
    [
        ",North,,South,\nDate,price,volume,price,volume",
        "Date,North,North,South,South\n,price,volume,price,volume",
    ],
)
def test_two_rows_of_names_are_joined(read, header):
    table = read(header + "\n2001-01,1,2,3,4\n2001-02,5,6,7,8\n")
    assert table.iloc[0].to_dict() == {
        "North price": 1,
        "North volume": 2,
        "South price": 3,
        "South volume": 4,
    }
    assert table.index.name == "Date"


def column(cells, delimiter=","):
    return f"t{delimiter}y\n" + "".join(f'{t}{delimiter}"{cell}"\n' for t, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        (column(["2,5", "2.125", "3.125", "4.125"]), "2,5"),
        (column(["2.125", "3.125", "2,5", "4.125"], ";"), "2,5"),
        (column(["2,125", "3,125", "2.5", "4,125"], "\t"), "2.5"),
        (column(["2.25", "2.125", "2,5", "4.75"]), "2,5"),
        (column(["950", "980", "1.010", "1.040"], "\t"), "1.010"),
        ("Datum\ty\n01.01.2020\t1.010\n01.02.2020\t1.040\n", "1.010"),
    ],
)
def test_a_doubtful_decimal_mark_is_refused_with_the_cell(read, text, cell):
    with pytest.raises(ValueError, match=rf"csv: '{cell}' in column 'y'.*ambiguous.*decimal"):
        read(text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (column(["2", "2.125", "3.125"]), [2, 2.125, 3.125]),
        (column(["2,5", "2,125"], ";"), [2.5, 2.125]),
        (column(["980,5", "990,5", "1.010"], "\t"), [980.5, 990.5, 1010]),
        (column(["2.25", "2,5", "4.75"]), [2.25, 2.5, 4.75]),
    ],
)
def test_the_other_cells_settle_the_decimal_mark(read, text, values):
    assert read(text)["y"].tolist() == values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Umsätze €", "niño", "£m", "ÅÄÖ"])
def test_accented_names_in_short_files(read, name, encoding):
    table = read(f"{name}\n1\n2\n".encode(encoding))
    assert list(table) == [name]
    assert ("Windows-1252" in notes(table)) == (encoding == "cp1252")


def test_the_encoding_option_reads_other_alphabets(read):
    assert list(read("Цена\n1\n2\n".encode("cp1251"), encoding="cp1251")) == ["Цена"]


def workbook(path, rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, style in formats:
        book.active[cell].number_format = style
    book.save(path)
    return read_table(path)


def test_percentages_in_a_workbook_agree_with_its_csv(read, tmp_path):
    formats = [("A2", "0.0%"), ("A3", "0%"), ("B2", '0.0"%"'), ("B3", r"0.0\%")]
    table = workbook(tmp_path / "book.xlsx", [["y", "x"], [0.025, 1.5], [0.07, 2.5]], formats)
    pd.testing.assert_frame_equal(table, read("y,x\n2.5%,1.5%\n7%,2.5%\n"), check_exact=True)


@pytest.mark.parametrize(("row", "beside"), [(0, [None, "draft"]), (1, [None, 3.25]), (2, [3.25])])
def test_a_stray_cell_beside_a_sheet_is_noted(tmp_path, row, beside):
    rows = [["date", "y", "x"], [2001, 1.5, 4], [2002, 2.5, 5], [2003, 3.5, 6]]
    rows[row] += beside
    table = workbook(tmp_path / "book.xlsx", rows)
    pd.testing.assert_frame_equal(table, EXPECTED)
    assert f"line {row + 1} ('{beside[-1]}')" in notes(table)


def test_stored_numbers_ignore_the_decimal_mark_of_text_cells(tmp_path):
    table = workbook(tmp_path / "book.xlsx", [["y"], [1.125], ["2,5"], ["3,5"], ["4,125"]])
    assert table["y"].tolist() == [1.125, 2.5, 3.5, 4.125]


def test_an_opendocument_sheet(tmp_path):
    def cell(text):
        kind, key = ("string", "string-value") if text.isalpha() else ("float", "value")
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{text}"/>'

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, line.split(',')))}</table:table-row>" for line in CLEAN.split()
    )
    with ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.ods"), EXPECTED)


def test_parquet_keeps_its_types(tmp_path):
    columns = {"code": ["007", "NA", "1,5"], "count": [2**60 + 1, 2, 3], "flag": [True, False, True]}
    frame = EXPECTED.assign(**columns, kind=pd.Categorical(["1", "2", "1"]))
    frame.assign(y=list(map(Decimal, frame["y"])))[::-1].to_parquet(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.parquet"), frame, check_exact=True)
    assert np.isnan(read_table(tmp_path / "table.parquet", na_values=["5"])["x"].iloc[1])


def test_stata_keeps_its_types_and_dates(tmp_path):
    frame = EXPECTED.assign(code=["007", "NA", "1,5"])
    frame.to_timestamp().to_stata(tmp_path / "table.dta", convert_dates={"date": "ty"})
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.dta"), frame)


def zipped(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return read_table(path)


def test_an_archive_of_one_table(read, tmp_path):
    pd.testing.assert_frame_equal(read(gzip.compress(CLEAN.encode()), "table.csv.gz"), EXPECTED)
    files = {"data/table.CSV": CLEAN, "__MACOSX/._table.CSV": "", "README.txt": "Made up."}
    pd.testing.assert_frame_equal(zipped(tmp_path / "one.zip", files), EXPECTED)
    with pytest.raises(ValueError, match=r"one table, but it holds 'a\.csv', 'b\.csv'"):
        zipped(tmp_path / "two.zip", {"a.csv": CLEAN, "b.csv": CLEAN})
    with pytest.raises(ValueError, match="cannot unpack"):
        read(gzip.compress(CLEAN.encode())[:-12], "cut.csv.gz")


def test_an_archive_past_the_limit_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_UNPACKED_MB", 1)
    text = "y\n" + "1\n" * 10**6
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read(gzip.compress(text.encode()), "table.csv.gz")
    with pytest.raises(ValueError, match="limit of 1 MB"):
        zipped(tmp_path / "table.zip", {"table.csv": text})
