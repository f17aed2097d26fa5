import csv
import datetime
import gzip
import io

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinybert_mtl.data.records import DataError
from tinybert_mtl.data.sources import open_source
from tinybert_mtl.data.tables import open_table
from tinybert_mtl.data.text import MAX_ROW_CHARACTERS
from toys import written

CLEAN = 'id,text,stars\n007,"Café, très €5",4\n008,NA,1\n009,"two\nlines ""quoted""",5\n010,null,\n'
ROWS = [
    {"id": "007", "text": "Café, très €5", "stars": "4"},
    {"id": "008", "text": "NA", "stars": "1"},
    {"id": "009", "text": 'two\nlines "quoted"', "stars": "5"},
    {"id": "010", "text": "null", "stars": ""},
]


def cells(path, **options):
    return [row.cells for row in open_table(path, **options).sound_rows()]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        as_csv(ROWS, delimiter=";"),
        as_csv(ROWS, delimiter="\t"),
        as_csv(ROWS, quoting=csv.QUOTE_ALL),
        "sep=;\n" + as_csv(ROWS, delimiter=";"),
        "Feedback\nExported by the shop, 2026\n\n" + CLEAN,
        "Reviews,,\n,,\n" + CLEAN.replace("4\n", "4\n\n,,\n"),
        as_csv([{**row, "": ""} for row in ROWS]),
    ],
)
def test_csv_as_people_save_it(tmp_path, text, encoding):
    assert cells(written(tmp_path / "a.csv", text, encoding)) == ROWS


def test_gzip_and_damaged_gzip(tmp_path):
    path = tmp_path / "a.CSV.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert cells(path) == ROWS
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(DataError, match="gzip data is damaged"):
        cells(path)


def test_a_stray_byte_far_into_a_utf8_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(("id,text\n" + "1,naïve\n" * 20_000).encode() + "2,café\n".encode("cp1252"))
    assert {row["text"] for row in cells(path)} == {"naïve", "café"}


CELLS = st.text(st.sampled_from("ab ,;|\t\"'\n\\é€0"), min_size=1).filter(str.strip)


@given(st.lists(st.builds(lambda a, b: {"id": a, "text": b}, CELLS, CELLS), min_size=1), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, delimiter):
    assert cells(written(tmp_path_factory.mktemp("csv") / "a.csv", as_csv(rows, delimiter=delimiter))) == rows


def test_one_column_keeps_its_commas(tmp_path):
    path = written(tmp_path / "a.csv", 'Text\nGood, cheap\n"Bad, dear"\nFine; really\n')
    assert [row["Text"] for row in cells(path)] == ["Good, cheap", "Bad, dear", "Fine; really"]


def test_broken_rows_cost_only_themselves(tmp_path):
    path = written(tmp_path / "a.csv", 'id,text\n1,"a, b"\n2,"open\n3,"c, d"\n4,too,many\n5\n6,"e, f"\n7,"g, h"\n')
    rows = list(open_table(path).rows())
    assert [(row.line, bool(row.problem)) for row in rows] == [(n, n in (3, 5, 6)) for n in range(2, 9)]
    assert rows[3].cells == {"id": "4", "text": "too", "column_3": "many"}


def test_repeated_column_names_lose_nothing(tmp_path):
    assert cells(written(tmp_path / "a.csv", "text,x,x,\na,1,2,3\n")) == [
        {"text": "a", "x": "1", "x_3": "2", "column_4": "3"}
    ]


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["Export"], [], ["id", "text", "day"], [7, "NA", datetime.datetime(2026, 1, 2)], [8, "b"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx", sheet="data") == [
        {"id": "007", "text": "NA", "day": datetime.datetime(2026, 1, 2)},
        {"id": 8, "text": "b", "day": None},
    ]
    assert cells(tmp_path / "a.xlsx") == cells(tmp_path / "a.xlsx", sheet="Data")
    book.active.append(["Text"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match=r"\['Sheet', 'Data'\] with --sheet"):
        cells(tmp_path / "a.xlsx")


def test_parquet(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    assert cells(tmp_path / "a.parquet") == ROWS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,subject,details\n1,a,b\n", r"--text-column. The columns are \['id', 'subject', 'details'\]"),
        ("a.csv", "", "empty"),
        ("a.xlsx", "text", "not an xlsx file"),
        ("a.parquet", "text", "not a parquet file"),
        ("a.json", '[\n{"text": "a"}]', "Save it as JSON Lines"),
        ("a.txt", "\x89PNG\0\0\1", "not a text file"),
        pytest.param("a.txt", "a\n" + "b" * (MAX_ROW_CHARACTERS + 1), "line 2: the line is longer", id="long"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, text, message):
    with pytest.raises(DataError, match=message), open_source(written(tmp_path / name, text)):
        pass


def test_bad_json_lines_are_rows_with_a_reason(tmp_path):
    lines = [
        '{"text": "ok"}',
        "{oops",
        "[1]",
        '{"a": ' * 5000 + "1" + "}" * 5000,
        '{"text": "\\ud83d"}',
        '{"text": []}',
        "{}",
    ]
    with open_source(written(tmp_path / "a.jsonl", "\n".join(lines))) as source:
        problems = [item.problem for item in source]
    assert problems[0] is None
    reasons = ["not valid JSON", "not an object", "nested", "surrogate", "not text", "no field"]
    for line, (problem, reason) in enumerate(zip(problems[1:], reasons, strict=True), 2):
        assert problem.startswith(f"line {line}: ")
        assert reason in problem
