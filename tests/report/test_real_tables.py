import numpy as np
import pandas as pd

from notebooks.support import real_tables


def test_a_draw_has_every_class_and_follows_their_sizes():
    y = np.repeat([0, 1, 2], [900, 95, 5])
    given = real_tables.draw(y, 20, seed=0)
    counts = np.bincount(given[given >= 0])
    assert np.array_equal(given[given >= 0], y[given >= 0])
    assert counts.sum() == 60
    assert counts[0] > 45
    assert counts[2] >= 1


def test_a_table_from_openml_is_sampled_and_loses_its_tiny_classes(monkeypatch):
    y = pd.Series(["a", "b"] * 2000 + ["rare"] * 3, dtype="category")
    table = pd.DataFrame({"is_b": y == "b"})
    monkeypatch.delenv("LP_DATA", raising=False)
    monkeypatch.setattr(real_tables.sk, "fetch_openml", lambda **options: (table, y))
    found, classes = real_tables.load.__wrapped__("vote")
    assert 2997 <= len(found) <= 3000
    assert np.array_equal(found.is_b, classes)
