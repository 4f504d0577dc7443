"""Stochastic gradient descent on one stretch of the corpus.

An example is some input words and a target. With h the mean of their vectors and u the output
vectors, its loss is -log s(u_target . h) - sum over negatives of log s(-u_negative . h), where s is
the logistic function. Skip-gram makes an example of each word in a window; CBOW, one of them all.
Threads share both tables with no locks (Hogwild).
"""

from typing import NamedTuple

import numpy as np

from lp.runtime.compiler import jit
from lp.runtime.floats import decay

from .arithmetic import GROUP, learn, mix_rows, prefetch_row, score
from .sampling import draw, random_bits, uniform

BREAK = -1  # between sentences
_AHEAD = 2  # examples, whose rows are fetched while this one is worked on
_EXAMPLES = 1024  # listed at a time


class Vocabulary(NamedTuple):
    ids: np.ndarray  # each token's word
    chances: np.ndarray  # each token's chance to be kept
    alias: np.ndarray  # the table that negatives are drawn from


@jit
def _subsample(
    tokens: np.ndarray, ids: np.ndarray, keep: np.ndarray, seed: np.uint64
) -> np.ndarray:
    """The words that are kept, with a BREAK added at each end."""
    kept = np.empty(len(tokens) + 2, np.int32)
    count = 1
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
    rate: np.float32,
) -> float:
    """Example e has the inputs words[start:end] but for `centre`. Returns the sum of the losses."""
    stride = len(targets) // len(examples)
    one = np.float32(1)
    work = np.zeros((2, inputs.shape[1]), np.float32)  # h, and its error
    scores = np.empty(8, np.float32)
    steps = np.empty(8, np.float32)
    signs = np.zeros(stride, np.float32)  # 0 for the targets that only fill up a group
    signs[0] = 1
    signs[1 : negatives + 1] = -1
    loss = 0.0
    product = 1.0
    for e in range(len(examples)):
        start = examples[e, 0]
        end = examples[e, 1]
        centre = examples[e, 2]
        ahead = min(e + _AHEAD, len(examples) - 1)
        prefetch_row(inputs, words[examples[ahead, 1] - 1])
        for slot in range(negatives + 1):
            prefetch_row(outputs, targets[ahead * stride + slot])
        share = one / np.float32(end - start - (start <= centre < end))
        keep = np.float32(0)  # the first input overwrites h
        for at in range(start, end):
            if at != centre:
                mix_rows(work, 0, keep, inputs, words[at], share)
                keep = one
        mix_rows(work, 1, 0, work, 0, 0)  # clears the error
        for slot in range(0, stride, GROUP):
            first = e * stride + slot
            score(outputs, targets, first, work, scores)
            for i in range(GROUP):
                # A negative that happens to be the true word is skipped.
                counts = (slot + i == 0) | (targets[first + i] != words[centre])
                sign = signs[slot + i] * np.float32(counts)
                margin = sign * scores[i]
                odds = decay(abs(margin))
                steps[i] = rate * sign * (odds if margin > 0 else one) / (one + odds)
                product *= one + abs(sign) * odds
                loss += float(max(-margin, np.float32(0)))
            learn(outputs, targets, first, work, steps)
            if product > 1e200:  # one logarithm serves hundreds of terms
                loss = loss + np.log(product)
                product = 1.0
        for at in range(start, end):
            if at != centre:
                mix_rows(inputs, words[at], one, work, 1, one)
    return loss + np.log(product)


@jit
def train(
    inputs: np.ndarray,
    outputs: np.ndarray,
    vocabulary: Vocabulary,
    tokens: np.ndarray,
    window: int,
    negatives: int,
    rate: np.float32,
    seed: np.uint64,
    *,
    cbow: bool,
) -> tuple[float, int]:
    """Returns the sum of the losses, and the number of examples."""
    ids, keep, alias = vocabulary
    words = _subsample(tokens, ids, keep, random_bits(seed, 0))
    stride = (negatives + GROUP) // GROUP * GROUP  # an example's targets, in whole groups
    width_seed = random_bits(seed, 1)
    examples = np.empty((_EXAMPLES + 2 * window, 3), np.int64)
    targets = np.empty(len(examples) * stride, np.int32)
    loss = 0.0
    total = 0
    count = 0
    for centre in range(len(words)):
        if words[centre] != BREAK:
            reach = 1 + int(uniform(width_seed, centre) * window)
            start = centre
            end = centre + 1
            while centre - start < reach and words[start - 1] != BREAK:
                start -= 1
            while end - centre <= reach and words[end] != BREAK:
                end += 1
            # CBOW takes the window as one example. Skip-gram takes each word but the centre.
            step = end - start if cbow else 1
            for at in range(start, end, step):
                examples[count, 0] = at
                examples[count, 1] = at + step
                examples[count, 2] = centre
                count += step > 1 or at != centre
        if count >= _EXAMPLES or (count > 0 and centre == len(words) - 1):
            some = targets[: count * stride]
            draw(alias, random_bits(seed, 2 + centre), some)
            for e in range(count):
                some[e * stride] = words[examples[e, 2]]
                for spare in range(negatives + 1, stride):  # padding, by a row that is in cache
                    some[e * stride + spare] = some[e * stride]
            loss += _descend(inputs, outputs, words, examples[:count], some, negatives, rate)
            total = total + count
            count = 0
    return loss, total
