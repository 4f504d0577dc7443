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
    "word2vec": {"reviews": 1000, "epochs": 1, "seeds": 2, "sizes": [100, 1000], "table": 10_000},
    "slim": {"items": 300, "rounds": 1, "large": [2000, 2000, 30_000]},
    "fbeta": {"draws": 2},
    "lookup": {"size": 3000, "queries": 1},
    "intents": {"sets": ["Banking77"], "shots": [5], "draws": 1},
    "service": {"every": 10, "asked": 20},
}
