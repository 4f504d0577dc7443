"""Each app's notebook, and its parameters under `make apps QUICK=1`."""

PARAMETERS = {
    "text": {"sets": ["Film reviews"], "dimensions": [20], "draws": 1, "most": 1000},
    "kmeans": {
        "size": 15_000,
        "k": 8,
        "seeds": 1,
        "rounds": 1,
        "batch_sizes": [256, 4096],
        "budgets": [10],
        "draws": 2,
    },
}
