"""An English utterance's sentiment, toxicity and key terms, each from a library."""

from dataclasses import dataclass

from profanity_check import predict_prob
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
from yake import KeywordExtractor

_SENTIMENT = SentimentIntensityAnalyzer()


@dataclass
class Analysis:
    sentiment: float  # from -1 to 1
    toxicity: float  # from 0 to 1
    key_terms: list[str]


def analyse(text: str) -> Analysis:
    terms = KeywordExtractor(n=2, top=5).extract_keywords(text)
    return Analysis(
        _SENTIMENT.polarity_scores(text)["compound"],
        float(predict_prob([text])[0]),
        [term for term, _ in terms],
    )
