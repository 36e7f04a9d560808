import bz2
import csv
import datetime as dt
import gzip
import io
import math
import signal
import threading
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baho import InputError
from baho.data.reading import ReadOptions, delimited, read_options, read_table
from baho.metrics.streaming import connect

PLAIN = "city,size,price\nOslo,3,1.5\nRome,4,20.25\nNew York,5,-3\n"
EXPECTED = {"city": ["Oslo", "Rome", "New York"], "size": [3, 4, 5], "price": [1.5, 20.25, -3.0]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, ReadOptions(**options))

    return read


def values(table):
    return {name: [None if pd.isna(cell) else cell for cell in cells] for name, cells in table.frame.items()}


def column(*cells):
    return "id\tx\n" + "".join(f"r{row}\t{cell}\n" for row, cell in enumerate(cells))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def archive(**members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as packed:
        for name, content in members.items():
            packed.writestr(f"{name}.csv", content)
    return saved.getvalue()


def with_a_far_format():
    book = openpyxl.load_workbook(io.BytesIO(workbook(homes=[row.split(",") for row in PLAIN.splitlines()])))
    book.active["XFD1000000"].number_format = "0.00"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


ARFF = """% Homes
@RELATION homes
@ATTRIBUTE city {Oslo,Rome,'New York'}
@attribute 'size' numeric
@attribute price real
@data
Oslo,3,1.5
% a comment
Rome, 4, 20.25
'New York',5,-3
"""

SAVED_FORMS = {
    "JSON array": pd.DataFrame(EXPECTED).to_json(orient="records", indent=1),
    "JSON array in an object": '{"rows": ' + pd.DataFrame(EXPECTED).to_json(orient="records") + "}",
    "zip": archive(homes=PLAIN, README="About"),
    "ARFF": ARFF,
    "source line": PLAIN + "\nSource: the land registry, 2024, table 3, row 4\n",
    "count of rows": PLAIN + "(3 rows affected)\n",
    "repeated header": PLAIN.replace("Rome", "city,size,price\nRome"),
    "aligned columns": 'city   size  price\n"Oslo"    3    1.5  \n"Rome"    4  20.25\n"New York"\t5   -3\n',
    "a far format": with_a_far_format(),
    "cover sheet": workbook(cover=[["Made by", "me"]] * 1, homes=[row.split(",") for row in PLAIN.splitlines()]),
    "plain": PLAIN,
    "mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "mixed line ends": PLAIN.replace("\n", "\r", 2).rstrip(),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=|\n" + PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " , "),
    "quotes after spaces": 'size, city, price\n3, "Oslo", 1.5\n4, "Rome", 20.25\n5, "New York", -3\n',
    "blank rows": "\n" + PLAIN.replace("Rome", "  \n,,\nRome") + ",,\n\n",
    "last separator": PLAIN.replace("\n", ",\n"),
    "last separator under the header": PLAIN.replace("\n", ",\n").replace("price,", "price"),
    "title": "Homes, as sold\nExported,today\n\n" + PLAIN,
    "two header rows": "where,what,\n" + PLAIN,
    "totals": PLAIN + "Total,12,18.75\nAverage,4,6.25\n",
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "JSON Lines": pd.DataFrame(EXPECTED).to_json(orient="records", lines=True),
    "Parquet": pd.DataFrame(EXPECTED, index=[7, 3, 9]).to_parquet(),
    "workbook": workbook(notes=[["Read me"]], homes=[[], *([None, *row.split(",")] for row in PLAIN.splitlines())]),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_table(read, form):
    table = read(SAVED_FORMS[form], name="it's [1].data")
    assert values(table) == EXPECTED
    assert table.frame["size"].dtype == "int64"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "?", "NA", "n/a", "#DIV/0!", "", "NaN", "2.5"], [1, *[None] * 6, 2.5]),
        (["NA", "None", "EU", "?", "#hash"], ["NA", "None", "EU", None, "#hash"]),
        (["1,234.5", "12", "1'000", "12,34,567"], [1234.5, 12, 1000, 1234567]),
        (["1.234,5", "1\u00a0000", "0,5"], [1234.5, 1000, 0.5]),
        (["(5)", "5-", "−5", "１２", "1e3", "-inf"], [-5, -5, -5, 12, 1000, -math.inf]),
        (["$1,200.50", "-$3", "$4"], [1200.5, -3, 4]),
        (["12 kg", "3.5kg", "7 kg"], [12, 3.5, 7]),
        (["$1.50", " $-   ", "2"], [1.5, 0, 2]),
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (
            ["1/14/62", "3/20/99", "12/25/03"],
            [dt.datetime(1962, 1, 14), dt.datetime(1999, 3, 20), dt.datetime(2003, 12, 25)],
        ),
        (["1/14/31", "3/20/62"], [dt.datetime(1931, 1, 14), dt.datetime(1962, 3, 20)]),
        (["50%", "12.5 %"], [0.5, 0.125]),
        (["007", "120", "7"], ["007", "120", "7"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
        (["-9007199254740993", "5"], ["-9007199254740993", "5"]),
        (["1st", "2nd", "3rd", "3rd", "3rd"], ["1st", "2nd", "3rd", "3rd", "3rd"]),
        (["1_0", "2_0"], ["1_0", "2_0"]),
        (["yes", "no"], ["yes", "no"]),
        (["TRUE", "false"], [True, False]),
        (["1.234", "2.500"], [1.234, 2.5]),
    ],
)
def test_cells_get_their_values(read, cells, expected):
    assert values(read(column(*cells)))["x"] == expected


