"""What the explorer says about a session."""

import html

from lp.model.estimator import LabelPropagation
from lp.tables.cells import listed

from ..state.contents import LEFT_OUT
from ..state.session import Session
from .parts import as_html
from .scene import MOST_DOTS

BY_CLASS = "By class"


def plain_layout(session: Session) -> str:
    return "By columns" if session.points.X.shape[1] <= 2 else "By PCA"


def row_name(session: Session, row: int) -> str:
    return f"Row {session.contents.cells.index[row]}"


def hover(session: Session, row: int) -> str:
    return f"{row_name(session, row)}: {verdict(session, row)}"


def verdict(session: Session, row: int) -> str:
    """The row's label or prediction, and how sure that is."""
    outcome = session.outcome
    given = session.labelling.given[row]
    if given >= 0:
        text = f"labelled {session.labelling.classes[given]}"
        if outcome and outcome.question.codes[row] == given and row in outcome.doubts:
            text += f", to which the other rows give {1 - outcome.doubts[row]:.0%}"
        return text
    if outcome is None or outcome.question.codes[row] >= 0:
        return "no label"
    chances = outcome.F[row]
    return f"predicted {outcome.question.classes[chances.argmax()]}, confidence {chances.max():.0%}"


def status(session: Session) -> str:
    """As HTML."""
    given = session.labelling.given >= 0
    parts = [f"<b>{given.sum():,} of {len(given):,}</b> rows labelled."]
    outcome = session.outcome
    if session.failure:
        parts.append(f'<span role="alert" class="lp-warning">{as_html(session.failure)}</span>')
    elif outcome is not None:
        parts += _scores(session)
    elif session.is_waiting:
        parts.append("Fitting… The first fit after installing also compiles, and takes longer.")
    else:
        parts.append("Label rows of two classes to begin.")
    is_busy = str(session.is_waiting).lower()
    return f'<p role="status" aria-busy="{is_busy}">{" ".join(parts)}</p>'


def _scores(session: Session) -> list[str]:
    outcome = session.outcome
    assert outcome is not None
    parts = []
    hidden = (outcome.question.codes < 0).sum()
    if session.labelling.is_scored and hidden:
        wrong = session.wrong().sum()
        score = f"<b>{1 - wrong / hidden:.1%}</b> ({wrong:,} wrong)"
        parts.append(f"Accuracy on the hidden labels: {score}.")
    if outcome.accuracy is not None:
        line = str(outcome.accuracy)
        if not hidden:
            line = line.replace("the filled rows are", "new rows would be")
        parts.append(f"Estimate: {html.escape(line[0].lower() + line[1:])}")
    if isinstance(outcome.model, LabelPropagation):
        parts.append(f"Mean confidence {outcome.F.max(axis=1).mean():.2f}.")
        if unreached := (~outcome.model.reached_).sum():
            parts.append(f"No label reaches {unreached:,}.")
    return parts


def key(session: Session) -> str:
    """How to read the picture."""
    click = "show or hide its label" if session.is_sample else "see and label its row"
    marks = "◉ labelled, ✕ wrong" if session.labelling.is_scored else "◉ labelled"
    parts = [f"{marks}, ☆ the row in hand. Click a point to {click}. Drag a box to zoom in."]
    if session.by_class and session.outcome is not None:
        parts.append("Each island is a predicted class, so their gaps are no proof of accuracy.")
    elif far := session.projection.far.sum():
        parts.append(f"{far:,} far point(s) are drawn nearer than they are.")
    if len(session.places) > MOST_DOTS:
        parts.append(f"At most {MOST_DOTS:,} points are drawn at once.")
    return " ".join(parts)


def notes(session: Session) -> list[str]:
    """How the table was read."""
    contents = session.contents
    lines = list(contents.notes)
    if session.labelling.is_scored and not session.is_sample:
        lines.append(
            f"Every row has a label in {contents.label_column!r}. Those beyond “Labelled %” are "
            "hidden from the model, to score it, and are still saved. At 100 you can review all."
        )
    columns = session.points.columns
    is_used = columns.read_as != LEFT_OUT
    summary = f"Columns used: {listed(list(map(repr, columns.index[is_used])), 12)}."
    reasons = columns.note[~is_used].to_dict() | contents.left_out
    if reasons:
        summary += f" Not used: {listed([f'{k!r} ({why})' for k, why in reasons.items()], 8)}."
    return lines if session.is_sample else [*lines, summary]


def give_aways(session: Session) -> list[str]:
    columns = session.outcome.columns if session.outcome else None
    if columns is None:
        return []
    return [
        f"Column {title!r} gives the label away. If that is not meant, leave it out in the tab "
        "“Columns”."
        for title in columns.index[columns.gives_label_away]
    ]
