"""One reader for every subcommand: headers, quotes, encodings and workbooks."""

import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lp import tables
from lp.apps.kmeans import reading
from lp.tables import Hints, TableError

VALUES = np.random.default_rng(0).normal(0, 0.2, (20, 3)).round(3) + np.repeat([[1], [9]], 10, 0)


def streamed(content, **hints):
    batches = reading.batches(io.BytesIO(content), 64, lambda _: None, hints=Hints(**hints))
    return np.vstack(list(batches))


def lines_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("values", [VALUES, VALUES.round().astype(int)])
@pytest.mark.parametrize("first", ["name", "", "id"])
@pytest.mark.parametrize("years", [[2019, 2020], [2020], [2021, 2020, 2015]])
def test_a_header_of_years_is_no_cluster(labelprop, values, first, years):
    values = values[:, : len(years)]
    rows = [[f"town {chr(97 + i)}", *row] for i, row in enumerate(values)]
    done = labelprop("cluster", lines_of([[first, *years], *rows]), "-k", 2)
    centres = [line.split("centre ")[1].split(",") for line in done.out.splitlines()[20:]]
    assert_allclose(np.sort(np.array(centres, float), 0), values.reshape(2, 10, -1).mean(axis=1))


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("X", [VALUES, VALUES[:, :2], np.arange(120).reshape(20, 6) ** 2 % 17])
def test_pandas_default_column_names(X, index):
    content = pd.DataFrame(X).to_csv(index=index).encode()
    assert_allclose(streamed(content), X)
    assert len(tables.read(content).rows) == len(X)


@pytest.mark.parametrize("names", ["1,2,3", "450,520,610", "100,50,25", "0.25,0.5,0.75"])
def test_other_numbers_that_may_be_names_are_asked_about(labelprop, names):
    X = VALUES.round(4) + 1000.0001
    content = f"{names}\n{lines_of(X)}"
    assert "--header or --no-header" in labelprop("cluster", content, "-k", 2).err
    assert_allclose(streamed(content.encode(), header=True), X)
    assert len(streamed(content.encode(), header=False)) == 21


@pytest.mark.parametrize("first", ["1e13,1.1,0.9", "99999999,99999999,99999999", "1,1,1"])
def test_an_unusual_first_row_is_data(first):
    assert len(streamed(f"{first}\n{lines_of(VALUES)}".encode())) == 21


def test_a_small_table_with_a_header_of_numbers():
    rows = "a,1,1,1\nb,9,9,9\nc,1,2,1\nd,9,8,9\n"
    assert len(streamed(f"name,10,5,30\n{rows}".encode())) == 4
    with pytest.raises(TableError, match="--header or --no-header"):
        streamed(f"dose,10,20,30\n{rows}".encode())
    assert len(streamed(lines_of(np.arange(1, 19).reshape(6, 3)).encode())) == 6


def test_years_in_the_data_are_data():
    assert len(streamed(lines_of([1990 + i, 2010 + i % 7] for i in range(20)).encode())) == 20


@given(
    st.sampled_from(["", "x,y,z", "0,1,2", "2019,2020,2021"]),
    st.sampled_from(["", "Survey\n\n"]),
    st.sampled_from(["", "\n\n", "Total,100.5,100.5\n"]),
    st.sampled_from(",;\t| "),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([7, 1 << 20]),
)
def test_a_stream_and_a_whole_file_agree(header, title, end, separator, line_end, encoding, block):
    text = f"{title}{header}\n{lines_of(VALUES.round(4) + 1e-4)}{end}"
    content = text.replace(",", separator).replace("\n", line_end).encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lp.tables.streams._BLOCK", block)
        assert_allclose(streamed(content), VALUES + 1e-4, atol=1e-9)
        assert_allclose(np.array(tables.read(content).rows, float), VALUES + 1e-4, atol=1e-9)


def test_a_total_far_below_is_no_vector():
    rows = [["name", "x", "y"], *([["oak", 1.5, 2.5]] * 1000), ["Total", 1500, 2500]]
    assert streamed(lines_of(rows).encode()).tolist() == [[1.5, 2.5]] * 1000


