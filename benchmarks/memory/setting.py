"""The data, the models and the checkouts that are compared."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from checkout import Checkout

import bleuprint

T5 = "google-t5/t5-small"
CORPORA = {"fr": "postgresql-en-fr", "de": "libreoffice-en-de"}


class System(NamedTuple):
    title: str
    model: str
    language: str


@dataclass(frozen=True)
class Setting:
    data: Path
    work: Path
    locale: Path
    checkouts: dict[str, Checkout]
    """This one, and then any baseline."""
    split: str
    sentences: int
    pairs: int
    show: bool

    @property
    def ours(self):
        return next(iter(self.checkouts.values()))

    def systems(self):
        for language in CORPORA:
            yield System(f"t5-small, {language}", T5, language)
            yield System(f"Fine-tuned, {language}", str(self.fine_tuned(language)), language)

    def named(self, language, split):
        return self.data / "memories" / CORPORA[language] / f"{split}.jsonl"

    def pairs_of(self, language, split):
        return [(row["en"], row[language]) for row in _rows(self.named(language, split))]

    def unstored(self, language):
        stored = dict(self.pairs_of(language, "train"))
        return [pair for pair in self.pairs_of(language, self.split) if pair[0] not in stored]

    def catalogs(self, language):
        """Each as a mapping from sources to targets."""
        yield dict(self.pairs_of(language, "valid") + self.pairs_of(language, "test"))
        for path in sorted(self.locale.glob(f"{language}/LC_MESSAGES/*.mo")):
            yield _catalog(path)

    def with_terms(self, split):
        return _rows(self.data / f"terms-en-de/{split}.jsonl")

    def all_terms(self):
        """Each source term with every target that any sentence gives it."""
        glossary = {}
        for row in self.with_terms("valid") + self.with_terms("test"):
            for source, target in row["terms"].items():
                glossary[source] = list(dict.fromkeys([*glossary.get(source, ()), target]))
        return glossary

    def fine_tuned(self, language):
        if not (run := self.work / CORPORA[language]).exists():
            splits = {split: self.named(language, split) for split in ("train", "valid")}
            draft, languages = run.with_suffix(".training"), {"source_lang": "en", "target_lang": language}
            bleuprint.train(out=draft, start_from=T5, minutes=10, **splits, **languages)
            draft.rename(run)
        return run / "model"

    def list_outputs(self, title, outputs):
        """With `--show`: those that were counted, to be read."""
        for output in outputs if self.show else ():
            match, findings = output["match"] or {}, [finding["kind"] for finding in output["findings"]]
            print(
                f"{title}: {output['source']!r} -> {output['text']!r} {findings}; stored: {match.get('source')!r}"
            )


def texts_of(outputs):
    return [output["text"] for output in outputs]


def bleu(outputs, references):
    return f"{bleuprint.score(texts_of(outputs), [list(references)], metrics=['bleu'])['bleu']:.1f}"


def flagged(outputs, kind=None):
    return [one for one in outputs if any(kind in (None, finding["kind"]) for finding in one["findings"])]


def _rows(path):
    return list(map(json.loads, path.read_text().splitlines()))


@cache
def _catalog(path):
    import polib

    return {entry.msgid: entry.msgstr for entry in polib.mofile(path) if entry.msgid and entry.msgstr}
