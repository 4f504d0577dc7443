import csv
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lp import cli, tables
from lp.tables.numbers import parse_column

HEADER = ["id", "width", "height", "note", "label"]


@pytest.fixture
def rows(blobs):
    X, _, partial = blobs
    names = np.array(["NA", "Élm", ""])[partial]
    return [
        [f"{i:03}", f"{x:.4f}", f"{y:.4f}", "a, b", name]
        for i, ((x, y), name) in enumerate(zip(X, names, strict=True))
    ]


def text_of(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


@pytest.fixture
def label(tmp_path, capsysbinary):
    """Run the command on some content: its exit status, its rows and its messages."""

    def run(content, *options):
        content = text_of(content) if isinstance(content, list) else content
        (file := tmp_path / "table").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        status = cli.main(["label", str(file), *map(str, options)])
        out, err = capsysbinary.readouterr()
        return status, list(csv.reader(io.StringIO(out.decode(), newline=""))), err.decode()

    return run


def predictions(result):
    assert result[0] == 0, result[2]
    return [row[-2] for row in result[1][1:]]


EXPECTED = ["NA"] * 40 + ["Élm"] * 40


def test_cells_come_back_as_typed_and_the_columns_are_reported(label, rows):
    result = _, out, messages = label([HEADER, *rows])
    assert predictions(result) == EXPECTED
    assert [row[:-2] for row in out] == [HEADER, *rows]
    assert out[0][-2:] == ["predicted_label", "confidence"]
    assert "Numbers: 'width', 'height'." in messages
    assert "Not used: 'id' (" in messages and "'note' (" in messages


def test_propagation_alone_uses_the_numbers(label, rows):
    result = _, _, messages = label([HEADER, *rows], "--kernel", "auto")
    assert predictions(result) == EXPECTED
    assert "Features: 'width', 'height', in their own units" in messages
    assert "'id' (an ID), 'note' (text)" in messages


def workbook(rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Trees"],
        [],
        HEADER,
        *([int(r[0]), float(r[1]), float(r[2]), r[3], r[4] or None] for r in rows),
    ]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(out)
    return out.getvalue()


SAVED_AS = {
    "tabs in UTF-16": lambda rows: text_of([HEADER, *rows], "\t").encode("utf-16"),
    "byte-order mark": lambda rows: text_of([HEADER, *rows]).encode("utf-8-sig"),
    "Windows, decimal commas": lambda rows: (
        text_of([HEADER, *rows], ";").replace(".", ",").encode("cp1252")
    ),
    "titles and empty rows": lambda rows: [
        ["Trees", "2024"],
        [],
        HEADER,
        *rows[:9],
        [""] * 5,
        [],
        *rows[9:],
    ],
    "spaces and case": lambda rows: [
        [name.upper() for name in HEADER],
        *rows[:-1],
        [f" {c} " for c in rows[-1][:4]] + [" éLM "],
    ],
    "no header, short rows": lambda rows: "\n".join(
        " ".join([*r[1:3], r[4]]).strip() for r in rows
    ),
    "pandas": lambda rows: [["", "0", "1", "label"], *([int(r[0]), *r[1:3], r[4]] for r in rows)],
    "label first, under any name": lambda rows: [
        ["tree", "a", "b"],
        *([r[4], *r[1:3]] for r in rows),
    ],
    "large units": lambda rows: [
        HEADER,
        *([*r[:2], f"{float(r[2]) * 1e6:,.0f}", *r[3:]] for r in rows),
    ],
    "shuffled row numbers": lambda rows: [
        ["n", *HEADER[1:]],
        *([i * 37 % 80, *r[1:]] for i, r in enumerate(rows)),
    ],
    "a total below": lambda rows: [HEADER, *rows, ["Total", "120.5", "-3.2", "", ""]],
    "no header, notes above": lambda rows: [["Source:", "lab"], *([*r[1:3], r[4]] for r in rows)],
    "xlsx": workbook,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_people_save_them(label, rows, form):
    assert predictions(label(SAVED_AS[form](rows))) == EXPECTED


def test_a_workbooks_padded_number_stays_padded(label, rows):
    assert label(workbook(rows))[1][1][0] == "000"


def test_formulas_are_escaped_and_numbers_are_not(label, rows):
    typed = ["=1+1", "@SUM(A1)", " +cmd", "-1+1", "-1,5", "+5", "-1e-3", "-5%", "-"]
    for row, cell in zip(rows, typed, strict=False):
        row[3] = cell
    out = label([HEADER, *([*r[:4], r[4].replace("NA", "=A1")] for r in rows)])[1]
    assert [row[3] for row in out[1:10]] == [f"'{cell}" for cell in typed[:4]] + typed[4:]
    assert out[1][-2] == "'=A1"


@pytest.mark.parametrize("row", [0, 30])
@pytest.mark.parametrize(
    ("cell", "options"),
    [
        *((cell, []) for cell in ["oops", "inf", "1e999", "1_0", "1,5"]),
        *((cell, ["--kernel", "auto"]) for cell in ["oops", "", "nan"]),
    ],
)
def test_a_bad_cell_is_named_and_the_old_output_survives(label, rows, tmp_path, cell, options, row):
    (out := tmp_path / "out.csv").write_text("old")
    rows[row][2] = cell
    status, _, messages = label([HEADER, *rows], "-o", out, *options)
    assert status == 1
    assert f"row {row + 2}, column 'height'" in messages
    assert out.read_text() == "old"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("x,y,label\n", "no rows below"),
        (b"\x89PNG\0\0", "not text"),
        (b"PK\x03\x04 cut off", "not a readable xlsx"),
        ('x,y,label\n1,2,"a\n3,4,b\n', "row 2 cannot be split"),
        ("x,y,label\n1,2,a\n3,4,5,b\n1,1,\n", "row 3 has 4 cells"),
        ("x,y,label\n1,2,\n3,4,\n", "has no label"),
        ("x,y,label\n1,2,a\n3,4,\n", "only the class 'a'"),
        ("x,y,label\n1,2,-1\n3,4,1\n3,5,\n", "--unlabeled ''"),
        ("x;y;label\n1.234;2;a\n3.456;4;b\n5;5;\n", "--decimal"),
        ("?1\t2\t\n3\t4\ta\n5\t1\tb\n2\t2\t\n", "row 1, column 1"),
        ("x,y,z\n1,2,a\n3,4,b\n", "--label-column"),
        ("label\na\nb\n-1\n", "no column is a usable feature"),
    ],
)
def test_an_unusable_table_says_why(label, content, message):
    status, out, messages = label(content)
    assert (status, out) == (1, [])
    assert message in messages


