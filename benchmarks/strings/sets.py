"""The test sets, and the fine-tuned run that serves each."""

import json
from dataclasses import dataclass

import checker


@dataclass(frozen=True)
class TestSet:
    name: str
    language: str
    pairs: list[tuple[str, str | None]]
    """Sources, each with its reference if it has one."""
    run: str | None
    has_accelerators: bool = False
    share: float = 1.0
    """Of `--sentences`, since long sentences cost more."""

    def sample(self, sentences):
        return self.pairs[: round(sentences * self.share)]

    def accelerated(self, pairs):
        """Sources for which the translator too wrote one marker."""
        marked = [pair for pair in pairs if pair[1] and all(len(checker.markers(text)) == 1 for text in pair)]
        return [source for source, _ in marked] if self.has_accelerators else []


def has_inner_pair(source):
    words = checker.tagged_words(source)
    return any(inside and inside != words[None] for inside in words.values())


def read(data):
    def memory(name):
        return [tuple(json.loads(line).values()) for line in lines(f"memories/{name}.jsonl")]

    def lines(name):
        return (data / name).read_text(encoding="utf-8").removesuffix("\n").split("\n")

    special = memory("special-en-fr/ampersand") + memory("special-en-fr/addresses")
    special += [(source, None) for source in lines("memories/special-en-fr/icu.en")]
    tagged = list(zip(lines("tags/eurlex.en"), lines("tags/eurlex.fr"), strict=True))[-500:]
    # The file is sorted, and few of its pairs enclose less than a whole sentence: those come first.
    tagged = [tagged[place * 311 % 500] for place in range(500)]
    tagged.sort(key=lambda pair: not has_inner_pair(pair[0]))
    captions = list(zip(lines("multi30k/test.en"), lines("multi30k/test.de"), strict=True))
    return [
        TestSet("PostgreSQL", "fr", memory("postgresql-en-fr/test"), "postgresql"),
        TestSet("LibreOffice", "de", memory("libreoffice-en-de/test"), "libreoffice", has_accelerators=True),
        TestSet("EMEA", "fr", memory("emea-en-fr/test"), "emea-tags", share=0.4),
        TestSet("special", "fr", special, "postgresql", has_accelerators=True),
        TestSet("tags", "fr", tagged, "emea-tags", share=0.3),
        TestSet("Multi30k", "de", captions, None, share=0.5),
    ]
