"""A toy language pair that a tiny model learns in seconds."""

import random

WORDS = {
    "hund": "dog",
    "katze": "cat",
    "vogel": "bird",
    "fisch": "fish",
    "sieht": "sees",
    "jagt": "chases",
    "mag": "likes",
    "rot": "red",
    "klein": "small",
    "alt": "old",
    "und": "and",
    "sofort": "at this very moment",
}

MODELS = {
    "lstm": {"kind": "lstm", "embedding": 32, "hidden": 48, "decoder_layers": 1, "dropout": 0.05},
    "transformer": {
        "kind": "transformer",
        "width": 48,
        "heads": 4,
        "feed_forward": 64,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "dropout": 0.0,
    },
}


def translated(source):
    return " ".join(WORDS.get(word, word) for word in source.split())


def pairs(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        words = draw.sample(list(WORDS), draw.randint(3, 7))
        if draw.random() < 0.2:
            words.insert(draw.randrange(len(words)), "%s")
        yield " ".join(words), translated(" ".join(words))


def write_corpus(folder):
    for split, count, seed in (("train", 1500, 1), ("valid", 90, 2), ("test", 40, 3)):
        for language, lines in zip(("de", "en"), zip(*pairs(count, seed), strict=True), strict=True):
            (folder / f"{split}.{language}").write_text("\n".join(lines) + "\n")
    return folder


def settings(kind="lstm"):
    return {
        "model": MODELS[kind],
        "precision": "float32",
        "tuning.minutes": 0,
        "phases.1.batch_tokens": 250,
        "phases.1.learning_rate": 0.01 if kind == "lstm" else 0.004,
        "phases.1.warmup_steps": 20,
        "phases.2.batch_tokens": 250,
    }


def options(corpus, steps, kind="lstm", **changes):
    """Keywords for `bleuprint.train`."""
    return {
        "recipe": kind,
        "train": corpus / "train",
        "valid": corpus / "valid",
        "source_lang": "de",
        "target_lang": "en",
        "steps": steps,
        "settings": settings(kind) | changes,
        "quiet": True,
    }
