"""A session's table with its predictions, for Python or as `labelprop label` writes it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lp import tables
from lp.tables import Table, results
from lp.tables.edits import DISPLACED, joined

from .contents import cell_text
from .session import Session


def as_frame(session: Session) -> pd.DataFrame:
    contents = session.contents
    frame = contents.cells.copy()
    if contents.typed is not None:  # a file's cells are all text
        frame = frame.where(frame != "").reset_index(drop=True).infer_objects()
        for title, numbers in contents.features.select_dtypes("number").items():
            frame[title] = numbers.to_numpy()
    values = np.array([*session.labelling.values(), None], object)  # the code -1 picks None
    codes, confidence = _predictions(session)
    frame[contents.label_column] = pd.array(values[_labels_to_save(session)])
    columns = (pd.array(values[codes]), confidence)
    # Only the header matters here: it decides whether the new names need a number.
    header = Table(list(frame.columns), [], [], has_header=True, separator=None)
    titles = tables.with_columns(header, tables.ADDED, [], []).header[-2:]
    return frame.assign(**dict(zip(titles, columns, strict=True)))


def as_bytes(session: Session, *, workbook: bool) -> bytes:
    table = _with_results(session, _with_labels(session))
    return tables.to_workbook(table) if workbook else tables.to_csv([table.header, *table.rows])


def _labels_to_save(session: Session) -> np.ndarray:
    """A user's hidden labels are saved too. A Shape set saves only the labels on show."""
    return session.labelling.given if session.is_sample else session.labelling.kept


def _predictions(session: Session) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code and confidence. With no model, only the given labels have any."""
    given = session.labelling.given
    if session.outcome is None:
        return given, (given >= 0).astype(float)
    return session.outcome.predicted, session.outcome.F.max(axis=1)


def _with_labels(session: Session) -> Table:
    """In a file, a label that has not changed stays as it was typed."""
    contents = session.contents
    table = contents.typed or _table_of(contents.cells)
    index_columns = len(table.header) - contents.cells.shape[1]
    column = index_columns + list(contents.cells.columns).index(contents.label_column)
    codes = _labels_to_save(session)
    names = [*session.labelling.classes, ""]
    rows = [list(row) for row in table.rows]
    for row in np.flatnonzero((codes != contents.codes) | (contents.typed is None)):
        rows[row][column] = names[codes[row]]
    return replace(table, rows=rows)


def _table_of(cells: pd.DataFrame) -> Table:
    """An index that names the rows becomes the first column."""
    if not cells.index.equals(pd.RangeIndex(len(cells))):
        cells = cells.reset_index(allow_duplicates=True)
    rows = [list(map(cell_text, row)) for row in cells.itertuples(index=False, name=None)]
    lines = list(range(2, len(rows) + 2))
    return Table(list(map(str, cells.columns)), rows, lines, has_header=True, separator=",")


def _with_results(session: Session, table: Table) -> Table:
    names = [*session.labelling.classes, ""]
    codes, confidences = _predictions(session)
    predicted = [names[code] for code in codes.tolist()]
    if session.outcome is not None:
        is_predicted = codes != session.labelling.given
        shown = results.confidence_cells(confidences, codes, names[:-1], is_predicted, {})
        table = tables.with_columns(table, tables.ADDED, predicted, shown)
    review = _review_cells(session, predicted)
    return tables.with_columns(table, [results.REVIEW], review) if any(review) else table


def _review_cells(session: Session, predicted: list[str]) -> list[str]:
    """The marks that a later round needs, here or in the command, and the file's own notes."""
    cells = [""] * len(predicted)
    for mark in (results.SUGGESTED, results.CORRECTED, results.DOUBTED):
        for row in session.labelling.marked(mark):
            cells[row] = joined(cells[row], mark)
    earlier = session.contents.earlier
    for row, note in earlier.notes.items():
        cells[row] = joined(cells[row], note)
    for row, typed in earlier.unverified.items():
        if typed != predicted[row]:
            cells[row] = joined(cells[row], DISPLACED + typed)
    return cells
