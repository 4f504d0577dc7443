"""A generated table with an ID, a number, a category and a text, for the explorer's tests."""

import numpy as np
import pandas as pd

_WORDS = {
    "R&D": ["prototype", "sensor", "firmware", "experiment", "patent", "circuit"],
    "<b>Sales": ["invoice", "discount", "customer", "quote", "order", "contract"],
}


def inbox(size=150):
    """The table, and each row's class."""
    random = np.random.default_rng(0)
    truth = random.choice(list(_WORDS), size)
    is_sale = truth == "<b>Sales"
    table = pd.DataFrame(
        {
            "id": np.arange(size) + 1000,
            "amount": random.normal(2000 + 3000 * is_sale, 600).round(),
            "site": np.where(is_sale ^ (random.random(size) < 0.1), "shop", "lab"),
            "message": [f"About the {' '.join(random.choice(_WORDS[name], 5))}" for name in truth],
        }
    )
    return table, truth