@pytest.mark.parametrize(
    "text",
    [
        "2024-09-30",
        "30/09/2024",
        "9/30/24",
        "30.09.2024",
        "2024/9/30",
        "30 Sept 2024",
        "30-Sep-24",
        "2024年9月30日",
        "Monday, September 30th, 2024",
        "2024-09-30T02:00:00+02:00",
        "9/30/2024 12:00 AM",
        "30.09.2024 00:00:00",
    ],
)
def test_usual_spellings_of_dates(read, text):
    assert values(read(column(text, "n/a")))["x"] == [dt.datetime(2024, 9, 30), None]


def test_types_come_from_all_rows(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 4000)
    assert values(read(column(*["1"] * 3000, "2.6")))["x"][-1] == 2.6
    with pytest.raises(InputError, match=r'line 3003 has "lots"'):
        read(column(*["1", "2"] * 1500, "3", "lots"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_no_cell_is_changed_where_pieces_and_blocks_meet(read, monkeypatch, encoding, ending):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(delimited, "_PIECE_CHARACTERS", 7)
    cities = ["Oslo", "Tromsø, 東京", "🌍"] * 9
    content = pd.DataFrame({"n": range(27), "city": cities}).to_csv(index=False, lineterminator=ending)
    table = read(content.encode(encoding), encoding=encoding)
    assert values(table) == {"n": list(range(27)), "city": cities}
    assert list(table.lines) == list(range(2, 29))


def test_half_a_character_is_refused_and_not_read_as_missing(read):
    with pytest.raises(InputError, match="not UTF-7 text"):
        read(b"a,b\n1,+2AA-\n2,x\n", encoding="utf-7")


def test_a_quoted_cell_may_span_lines_and_blocks(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 10)
    content = 'n,text\n1,"a\n\nb, ""c""\nd\ne\nf"\n2,g\n'
    assert values(read(content, separator=",")) == {"n": [1, 2], "text": ['a\n\nb, "c"\nd\ne\nf', "g"]}
    with pytest.raises(InputError, match="Line 9 has 3 cells"):
        read(content + "3,h,i\n", separator=",")


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        (column(1, "about 2", 3), "line 3 .*--na 'about 2'", {"na": ("about 2",)}, [1, None, 3]),
        (column(1, "many", 3), "--category x", {"categories": ("X",)}, ["1", "many", "3"]),
        (column("kg", 2, 3), "--skip-line 2", {"skip_lines": (2,)}, [2, 3]),
        (column(1, "many", 3), "holds numbers", {"unused": ("x",)}, ["1", "many", "3"]),
        (column(987, "1.213k", 400), 'line 3 has "1.213k"', {"na": ("1.213k",)}, [987, None, 400]),
        (column("1.2k", 987, "1.5k"), 'line 3 has "987"', {"skip_lines": (3,)}, [1.2, 1.5]),
        (column(987, "1.213", "1.830"), "line 3.*--decimal", {"decimal": "comma"}, [987, 1213, 1830]),
        (
            column('"Big', "b", '12"'),
            "line 2 and closes on line 4.*--no-quotes",
            {"quotes": False},
            ['"Big', "b", '12"'],
        ),
        ("x,y\nkg,cm\n1,2\n3,4\n", "second row of the header.*--skip-line 2", {"skip_lines": (2,)}, [1, 3]),
        (column(5, "1,234"), "line 3.*--decimal", {"decimal": "comma"}, [5, 1.234]),
        (column(5, "1,234"), '"1,234"', {"decimal": "point"}, [5, 1234]),
        ("id;x\na;1.234\nb;5\n", "line 2.*--decimal", {"decimal": "comma"}, [1234, 5]),
        (column("01/02/2024"), "line 2.*--date-order", {"date_order": "day-first"}, [dt.datetime(2024, 2, 1)]),
        (column("24-01-31"), "year-first", {"date_order": "year-first"}, [dt.datetime(2024, 1, 31)]),
        ("id,x\na,1\nb,2,5\nc,3\n", "Line 3 has 3 cells.*--skip-line 3", {"skip_lines": (3,)}, [1, 3]),
        ("id,x\na,1\nb\nc,3\n", "Line 3 has 1 cell.*--pad-rows", {"pad_rows": True}, [1, None, 3]),
        ("id,x\n1,é\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, ["é"]),
        ("id,x\n1,é\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, ["é"]),
        ("id,x\n1,a\n".encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, ["a"]),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(read, content, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(content)
    assert values(read(content, **options))["x"] == expected


def test_a_doubtful_column_follows_the_others(read):
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n")
    assert (values(table)["a"], values(table)["c"]) == ([1234], [dt.datetime(2024, 2, 1)])
    assert [reading.detail for reading in table.source.columns] == ["decimal commas"] * 2 + ["day first"] * 2


def test_a_workbooks_own_numbers_and_dates_stay_as_they_are(read):
    day = dt.datetime(2024, 2, 1, 9, 30)
    content = workbook(first=[["a", "b"], [0, 0]], second=[["x", "typed", "when"], [1.234, "0,5", day]])
    assert values(read(content, sheet="SECOND")) == {"x": [1.234], "typed": [0.5], "when": [day]}
    assert "--sheet" in read(content).notes[0]
    with pytest.raises(InputError, match='Did you mean "second"'):
        read(content, sheet="secnd")


def test_a_workbooks_rows_are_numbered_as_on_screen(read):
    with pytest.raises(InputError, match='row 5 has "x"'):
        read(workbook(data=[[], [], ["a", "b"], [1, 1], [2, "x"], [3, 3]]))


def test_codes_become_categories_with_a_note(read):
    table = read(column(1, 2, 3, "A", "B", "13 15", 4))
    assert values(table)["x"][:4] == ["1", "2", "3", "A"]
    assert "mixes numbers and words" in table.notes[0]


def test_unlabelled_totals_are_left_out_and_counted(read):
    table = read(column(*range(1, 13), 78))
    assert values(table)["x"] == list(range(1, 13))
    assert (table.source.rows_left_out, table.notes) == (1, ("Line 14 holds totals, and was left out.",))


def test_rows_that_only_look_like_totals_stay(read):
    assert read("grade,n\naverage,1\ngood,1\naverage,2\n").rows == 3


def test_a_writer_may_leave_out_empty_last_cells(read):
    table = read("a,b,c\n" + "1,2,3\n1,2\n" * 5)
    assert values(table)["c"] == [3, None] * 5
    assert "5 of the rows end early" in table.notes[0]


def test_names(read):
    table = read(",Age ,Age,age\n0,1,2,3\n")
    assert values(table) == {"column1": [0], "Age": [1], "Age (2)": [2], "age": [3]}
    assert table.find("AGE (2)") == "Age (2)"
    with pytest.raises(InputError, match="own case"):
        table.find("AGE")
    with pytest.raises(InputError, match='Did you mean "price"'):
        read(PLAIN, needed=("prise",))


def test_a_file_without_a_header(read):
    with pytest.raises(InputError, match="--no-header"):
        read("1,2\n3,4\n", needed=("y",))
    assert values(read("1,2\n3,4\n", header=False)) == {"column1": [1, 3], "column2": [2, 4]}


def test_the_header_is_found_by_the_names_needed_or_by_count(read):
    content = "made by,me\n\na,b\n1,2\n"
    assert values(read(content, needed=("A", "B"))) == values(read(content, skip_rows=2)) == {"a": [1], "b": [2]}


def test_other_columns_may_be_tried_or_skipped(read):
    content = "a,b,c\n1,1,1\n2,x,2\n3,3,3\n"
    assert read(content, needed=("a",), others="try").names == ["a", "c"]
    assert read(content, needed=("a",), others="skip").names == ["a"]


def test_parquet_keeps_its_types_and_takes_na(read):
    when = pd.Timestamp("2024-01-01 09:00", tz="Asia/Tokyo")
    content = pd.DataFrame({"x": [-999.0, math.nan, 2.5], "when": when, "list": [[1], [2], [3]]}).to_parquet()
    with pytest.raises(InputError, match="--drop list"):
        read(content)
    table = read(content, na=("-999",), unused=("list",))
    assert (values(table)["x"], values(table)["when"][0]) == ([None, None, 2.5], dt.datetime(2024, 1, 1))
    assert table.source.columns[0].missing == 2


def test_ctrl_c_in_a_query_is_a_keyboard_interrupt(tmp_path):
    with pytest.raises(KeyboardInterrupt) as raised, connect(tmp_path) as db:
        db.execute("SET threads = 1")  # only the calling thread looks for signals
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        db.execute("SELECT sum(hash(range)) FROM range(1000000000)").fetchall()
    assert isinstance(raised.value.__context__, RuntimeError)


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(saved := io.BytesIO())
    return saved.getvalue()


REFUSED = {
    "is empty": lambda: "\n\n",
    "no rows": lambda: "a,b\n",
    "Line 2 opens a quote": lambda: 'a,b\n1,"5 inch\n2,x\n3,"y"\n',
    "Line 2 is no JSON object": lambda: '{"a": 1}\n[1]\n',
    "starts with a comment": lambda: '// exported today\n[{"a": 1}]',
    "or a code fence": lambda: '```json\n{"a": 1}\n{"a": 2}\n```',
    "damaged": lambda: gzip.compress(PLAIN.encode())[:-12],
    "cannot be read": lambda: SAVED_FORMS["Parquet"][:-20],
    "archive of 2 files": lambda: archive(a=PLAIN, b=PLAIN),
    "Item 2 of its array": lambda: '[{"a": 1}, 2]',
    "sparse form": lambda: "@relation r\n@attribute a real\n@data\n{0 1}\n",
    "cell XFD1000000": far_corner,
    "20,000 columns": lambda: ("a," * 20_000 + "a\n") * 2,
    "Line 3 has a cell over": lambda: "a,b\n1,x\n2," + "x" * 1_000_001,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message]())


def test_unpacking_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(read_options, "UNPACKED_BYTES", 10**6)
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        read(gzip.compress(b"0,0\n" * 10**6))


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "homes.csv").touch()
    with pytest.raises(InputError, match=r'Did you mean "homes\.csv"'):
        read_table(tmp_path / "home.csv")


@settings(max_examples=25)
@given(st.text('ab1 .,;-/"\n\t\0é', max_size=40))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, text):
    (path := tmp_path_factory.mktemp("odd") / "odd.csv").write_bytes(text.encode())
    try:
        table = read_table(path)
    except InputError as error:
        assert error.__cause__ is None  # not a library's complaint, passed on
    else:
        assert table.frame.shape == (table.rows, len(table.source.columns))


def test_a_real_table_with_codes_and_short_rows(shared):
    table = read_table(shared("titanic3.csv"))
    kinds = {reading.name: reading.kind for reading in table.source.columns}
    assert [kinds[name] for name in ("ticket", "boat", "cabin", "body")] == ["category"] * 3 + ["number"]
    assert (table.rows, table.frame["age"].isna().sum()) == (1309, 263)


def test_a_cover_sheet_is_passed_over_and_merged_cells_fill_their_rows(read):
    rows = [["city", "n"], *(["Oslo" if row == 0 else "Rome" if row == 20 else None, row] for row in range(40))]
    book = openpyxl.load_workbook(io.BytesIO(workbook(cover=[["Made by", "me"], ["On", "Monday"]], data=rows)))
    book["data"].merge_cells("A2:A21")
    book["data"].merge_cells("A22:A41")
    book.save(saved := io.BytesIO())
    assert values(read(saved.getvalue()))["city"] == ["Oslo"] * 20 + ["Rome"] * 20


def test_row_names_as_r_writes_them(read):
    table = read('"a" "b"\n"1" 5 "x y"\n"2" 6 "z"\n"3" 7 "z"\n')
    assert values(table) == {"column1": [1, 2, 3], "a": [5, 6, 7], "b": ["x y", "z", "z"]}


def test_columns_aligned_by_spaces_before_a_quoted_name(read):
    table = read('18.0   8   307.0\t"chevrolet malibu"\n15.0   8   350.5\t"buick 320"\n', header=False)
    assert values(table)["column3"] == [307, 350.5]
    assert values(table)["column4"] == ["chevrolet malibu", "buick 320"]


def test_every_row_left_out_has_a_reason(read):
    table = read("a,b\n1,2\na,b\n,\n3,4\nSource: us\n")
    assert (table.rows, table.source.rows_left_out) == (2, 2)
    assert [note.split(",")[0] for note in table.notes] == [
        "Line 3 repeats the header",
        "Line 6 is a remark under the table",
        "Left out for being empty: 1 row.",
    ]


def test_two_digit_years_get_a_note(read):
    assert "1962 to 1999" in read(column("1/14/62", "3/20/99")).notes[0]


def test_text_in_parquet_stays_as_it_is(read):
    cells = ["1.10", "1.20", " 7", "?", ""]
    assert values(read(pd.DataFrame({"x": cells, "y": "12"}).to_parquet())) == {"x": cells, "y": ["12"] * 5}


def test_truth_and_prediction_keep_their_codes_alike(read):
    assert values(read("t,p\n1.1,1.10\n1.10,1.10\n", needed=("t", "p")))["p"] == ["1.10", "1.10"]


def test_a_wide_table_inside_the_limit_is_read(read):
    names = ",".join(f"x{place}" for place in range(10_000))
    assert read("\n".join([names, *[",".join([*["1.5"] * 19, "b"] * 500)] * 20])).frame.shape == (20, 10_000)


def test_a_long_cell_is_read_without_changing_the_csv_modules_limit(read):
    before = csv.field_size_limit()
    assert len(read('a,b\n1,"' + "x\n" * 200_000 + 'x"\n').frame["b"][0]) == 400_001
    assert csv.field_size_limit() == before


AWKWARD = st.sampled_from(["007", "1.1", "1.10", "7", "1e3", "0x1F", "1_0"]) | st.text(
    'ab1,;\t"\r\n é#\\', min_size=1, max_size=6
)


@settings(max_examples=60)
@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=6), st.sampled_from(",;\t"), st.booleans())
def test_awkward_cells_come_back_as_written_or_are_refused(tmp_path_factory, cells, separator, quotes_all):
    rows = [[f"row{number}", first, second] for number, (first, second) in enumerate(cells)]
    path = tmp_path_factory.mktemp("awkward") / "table"
    pd.DataFrame(rows, columns=["id", "a", "b"]).to_parquet(path)
    assert read_table(path).frame.to_numpy().tolist() == rows

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=int(quotes_all)).writerows([["id", "a", "b"], *rows])
    try:
        found = values(read_table(path))
    except InputError:
        return
    assert list(found) == ["id", "a", "b"]
    for written, back in zip(zip(*rows, strict=True), found.values(), strict=True):
        written = [cell.strip() or None for cell in written]
        if all(isinstance(cell, str | None) for cell in back):
            assert back == written
        else:  # numbers, from which nothing is lost
            assert len(set(back)) == len(set(written))
            assert "007" not in written


