"""The data, the models, and outputs that are kept between calls."""

import json
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import bleuprint
from bleuprint.formats.examples import Example

T5 = "google-t5/t5-small"
CORPORA = {
    "postgresql": ("memories/postgresql-en-fr/{}.jsonl", "fr"),
    "libreoffice": ("memories/libreoffice-en-de/{}.jsonl", "de"),
    "emea": ("memories/emea-en-fr/{}.jsonl", "fr"),
    "multi30k": ("multi30k/{}", "de"),
}


@cache
def t5(target_lang):
    return bleuprint.load(T5, source_lang="en", target_lang=target_lang)


@dataclass(frozen=True)
class Setting:
    data: Path
    work: Path
    sentences: int
    pairs: int

    def named(self, corpus, split):
        return self.data / CORPORA[corpus][0].format(split)

    def examples(self, corpus, split) -> list[Example]:
        return list(
            bleuprint.read(self.named(corpus, split), source_lang="en", target_lang=CORPORA[corpus][1])
        )

    def with_terms(self, split):
        return list(map(json.loads, (self.data / f"terms-en-de/{split}.jsonl").read_text().splitlines()))

    def all_terms(self):
        """Each source term with every target that any sentence gives it."""
        glossary = {}
        for row in self.with_terms("valid") + self.with_terms("test"):
            for source, target in row["terms"].items():
                glossary[source] = list(dict.fromkeys([*glossary.get(source, ()), target]))
        return glossary

    def memory_file(self, corpus):
        """Of the training pairs."""
        if not (path := self.work / f"{corpus}.sqlite").exists():
            bleuprint.learn(path, self.examples(corpus, "train"), quiet=True)
        return path

    def memory(self, corpus):
        from bleuprint.memory.retrieval import Memory
        from bleuprint.memory.store import Store

        return Memory([Store(self.memory_file(corpus))])

    def fine_tuned(self, corpus):
        if not (run := self.work / corpus).exists():
            splits = {split: self.named(corpus, split) for split in ("train", "valid")}
            languages = {"source_lang": "en", "target_lang": CORPORA[corpus][1]}
            bleuprint.train(
                out=self.work / f"{corpus}-training", start_from=T5, minutes=10, **splits, **languages
            )
            (self.work / f"{corpus}-training").rename(run)
        return bleuprint.load(run / "model")

    def kept(self, name, compute):
        """What `compute` returns, with the seconds that it took."""
        if not (path := self.work / f"{name}.json").exists():
            started = time.process_time()
            path.write_text(json.dumps(compute() | {"seconds": time.process_time() - started}, indent=0))
        return json.loads(path.read_text())
