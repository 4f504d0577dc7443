"""Made-up support messages, from templates. Only three kinds have labels."""

from itertools import product

OPENINGS = ["", "Hello, ", "Please help: ", "Hi there. ", "Quick question, ", "Sorry, but "]
KINDS = {
    "card": ("my card {}", "is lost", "was stolen", "went missing", "is gone", "has vanished"),
    "=fee": ("why was I charged {}", "a fee", "an extra fee", "a second fee", "this fee", "more"),
    "login": ("I cannot {}", "log in", "sign in", "log in online", "sign in today", "log on"),
    None: ("is the {} pizza vegan", "cheese", "mushroom", "large", "garlic", "tomato"),
}
TEXTS, TRUTH = zip(
    *(
        (opening + form.format(filling), kind)
        for kind, (form, *fillings) in KINDS.items()
        for opening, filling in product(OPENINGS, fillings)
    ),
    strict=True,
)
LABELS = [kind if row % 30 in (0, 8, 16, 24) else None for row, kind in enumerate(TRUTH)]
NEW = {
    "Hi, my card was stolen!": "card",
    "why was I charged a fee?": "=fee",
    "I cannot sign in": "login",
}