def test_a_first_row_of_gaps_is_data_and_a_month_with_its_year_is_a_date(tmp_path):
    rows = "".join(f"{n},{n / 2},March 202{n},Marketing 202{n}\n" for n in range(5))
    (path := tmp_path / "t.csv").write_text(f"a,b,month,team\n#N/A,#N/A,May 2020,Marketing 2020\n{rows}")
    frame = read_table(path).frame
    assert frame["a"].isna().tolist() == [True] + [False] * 5
    assert (frame["month"][1], frame["team"][1]) == (pd.Timestamp("2020-03-01"), "Marketing 2020")


def test_a_trailing_zero_among_many_measurements_is_a_number(read):
    cells = [f"{5 + row % 87 / 10:.1f}" for row in range(300)]
    assert values(read(column(*cells, "9.50")))["x"] == [*map(float, cells), 9.5]


def test_versions_that_count_past_ten_stay_apart(read):
    cells = [f"1.{minor}" for minor in range(1, 31)]
    assert values(read(column(*cells)))["x"] == cells


def test_one_column_is_not_split_at_a_mark_in_a_few_of_its_cells(read):
    cells = ["hello there", "a; b", "fine", "well, well", "so it goes"]
    assert values(read("\n".join(["message", *cells]))) == {"message": cells}


