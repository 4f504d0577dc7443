"""The guide's code runs as it stands, and does what its text says."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "guide.md"


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, *others = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    names = {}
    exec(first, names)
    labels, expert = names["labels"], names["expert"]
    assert (labels.dropna() != expert[labels.notna()]).sum() == 1
    exec("\n".join(others), names)

    assert labels.dropna().equals(expert[labels.notna()])
    assert labels.count() == 60
    accepted = names["accepted"]
    assert len(accepted) > 300
    assert (accepted.diagnosis == expert[accepted.index]).mean() > 0.95
    assert names["again"].score(names["table"], expert) > 0.93
