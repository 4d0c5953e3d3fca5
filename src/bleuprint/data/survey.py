"""One pass over the training data, in bounded memory, for all that must be known before tokenizing."""

import hashlib
import heapq
from collections.abc import Iterable
from dataclasses import dataclass

from bleuprint.data.tasks import Task
from bleuprint.formats.examples import Example

_SAMPLED_SOURCES = 100_000
_MOST_TARGETS = 10  # kept for one source, however often it recurs


@dataclass(frozen=True)
class Survey:
    count: int
    digest: str
    """Changes with the examples or their order."""
    sample: list[Example]
    """Distinct sources with their targets, in a random order that does not depend on the file's."""
    alphabet: set[str]

    @classmethod
    def of(cls, examples: Iterable[Example], task: Task) -> "Survey":
        count, digest, alphabet = 0, hashlib.sha256(), set[str]()
        sample: dict[int, Example] = {}
        largest_first: list[int] = []  # the sample is the sources with the smallest keys
        for example in examples:
            count += 1
            text = "\0".join([task.identity(example.source), *example.targets])
            digest.update(text.encode(errors="replace") + b"\n")
            alphabet.update(text)
            key = task.key(example.source)
            if key in sample:
                targets = dict.fromkeys(sample[key].targets + example.targets)
                sample[key] = Example(sample[key].source, tuple(targets)[:_MOST_TARGETS])
            elif len(sample) < _SAMPLED_SOURCES or key < -largest_first[0]:
                sample[key] = example
                heapq.heappush(largest_first, -key)
                if len(sample) > _SAMPLED_SOURCES:
                    del sample[-heapq.heappop(largest_first)]
        return cls(count, digest.hexdigest(), [sample[key] for key in sorted(sample)], alphabet - {"\0"})

    def set_aside(self, size: int) -> list[Example]:
        """Up to `size` sources for validation, and at most a tenth. Four-grams need four words."""
        size = max(1, min(size, len(self.sample) // 10))
        long_enough = [example for example in self.sample if len(example.targets[0].split()) >= 4]
        return (long_enough if len(long_enough) >= 2 * size else self.sample)[:size]
