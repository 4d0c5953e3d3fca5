"""From examples to the pairs of token ids that a network learns from."""

from collections.abc import Iterable, Iterator, Sequence

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.chunks import in_chunks
from bleuprint.data.cleaning import Cleaning
from bleuprint.data.corpus import Collate, Pair
from bleuprint.data.tasks import Task
from bleuprint.formats.examples import Example, ReadReport
from bleuprint.interface import Source
from bleuprint.vision.cache import Features

_AT_ONCE = 2000


def tokenized(
    task: Task, checkpoint: Checkpoint, prepared: Iterable[Example], cleaning: Cleaning, report: ReadReport
) -> Iterator[Pair]:
    """What the network cannot learn from is left out and counted."""
    pairs = _photo_pairs if task.sources_are_files else _text_pairs
    return pairs(checkpoint, prepared, cleaning, report)


def collate_for(photos: Sequence[Features]) -> Collate:
    """For a corpus with the features of these `photos`, in its order; without any, for a corpus of texts."""
    if not photos:
        return Source.of_ids
    return lambda rows: Source.of_features([photos[index] for (index,) in rows])


def _text_pairs(
    checkpoint: Checkpoint, prepared: Iterable[Example], cleaning: Cleaning, report: ReadReport
) -> Iterator[Pair]:
    tokenizer = checkpoint.tokenizer
    source_overhead = len(tokenizer.encode_sources([""])[0])
    if checkpoint.positions is not None:
        room = checkpoint.positions - source_overhead
        cleaning = cleaning.replace(max_length=min(cleaning.max_length, room))
    pairs = ((example.source, target) for example in prepared for target in example.targets)
    for chunk in in_chunks(pairs, _AT_ONCE):
        sources, targets = zip(*chunk, strict=True)
        for source, target in zip(
            tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), strict=True
        ):
            lengths = len(source) - source_overhead, len(target) - 1
            if cleaning.admits(lengths, tokenizer.unknown in target, report):
                yield source, target


def _photo_pairs(
    checkpoint: Checkpoint, prepared: Iterable[Example], cleaning: Cleaning, report: ReadReport
) -> Iterator[Pair]:
    """A pair holds its photo's index, so that a run survives the loss of the feature cache."""
    tokenizer = checkpoint.tokenizer
    for index, example in enumerate(prepared):
        for target in tokenizer.encode_targets(example.targets):
            if cleaning.admits([len(target) - 1], tokenizer.unknown in target, report):
                yield [index], target
