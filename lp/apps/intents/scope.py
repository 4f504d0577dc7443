"""When to answer "none of these": how far a text may lie from the pool, and still be in scope."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

DEFAULT_RATE = 0.05
MOST_RATE = 0.5
_RATES = np.linspace(0, MOST_RATE, 101)
_CAUTION = 1.3  # standard errors, by which a small pool's quantile is lowered
_USUAL_REACH = 0.42  # of the way from unrelated texts to the pool's own, at the default rate

# They show how near to a pool a text comes by chance. It does no harm if a few are in scope.
UNRELATED = [
    "The river freezes over by the middle of January.",
    "How many moons does Saturn have?",
    "She painted the kitchen a pale shade of green.",
    "Tell me a story about a dragon.",
    "Whales sing to each other across great distances.",
    "Who won the chess championship last year?",
    "The committee postponed its vote until the spring.",
    "I think the second album was better than the first.",
    "What is the boiling point of ethanol?",
    "Prune the roses before the first buds appear.",
    "My grandmother grew up on a sheep farm.",
    "Why did the Roman Empire fall?",
    "The goalkeeper saved two penalties in the final.",
    "Can you teach me to juggle?",
    "Volcanic soil is good for growing grapes.",
    "How do bees make honey?",
    "The orchestra rehearses in an old church.",
    "I would like to learn to sail one day.",
    "What does this poem mean?",
    "A triangle's angles add up to two right angles.",
    "The children built a fort out of cushions.",
    "Where do penguins go in the winter?",
    "He knitted a scarf for each of his cousins.",
    "Is it safe to swim near jellyfish?",
    "The castle was rebuilt after a fire.",
    "Show me how to fold a paper crane.",
    "Fog rolled in from the hills at dusk.",
    "Which actor played the detective in that film?",
    "Our neighbours are getting married in a barn.",
    "How deep is the ocean?",
]


@dataclass
class Scope:
    least_cosines: np.ndarray  # to the nearest representative, at even steps of the refusal rate

    @classmethod
    def learn(cls, own: np.ndarray, unrelated: np.ndarray) -> Self:
        """From the cosines that the pool's texts would have if they were new, and `UNRELATED`'s.

        A quantile of the pool alone is too strict if its texts are few, or more alike than later
        ones will be. So a text that is far nearer than unrelated ones are is never refused.
        """
        errors = np.sqrt(_RATES * (1 - _RATES) / len(own))
        quantiles = np.quantile(own, np.maximum(_RATES - _CAUTION * errors, 0), method="lower")
        by_chance = np.median(unrelated)
        reach = _USUAL_REACH * (_RATES / DEFAULT_RATE) ** (1 / 3)
        return cls(np.minimum(quantiles, by_chance + reach * (np.median(own) - by_chance)))

    def least_cosine(self, rate: float) -> float:
        rates = np.linspace(0, MOST_RATE, len(self.least_cosines))
        return float(np.interp(rate, rates, self.least_cosines))


def checked_rate(rate: object) -> float:
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 <= float(rate) <= MOST_RATE:
        raise ValueError(f"the refusal rate must be a share from 0 to {MOST_RATE}, not {rate!r}")
    return float(rate)