def test_a_streams_memory_is_constant():
    file = io.BytesIO(lines_of(VALUES).encode() * 50_000)
    streamed(lines_of(VALUES).encode())  # compiles
    tracemalloc.start()
    rows = sum(map(len, reading.batches(file, 4096, print)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 1_000_000 and peak < 20e6 < len(file.getvalue()) * 1.2


def test_numpys_commented_header():
    np.savetxt(file := io.BytesIO(), VALUES, header="x y z")
    assert tables.read(file.getvalue()).header == ["x", "y", "z"]


NOTES = ['"best buy', 'a 5" pipe', 'pipe of 5"', '"good" value', '"', "plain", "", "a, b"]


@given(st.lists(st.sampled_from(NOTES), min_size=6, max_size=12), st.integers(0, 3))
def test_stray_quotes_in_a_tsv_stay_as_typed(notes, place):
    rows = [["x", "y", "label"], *([f"{i}.5", f"{i}.25", "ab"[i % 2]] for i in range(len(notes)))]
    for row, note in zip(rows, ["note", *notes], strict=True):
        row.insert(place, note)
    table = tables.read(lines_of(rows, "\t").encode())
    assert [table.header, *table.rows] == rows


@pytest.mark.parametrize("later", ['a 5" pipe', 'pipe of 5"'])
def test_stray_quotes_never_merge_rows(later):
    notes = ['"best buy', "plain", later, '"quoted"']
    rows = [["x", "note", "label"], *([f"{i}.5", note, "a"] for i, note in enumerate(notes))]
    assert tables.read(lines_of(rows, "\t").encode()).rows == rows[1:]
    assert len(streamed(lines_of(rows, "\t").encode())) == 4
    texts = tables.read(lines_of((row[1:] for row in rows), "\t").encode(), Hints(names=["note"]))
    assert texts.column(0) == notes
    with pytest.raises(TableError, match="row 2 .* quotes"):
        tables.read(lines_of(rows).encode())


TREES = "x,y,label\n1.5,2.5,Föhre\n3.5,4.5,Ulme\n1.4,2.4,\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Föhre", "„Fuß“", "«\u00a0café\u00a0»"])
def test_the_usual_encodings_need_no_option(encoding, name):
    content = TREES.replace("Föhre", name).encode(encoding)
    assert tables.read(content).rows[0][2] == name
    assert tables.read(content, Hints(encoding=encoding)).rows[0][2] == name


@pytest.mark.parametrize("name", ["Föhre", "сосна", "松树", "it’s"])
@pytest.mark.parametrize(("place", "line"), [(b"y", 1), (b"2.5", 2), (b"Ulme", 3)])
def test_a_stray_byte_does_not_garble_utf8(labelprop, name, place, line):
    content = TREES.replace("Föhre", name).encode().replace(place, place + b"\xa0")
    for command, *options in ["label"], ["cluster", "-k", 2], ["embed"]:
        done = labelprop(command, content, *options, file="in.txt")
        assert done.status == 1 and f"line {line} " in done.err and "--encoding" in done.err


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ("cp1252", "utf-8"),
        ("utf-8", "ascii"),
        ("utf-16", "utf-8"),
        ("utf-8-sig", "cp1252"),
        ("utf-16-le", "latin-1"),
        ("utf-8", "utf-16"),
        ("utf-8", "klingon"),
    ],
)
def test_an_encoding_that_does_not_fit_is_an_error(labelprop, saved, named):
    done = labelprop("label", TREES.encode(saved), "--encoding", named)
    assert done.status == 1 and "--encoding" in done.err


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-be"])
def test_another_encoding_can_be_named(labelprop, encoding):
    content = TREES.replace("Föhre", "сосна").encode(encoding)
    assert "1.4,2.4,,сосна" in labelprop("label", content, "--encoding", encoding).out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_blocks(monkeypatch, encoding, line_end):
    monkeypatch.setattr("lp.tables.streams._BLOCK", 16)
    # In UTF-16, these characters hold the bytes of a line feed.
    text = f"\u0a41\u4100\u010a{line_end}" * 30 + "\0"
    with pytest.raises(TableError, match="line 31 "):
        tables.read(text.encode(encoding))


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_merged_label_counts_in_each_row():
    rows = [["Trees"], ["x", "y", "z", "label"], *VALUES.tolist()]
    rows[2].append("oak")
    rows[-1].append("elm")
    table = tables.read(workbook(rows, "A1:D1", "D3:D7"))
    assert table.column(3) == ["oak"] * 5 + [""] * 14 + ["elm"]


def test_formulas_with_no_stored_value_are_named(labelprop):
    rows = [["x", "y", "label"], [1, "=A2*2", "a"], [2, "=A3*2", "b"], [3, "=A4*2"]]
    done = labelprop("label", workbook(rows))
    assert done.status == 1
    assert "cell B2 holds a formula" in done.err and "spreadsheet program" in done.err
    rows = [["x", "label"], [1.5, "a"], [2.5, "b"], ["Total", "=SUM(A2:A3)"]]
    assert len(tables.read(workbook(rows)).rows) == 2