def test_options_choose_columns_and_model(label, rows):
    options = [
        "--label-column",
        "LABEL",
        "--features",
        "2,Height",
        "--unlabeled",
        "?",
        "--kernel",
        "knn",
        "--spreading",
        0.9,
    ]
    assert (
        predictions(label([HEADER, *([*r[:4], r[4] or "?"] for r in rows)], *options)) == EXPECTED
    )


def test_its_own_output_can_be_labelled_again(label, rows):
    first = label([HEADER, *rows])[1]
    assert label(first)[1] == first


def test_plot_and_output_files(label, rows, tmp_path):
    table = [HEADER, *([*r[:4], r[4].replace("NA", r"$\oops$")] for r in rows)]
    assert label(table, "-o", tmp_path / "out.csv", "--plot", tmp_path / "out.png")[:2] == (0, [])
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "out.csv").read_bytes().splitlines()) == 81
    assert "different files" in label(table, "-o", tmp_path / "table")[2]


def test_python_m_lp_reads_standard_input(rows):
    done = subprocess.run(
        [sys.executable, "-m", "lp", "label", "-"],
        input=text_of([HEADER, *rows]).encode(),
        capture_output=True,
    )
    assert (done.returncode, done.stdout.count(b"\n")) == (0, 81)


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1), st.sampled_from(["{!r}", "{:,.3f}", "{:+.4E}"])
)
def test_numbers_in_either_convention(values, form):
    cells = [form.format(value) for value in values]
    expected = [float(cell.replace(",", "")) for cell in cells]
    assert parse_column(cells, ".").tolist() == expected
    assert (
        parse_column([cell.translate(str.maketrans(".,", ",.")) for cell in cells], ",").tolist()
        == expected
    )


# A quoted cell whose lines hold numbers between separators could be rows between two stray quotes.
NOTES = st.text('ab1 ,;"\r\té|', min_size=1) | st.text('ab ,;"\n\r\té|', min_size=1)


@given(st.lists(NOTES, min_size=3, max_size=9), st.sampled_from(",;\t"))
@example([" a", "b, ", "c"], ",")
@example(["1", "1", "\n1;"], ";")
@example(["1", "1", "note\n1,"], ",")
@example(["1", "1", "a\n1\tb"], "\t")
def test_any_text_survives_reading_and_writing(notes, separator):
    rows = [
        ["x", "y", "note", "label"],
        *([f"{i}.5", f"{i}.25", note, "a"] for i, note in enumerate(notes)),
    ]
    table = tables.read(text_of(rows, separator).encode())
    written = tables.to_csv([table.header, *table.rows]).decode()
    assert list(csv.reader(io.StringIO(written, newline=""))) == rows
