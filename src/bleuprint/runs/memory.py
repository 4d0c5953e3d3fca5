"""A run's memory: filled from its training data, and measured on data that it does not hold."""

from collections.abc import Sequence
from dataclasses import replace

from bleuprint.console import Console
from bleuprint.data.screening import screen
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.memory.difference import difference, takes_over
from bleuprint.memory.files import read_for_memory
from bleuprint.memory.pair import stored_pairs
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store
from bleuprint.recipes.schema import DataSettings
from bleuprint.report.memory_gain import band_of
from bleuprint.report.results import OWN, MemoryOutputs, Outputs, Takeovers
from bleuprint.runs.folder import Run
from bleuprint.runs.resuming import Inputs
from bleuprint.translation.generator import Generator
from bleuprint.translation.translation import Translation
from bleuprint.translation.translator import Translator

MEMORY_COST = 6
"""Of `memory_outputs`, in passes of greedy decoding."""

_STAGE = "training data"


def fill_memory(run: Run, data: DataSettings, inputs: Inputs, console: Console) -> None:
    """Store the training pairs, however long, but for the sources that were set aside for validation.

    This happens once, so that a pair that the user has had forgotten does not come back.
    """
    keys = set() if run.finished else _set_aside(run, inputs)
    with Store(run.memory).writing() as memory, console.progress("filling the memory"):
        if memory.get(_STAGE) is None:
            examples, report = read_for_memory(data.train, data.options("train"))
            memory.claim((report.source_lang, report.target_lang))
            examples = screen(examples, report)
            memory.add(
                stored_pairs(example for example in examples if TRANSLATION.key(example.source) not in keys)
            )
            memory.set(_STAGE, "in part" if keys else "whole")


def complete_memory(run: Run, data: DataSettings, inputs: Inputs, console: Console) -> None:
    """Add the training pairs that were set aside, once they have been scored."""
    keys = _set_aside(run, inputs)
    with Store(run.memory).writing() as memory:
        if memory.get(_STAGE) == "in part":
            examples = screen(*read_for_memory(data.train, data.options("train")))
            memory.add(
                stored_pairs(example for example in examples if TRANSLATION.key(example.source) in keys)
            )
            memory.set(_STAGE, "whole")
        console.info(f"The run's memory holds {len(memory):,} pairs: {run.memory}")


def _set_aside(run: Run, inputs: Inputs) -> set[int]:
    if "valid" in run.log[0]:
        return set()
    return {TRANSLATION.key(example.source) for example in inputs.valid + inputs.held_back}


def with_memory(run: Run, model: Generator) -> Translator | None:
    """The `model` with the run's memory, if it has one."""
    memory = Memory([Store(run.memory)], (model.config.source_lang, model.config.target_lang))
    return replace(model, memory=memory) if isinstance(model, Translator) and not memory.is_empty else None


def memory_outputs(
    run: Run, model: Translator, phase: str, examples: Sequence[Example], outputs: Outputs, in_a_hurry: bool
) -> MemoryOutputs:
    """The kept `phase` with the memory, under a search whose `outputs` without it are known."""
    assert model.memory is not None
    model.checkpoint.load_weights(run.phases[phase])
    search = "greedy" if in_a_hurry or OWN not in outputs.texts[phase] else OWN
    model = replace(model, memory=model.memory.without(examples))
    found = model.generate([example.source for example in examples], None if search == OWN else search)
    return {
        "search": search,
        "texts": [output.text for output in found],
        "bands": list(map(match_band, found)),
        "takeovers": count_takeovers(found, outputs.texts[phase][search], examples, model.config.target_lang),
    }


def match_band(translation: Translation) -> str:
    match = translation.match
    return band_of(match.kind, match.similarity) if match else band_of("close", 0)


def count_takeovers(
    guided: Sequence[Translation], alone: Sequence[str], examples: Sequence[Example], language: str | None
) -> Takeovers:
    counts = Takeovers(sentences=0, taken=0, unflagged=0, alone=0)
    for translation, text, (_, references) in zip(guided, alone, examples, strict=True):
        match = translation.match
        if match is None or translation.origin != "close" or not difference(translation.source, match.source):
            continue
        is_taken, is_alike = (
            all(takes_over(output, reference, match.target, language) for reference in references)
            for output in (translation.text, text)
        )
        counts["sentences"] += 1
        counts["taken"] += is_taken
        counts["unflagged"] += is_taken and not translation.findings
        counts["alone"] += is_alike
    return counts
