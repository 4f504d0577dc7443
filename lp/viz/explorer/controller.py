"""Between one explorer's views and the state: actions go in, and calls to draw come out.

An action is quick, and is drawn at once. Its fit follows on the worker's thread, and is drawn when
it ends. Fits of labels that have changed again by then are never started.
"""

from collections.abc import Callable
from concurrent.futures import Future

from .state import fitting
from .state.files import FileSource
from .state.playback import Playback
from .state.session import Session
from .state.workspace import Dataset, Workspace

_USERS_ERRORS = (ValueError, OSError, MemoryError)
_PAUSE = 1.0  # seconds with no new label, before a provisional outcome is made final


class Controller:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace = workspace
        self.name = name
        self.tab = "Labels"  # the others' contents are made only once they are on show
        self.playback: Playback | None = None
        self.controls: list[Callable[[], None]] = []  # drawn after an action
        self.results: list[Callable[[], None]] = []  # drawn after a fit too
        self._is_drawing = False

    @property
    def dataset(self) -> Dataset:
        return self.workspace[self.name]

    @property
    def session(self) -> Session:
        if self.dataset.session is None:
            raise ValueError("the table could not be read")
        return self.dataset.session

    def show(self, name: str) -> None:
        dataset = self.workspace[name]
        self.name = name
        if dataset.is_sample or isinstance(dataset.source, FileSource):
            self.workspace.last_shown = name  # data from Python comes with its own call
        if dataset.session is None:
            dataset.read(dataset.choices)

    def act(self, action: Callable[[], object], report: Callable[[str], None]) -> None:
        """`report` gets the error, if any. Changes that drawing makes to a control are ignored."""
        with self.workspace.lock:
            if self._is_drawing:
                return
            try:
                action()
            except _USERS_ERRORS as error:
                report(str(error))
            except Exception as error:  # Jupyter would show it only in its log
                report(repr(error))
                raise
            finally:
                self.refresh()

    def refresh(self) -> None:
        with self.workspace.lock:
            self._draw(self.controls + self.results)
            if (session := self.dataset.session) is not None:
                self.workspace.worker.submit(lambda: self._catch_up(session))

    def when_settled[Result](self, use: Callable[[Session], Result]) -> Future[Result]:
        """Call `use` once the session's outcome is final, and for its latest labels."""
        session = self.session

        def settle() -> Result:
            while True:
                self._fit(session, quickly=False)
                with self.workspace.lock:
                    if session.failure:
                        raise ValueError(session.failure)
                    if not session.is_waiting:
                        result = use(session)
                        self._draw(self.results)
                        return result

        return self.workspace.worker.submit(settle)

    def _catch_up(self, session: Session) -> None:
        self._fit(session, quickly=True)
        self._prepare_playback(session)
        outcome = session.outcome
        if outcome and outcome.is_provisional and self.workspace.worker.stays_free(_PAUSE):
            self._fit(session, quickly=False)

    def _fit(self, session: Session, *, quickly: bool) -> None:
        with self.workspace.lock:
            question = session.question
            last = session.outcome
            is_due = last is not None and last.is_provisional and not quickly
            if not (session.is_waiting or is_due):
                return
        try:
            outcome = fitting.answer(question, last, quickly=quickly)
            with self.workspace.lock:
                session.accept(outcome)
                self._draw(self.results)
        except Exception as error:  # on this thread, nobody else would show it
            self._fail(session, question, error)

    def _prepare_playback(self, session: Session) -> None:
        question = session.question
        is_current = self.playback is not None and self.playback.question is question
        if is_current or self.tab != "The loop" or session.failure or not question.can_be_fitted:
            return
        try:
            playback = Playback(question)
            with self.workspace.lock:
                self.playback = playback
                self._draw(self.results)
        except Exception as error:
            self._fail(session, question, error)

    def _fail(self, session: Session, question: fitting.Question, error: Exception) -> None:
        with self.workspace.lock:
            if session.question is question:
                session.outcome = None
                session.failure = str(error) if isinstance(error, _USERS_ERRORS) else repr(error)
                self._draw(self.results)

    def _draw(self, views: list[Callable[[], None]]) -> None:
        self._is_drawing = True
        try:
            for draw in views:
                draw()
        finally:
            self._is_drawing = False
