"""The data sets that were opened in this process. They outlive any one explorer."""

import threading
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from lp import datasets
from lp.runtime.files import replacing

from .contents import Choices, Source
from .frames import FrameSource
from .labelling import History
from .session import Session
from .worker import Worker


class Dataset:
    """It has no `session` until it can be read as the `choices` say."""

    def __init__(self, source: Source, *, is_sample: bool = False) -> None:
        self.source = source
        self.is_sample = is_sample
        self.choices = Choices()
        self.titles: list[str] = []
        self.session: Session | None = None
        # Each label column has its own edits. So has each reading that gives other rows.
        self._histories: dict[tuple[str | None, int, str], History] = defaultdict(History)

    def read(self, choices: Choices) -> None:
        """Choices that fail leave a session as it is. With none, they are kept to be added to."""
        before = self.session
        if before is None:
            self.choices = choices
            self.titles = self.source.titles(choices)
        contents = self.source.read(choices)
        history = self._histories[choices.sheet, len(contents.cells), contents.label_column]
        session = Session(contents, history, choices.read_as, is_sample=self.is_sample)
        if before is not None:
            session.use(replace(before.method, alpha=None))
            session.show_labels(before.labelling.percent, before.labelling.draw)
        self.session = session
        self.choices = choices
        edited = [title for (_, _, title), other in self._histories.items() if other.edits]
        self.titles = list(dict.fromkeys([*contents.cells.columns, *edited]))

    def read_column_as(self, title: str, kind: str | None) -> None:
        kinds = {other: known for other, known in self.choices.read_as.items() if other != title}
        self.read(replace(self.choices, read_as=kinds | {title: kind} if kind else kinds))


class Workspace:
    """Whoever reads or changes a session holds the `lock`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.worker = Worker()
        self.last_shown = "Spiral"
        self._datasets: dict[str, Dataset] = {}
        self._written: set[Path] = set()

    def names(self) -> list[str]:
        return [*(name for name in self._datasets if name not in datasets.NAMES), *datasets.NAMES]

    def add(self, name: str, source: Source) -> str:
        """The name that the source goes by. One that is here already keeps its edits."""
        for known, dataset in self._datasets.items():
            if not dataset.is_sample and dataset.source == source:
                return known
        numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
        free = next(other for other in numbered if other not in self.names())
        self._datasets[free] = Dataset(source)
        return free

    def open(self, name: str, source: Source) -> str:
        """Like `add`, but a source that cannot be read is an error, and is not kept."""
        name = self.add(name, source)
        dataset = self._datasets[name]
        if not dataset.titles:
            try:
                dataset.read(dataset.choices)
            except Exception:
                del self._datasets[name]
                raise
        return name

    def __getitem__(self, name: str) -> Dataset:
        if name not in self._datasets:
            self._datasets[name] = Dataset(FrameSource.of(*datasets.load(name)), is_sample=True)
        return self._datasets[name]

    def write(self, name: str | Path, content: bytes) -> Path:
        """Only a file that was written here is replaced."""
        path = Path(name).expanduser().resolve()
        if path.exists() and path not in self._written:
            raise ValueError(f"{name} exists already: choose another name")
        with replacing(path) as draft:
            draft.write_bytes(content)
        self._written.add(path)
        return path


@cache
def shared() -> Workspace:
    return Workspace()
