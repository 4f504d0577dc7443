"""Stochastic gradient descent on one stretch of the corpus.

An example is some input words and a target. With h the mean of their vectors and u the output
vectors, its loss is -log s(u_target . h) - sum over negatives of log s(-u_negative . h), where s is
the logistic function. Skip-gram makes an example of each word in a window; CBOW, one of them all.
Threads share both tables with no locks (Hogwild).
"""

from typing import Any

import numpy as np

from lp.runtime.compiler import jit
from lp.runtime.floats import decay

from .arithmetic import GROUP, learn, mix_rows, prefetch_row, score
from .sampling import draw, random_bits, uniform

BREAK = -1  # between sentences
_AHEAD = 2  # examples, whose rows are fetched while this one is worked on
_EXAMPLES = 1024  # listed at a time


@jit
def _subsample(tokens: np.ndarray, ids: np.ndarray, keep: np.ndarray, seed: Any) -> np.ndarray:
    kept, count = np.empty(len(tokens) + 2, np.int32), 1
    kept[0] = BREAK
    for i, token in enumerate(tokens):
        kept[count] = BREAK if token == BREAK else ids[token]
        count += token == BREAK or uniform(seed, i) < keep[token]
    kept[count] = BREAK
    return kept[: count + 1]


@jit
def _descend(
    inputs: np.ndarray,
    outputs: np.ndarray,
    words: np.ndarray,
    examples: np.ndarray,
    targets: np.ndarray,
    negatives: int,
    rate: Any,
) -> float:
    """Example e has the inputs words[start:end] but for `centre`. Returns the sum of the losses."""
    stride, one = len(targets) // len(examples), np.float32(1)
    work = np.zeros((2, inputs.shape[1]), np.float32)  # h, and its error
    scores, steps = np.empty(8, np.float32), np.empty(8, np.float32)
    signs = np.empty(stride, np.float32)
    for slot in range(len(signs)):
        signs[slot] = 1 if slot == 0 else -1 if slot <= negatives else 0
    loss, product = 0.0, 1.0
    for e in range(len(examples)):
        start, end, centre = examples[e, 0], examples[e, 1], examples[e, 2]
        if e + _AHEAD < len(examples):
            prefetch_row(inputs, words[examples[e + _AHEAD, 1] - 1])
            for slot in range(negatives + 1):
                prefetch_row(outputs, targets[(e + _AHEAD) * stride + slot])
        share, keep = one / np.float32(end - start - (start <= centre < end)), np.float32(0)
        for at in range(start, end):
            if at != centre:
                mix_rows(work, 0, keep, inputs, words[at], share)
                keep = one
        mix_rows(work, 1, 0, work, 0, 0)
        for slot in range(0, stride, GROUP):
            first = e * stride + slot
            score(outputs, targets, first, work, scores)
            for i in range(GROUP):  # a negative that is the true word is passed over
                sign = signs[slot + i] * np.float32(
                    (slot + i == 0) | (targets[first + i] != words[centre])
                )
                margin = sign * scores[i]
                odds = decay(abs(margin))
                steps[i] = rate * sign * (odds if margin > 0 else one) / (one + odds)
                product *= one + abs(sign) * odds
                loss += float(max(-margin, np.float32(0)))
            learn(outputs, targets, first, work, steps)
            if product > 1e200:  # one logarithm serves hundreds of terms
                loss, product = loss + np.log(product), 1.0
        for at in range(start, end):
            if at != centre:
                mix_rows(inputs, words[at], one, work, 1, one)
    return loss + np.log(product)


@jit
def train(
    inputs: np.ndarray,
    outputs: np.ndarray,
    vocabulary: Any,
    tokens: np.ndarray,
    cbow: bool,
    window: int,
    negatives: int,
    rate: Any,
    seed: Any,
) -> tuple[float, int]:
    """The sum of the losses, and the number of examples.

    `vocabulary` is each token's word, each token's chance to be kept, and the negatives' table.
    """
    ids, keep, alias = vocabulary
    words = _subsample(tokens, ids, keep, random_bits(seed, 0))
    stride, widths = -(-(negatives + 1) // GROUP) * GROUP, random_bits(seed, 1)
    examples = np.empty((_EXAMPLES + 2 * window, 3), np.int64)
    targets = np.empty(len(examples) * stride, np.int32)
    loss, total, count = 0.0, 0, 0
    for centre in range(len(words)):
        if words[centre] != BREAK:
            reach = 1 + int(uniform(widths, centre) * window)
            start, end = centre, centre + 1
            while centre - start < reach and words[start - 1] != BREAK:
                start -= 1
            while end - centre <= reach and words[end] != BREAK:
                end += 1
            for at in range(start, start + (end - start > 1) if cbow else end):
                examples[count, 0], examples[count, 1] = at, end if cbow else at + 1
                examples[count, 2] = centre
                count += cbow or at != centre
        if count >= _EXAMPLES or (count > 0 and centre == len(words) - 1):
            some = targets[: count * stride]
            draw(alias, random_bits(seed, 2 + centre), some)
            for e in range(count):
                some[e * stride] = words[examples[e, 2]]
                for spare in range(negatives + 1, stride):  # a row that is in the cache anyway
                    some[e * stride + spare] = some[e * stride]
            loss += _descend(inputs, outputs, words, examples[:count], some, negatives, rate)
            total, count = total + count, 0
    return loss, total