def test_parquet_keeps_far_dates_in_int96(read):
    days = [dt.datetime(9999, 12, 31), dt.datetime(2024, 1, 1)]
    pq.write_table(pa.table({"x": days}), saved := io.BytesIO(), use_deprecated_int96_timestamps=True)
    assert values(read(saved.getvalue()))["x"] == days


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary(2)])
def test_bytes_in_parquet_may_be_dropped(read, kind):
    pq.write_table(pa.table({"x": [1, 2], "photo": pa.array([b"\xff\xd8", None], kind)}), saved := io.BytesIO())
    with pytest.raises(InputError, match="--drop photo"):
        read(saved.getvalue())
    assert values(read(saved.getvalue(), unused=("photo",)))["x"] == [1, 2]


def test_a_stored_string_that_looks_like_an_exponent_is_text(read):
    rows = [["12E3", 1e20], ["4567", 2.5]]
    for content in (
        workbook(data=[["x", "y"], *rows]),
        pd.DataFrame(rows, columns=["x", "y"]).to_json(orient="records"),
    ):
        assert values(read(content)) == {"x": ["12E3", "4567"], "y": [1e20, 2.5]}


@pytest.mark.parametrize("bad", [r'{"x": "cut \ud83d"}', r'{"x": ["\ud83d"]}'])
def test_half_a_character_in_json_is_named(read, bad):
    for content in ('{"x": "a"}\n' + bad, '[{"x": "a"}, ' + bad + "]"):
        with pytest.raises(InputError, match=r"2 has '\\ud83d'.*--skip-line 2"):
            read(content)
        assert values(read(content, skip_lines=(2,))) == {"x": ["a"]}


