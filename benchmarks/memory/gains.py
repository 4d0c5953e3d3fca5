"""The memory: what comes back as stored, and what close matches add."""

import re
from dataclasses import replace
from functools import cache

from setting import CORPORA, t5
from turns import table

# A corpus, whether its model is fine-tuned, and its share of --sentences: long sentences are slow.
CASES = [
    ("postgresql", False, 1 / 2),
    ("libreoffice", False, 1),
    ("postgresql", True, 1 / 2),
    ("libreoffice", True, 1),
    ("emea", True, 1 / 4),
    ("multi30k", False, 1 / 2),
]


def stored(setting):
    """Stored sources that come back as stored (the latest, where there are several)"""
    rows = []
    for corpus in CORPORA:
        latest = {str(example.source): example.targets[0] for example in setting.examples(corpus, "train")}
        model = replace(t5(CORPORA[corpus][1]), memory=setting.memory(corpus))
        same = sum(map(str.__eq__, model.translate(latest), latest.values()))
        rows.append((corpus, f"{same:,} of {len(latest):,}"))
    table(("Corpus", "As stored"), *rows)


def gains(setting):
    """BLEU on test sources that are not stored. Variants differ from a stored one only in case, accelerator or closing punctuation"""
    from bleuprint.metrics.significance import p_in_words
    from bleuprint.report.memory_gain import gain_by_band
    from bleuprint.runs.scoring import scorer_for

    rows = []
    for corpus, tuned, share in CASES:
        examples, is_variant = unstored(setting, corpus, share)
        alone, guided = outputs(setting, corpus, tuned, examples)
        for variants in (False, True):
            if not (places := [place for place, found in enumerate(is_variant) if found == variants]):
                continue
            metric = scorer_for(t5(CORPORA[corpus][1]), (examples[place] for place in places)).metrics["bleu"]
            columns = (
                [column[place] for place in places]
                for column in (alone["texts"], guided["texts"], guided["bands"])
            )
            for row in gain_by_band(metric, *columns)[: 1 if variants else None]:
                scores = f"{row['alone']:.2f}", f"{row['guided']:.2f}", f"{row['guided'] - row['alone']:+.2f}"
                case = corpus, "fine-tuned" if tuned else "t5-small", "variants" if variants else row["band"]
                rows.append((*case, row["sentences"], *scores, p_in_words(row["p"])))
    table(("Corpus", "Model", "Match", "Sources", "Alone", "With the memory", "Gain", "Test"), *rows)


def unstored(setting, corpus, share):
    """The first test examples whose sources are not stored, and whether each is a variant of one that is."""
    sources = {example.source for example in setting.examples(corpus, "train")}
    examples = [example for example in setting.examples(corpus, "test") if example.source not in sources]
    examples, plain = examples[: round(setting.sentences * share)], set(map(_plain, sources))
    return examples, [_plain(example.source) in plain for example in examples]


def outputs(setting, corpus, tuned, examples):
    """Without the memory and with it. A fine-tuned model has its weights fitted, as at the end of `train`."""
    from bleuprint.console import Console
    from bleuprint.runs.memory import match_band
    from bleuprint.tuning.memory import fit_memory

    sources, name = (
        [example.source for example in examples],
        f"{corpus}-{'tuned' if tuned else 't5'}-{len(examples)}",
    )
    model = cache(lambda: setting.fine_tuned(corpus) if tuned else t5(CORPORA[corpus][1]))

    def guided():
        guided = replace(model(), memory=setting.memory(corpus))
        if tuned:
            guided = fit_memory(guided, setting.examples(corpus, "valid"), Console())
        found = guided.translations(sources)
        return {"texts": [output.text for output in found], "bands": list(map(match_band, found))}

    return setting.kept(f"{name}-alone", lambda: {"texts": model().translate(sources)}), setting.kept(
        f"{name}-memory", guided
    )


def _plain(source):
    return re.sub(r"[~_&](?=\w)|[\s.:…!?]+$", "", source.casefold())
