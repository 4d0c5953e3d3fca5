"""How likely a text is in each language, by py3langid."""

from bleuprint.languages.tags import language_of


def language_scores(text: str) -> dict[str | None, float]:
    """Log-probabilities by ISO 639 code, the likeliest first. The first call takes most of a second."""
    import py3langid

    scores: dict[str | None, float] = {}
    for label, score in py3langid.rank(text):
        scores.setdefault(language_of(label), score)
    return scores
