"""A run's memory: filled from its training data, and measured on data that it does not hold."""

from collections.abc import Sequence
from dataclasses import replace

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.console import Console
from bleuprint.data.tasks import TRANSLATION
from bleuprint.formats.examples import Example
from bleuprint.memory.files import read_for_memory
from bleuprint.memory.pair import stored_pairs
from bleuprint.memory.retrieval import Memory
from bleuprint.memory.store import Store
from bleuprint.recipes.schema import DataSettings
from bleuprint.report.memory_gain import band_of
from bleuprint.report.results import OWN, MemoryOutputs, Outputs
from bleuprint.runs.folder import Run
from bleuprint.runs.resuming import Inputs
from bleuprint.translation.generator import Generator
from bleuprint.translation.translation import Translation
from bleuprint.translation.translator import Translator
from bleuprint.tuning.memory import fit_memory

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
            memory.add(
                stored_pairs(example for example in examples if TRANSLATION.key(example.source) not in keys)
            )
            memory.set(_STAGE, "in part" if keys else "whole")


def complete_memory(run: Run, data: DataSettings, inputs: Inputs, console: Console) -> None:
    """Add the training pairs that were set aside, once they have been scored."""
    keys = _set_aside(run, inputs)
    with Store(run.memory).writing() as memory:
        if memory.get(_STAGE) == "in part":
            examples, _ = read_for_memory(data.train, data.options("train"))
            memory.add(
                stored_pairs(example for example in examples if TRANSLATION.key(example.source) in keys)
            )
            memory.set(_STAGE, "whole")
        console.info(f"The run's memory holds {len(memory):,} pairs: {run.memory}")


def _set_aside(run: Run, inputs: Inputs) -> set[int]:
    if "valid" in run.log[0]:
        return set()
    return {TRANSLATION.key(example.source) for example in inputs.valid + inputs.held_back}


def with_fitted_memory(
    run: Run, model: Generator, valid: Sequence[Example], console: Console
) -> Translator | None:
    """The kept `model` with the run's memory, if it has one. The fitted weights are saved with the model."""
    memory = Memory([Store(run.memory)])
    if not isinstance(model, Translator) or memory.is_empty:
        return None
    fitted = fit_memory(replace(model, memory=memory), valid, console)
    ModelConfig.read(run.model).replace(memory_weights=fitted.config.memory_weights).write(run.model)
    return fitted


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
    }


def match_band(translation: Translation) -> str:
    match = translation.match
    return band_of(match.kind, match.similarity) if match else band_of("close", 0)