def test_durations_are_seconds_in_every_format(read):
    spans = [dt.timedelta(minutes=90), dt.timedelta(days=2, seconds=1.5)]
    frame = pd.DataFrame({"x": spans, "y": 1})
    sheet = workbook(data=[["x", "y"], *([span, 1] for span in spans)])
    for content in (sheet, frame.to_parquet(), frame.to_csv(index=False), column("1:30:00", "48:00:01.5")):
        assert values(read(content))["x"] == [5400, 172801.5]


def test_a_row_of_dashes_under_the_header_is_named(read):
    for dashes in (",-,-", "----,----,-----"):
        with pytest.raises(InputError, match=r"Line 2 looks like a second row of the header.*--skip-line 2"):
            read(PLAIN.replace("Oslo", f"{dashes}\nOslo"))
    assert read(PLAIN.replace("Oslo", ",-,-\nOslo"), na=("-",)).rows == 4


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (PLAIN + "\nFigures for June are provisional\n", 3),
        ("n,x\n1,2\n3,4\nFigures for June are provisional,\n", 2),
        ("text,x\nNote: early,1\nfine,2\nNote: late,\n", 3),
        ("Homes sold\n\n,city,size,price\n0,Oslo,3,1.5\n1,Rome,4,2\n2,Bern,5,3\n", 3),
        ("Made by,me\n\n,city,size,price\n0,Oslo,3,1.5\n1,Rome,4,2\n2,Bern,5,3\n", 3),
        ("Sales by year\ncity,2023,2024\nOslo,1,2\nRome,3,4\nBern,5,6\n", 3),
        ("x,y\nr1,1,2\nr2,2,3\nr3,3,4\n", 3),
        ("colour,shape\nash,red,round\nelm,blue,flat\noak,red,flat\n", 3),
        ('"place" "n"\n"1" "Oslo, Norway" 5\n"2" "Rome, Italy" 6\n"3" "Bern" 7\n', 3),
        ('n,address,x,y\n1,"a, b, c\nd, e",2,3\n2,"f\ng",2,3\n3,"h\ni",2,3\n', 3),
        ('n,address\n1,"High Street\nLeeds, UK"\n2,York\n', 2),
    ],
)
def test_data_is_told_from_titles_remarks_and_stray_quotes(read, content, rows):
    assert read(content).rows == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n" + "1,2\n" * 200 + "1\n" * 5, "Line 202 has 1 cell"),
        ('n,text\n1,"big\n' + "2,fine\n" * 9 + '3,well, well\n4,12"\n', "opens on line 2 and closes on line 13"),
        (column(*["1.5 kg", "2.5 kg", "3.5 lb"] * 3), '"3.5 lb"'),
        (column(*range(20), *["unknown"] * 10), '"unknown"'),
        (column(*(row + 0.5 for row in range(20)), "low", "high", "lost", "late", "void"), '"low"'),
        (column(*[1, 2, 3] * 30, "one", "two", "tree"), '"one"'),
    ],
)
def test_slips_among_many_rows_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_predictions_keep_a_code_that_the_truth_lacks(read):
    content = "t,p\n" + "1.1,1.10\n1.10,1.10\n" * 10 + "1.1,1.2\n"
    assert set(values(read(content, needed=("t", "p")))["p"]) == {"1.10", "1.2"}


def test_a_first_sheet_of_some_length_is_no_cover(read):
    small, large = ([["a", "b"], *[[1, 2]] * rows] for rows in (40, 200))
    assert read(workbook(new=small, archive=large)).rows == 40


def test_an_opendocument_sheet_is_read(read):
    rows = "".join(
        "<table:table-row>"
        + "".join(f'<table:table-cell office:value-type="string" office:string-value="{cell}"/>' for cell in row)
        + "</table:table-row>"
        for row in (["city", "shop"], ["Oslo", "north"], ["Rome", "south"])
    )
    sheet = f'<office:spreadsheet><table:table table:name="one">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest/>")
        packed.writestr("content.xml", sheet)
    assert values(read(saved.getvalue(), "table.ods")) == {"city": ["Oslo", "Rome"], "shop": ["north", "south"]}


def test_a_feather_file_is_refused_with_a_way_out(read):
    pd.DataFrame(EXPECTED).to_feather(stored := io.BytesIO())
    with pytest.raises(InputError, match=r"Feather file.*Parquet"):
        read(stored.getvalue())
