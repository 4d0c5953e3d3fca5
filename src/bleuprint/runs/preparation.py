"""The first step of a run: from its data to a model to start from, a tokenized corpus and held-out examples."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from bleuprint.checkpoints.config import History
from bleuprint.checkpoints.folders import trained_languages
from bleuprint.console import Console
from bleuprint.data.corpus import Corpus
from bleuprint.errors import BleuprintError, InputError
from bleuprint.files import atomic_file
from bleuprint.formats.examples import ReadReport
from bleuprint.models.transformer import Transformer
from bleuprint.recipes.loading import as_toml, load_recipe
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.command import Command, Invocation
from bleuprint.runs.fine_tuning import with_defaults_for
from bleuprint.runs.folder import FORMAT, write_log
from bleuprint.runs.memory import fill_memory
from bleuprint.runs.resuming import Inputs, resumed_inputs
from bleuprint.runs.splits import Splits
from bleuprint.runs.starting_model import starting_model, with_every_character
from bleuprint.training.corpora import tokenized
from bleuprint.translation.generator import Generator

_SAMPLED = 500
_LONGEST_DOCUMENT = 1024  # tokens, for a prompted model that reads its sources whole


def prepare(call: Invocation) -> tuple[Recipe, Inputs]:
    """Begin the run, or check that the command may resume it. The recipe has the command's names for the data."""
    run, accelerator, is_new = call.run, call.accelerator, not call.run.log
    accelerator.wait_for_everyone()  # all have looked at the folder before the first writes to it
    if is_new and accelerator.is_main_process:
        _begin(call)
    accelerator.wait_for_everyone()
    recipe = load_recipe(run.recipe, {})
    inputs = Inputs.load(run)[0] if is_new else resumed_inputs(call, recipe)
    languages = recipe.data.model_dump(include={"source_lang", "target_lang"})
    recipe = recipe.replace(data=call.command.outline.data.replace(**languages))
    if call.command.with_memory and accelerator.is_main_process:
        fill_memory(run, recipe.data, inputs, call.console)
    accelerator.wait_for_everyone()
    if not is_new and not run.finished:
        if len(run.log) > 1 and not run.training_state.exists():
            raise InputError(run.training_state, f"this file is missing, or else {run.log_file} is cut short")
        call.console.info(f"Resuming {run.folder} from its last validation.")
    return recipe, inputs


def _begin(call: Invocation) -> None:
    outline = call.command.outline
    languages = trained_languages(outline.start_from) if outline.start_from else (None, None)
    with call.console.progress("reading the data"):
        splits = Splits.read(outline.data, languages, call.command.recipe)
    with call.console.progress("preparing"):
        _store(call, splits)


def _store(call: Invocation, splits: Splits) -> None:
    """Store all that training needs. The log comes last, so it means that the rest is whole."""
    run, command, console = call.run, call.command, call.console
    generator, overlap = starting_model(splits, console), set[int]()
    config, data, unextended = generator.config, splits.recipe.data, generator.checkpoint
    samples = {"train": splits.survey.sample, "valid": splits.valid, "test": splits.test}
    for split in splits.reports:
        console.warn(
            *splits.task.language_warnings(split, samples[split], config.source_lang, config.target_lang)
        )
    if splits.recipe.start_from is not None:
        generator = with_every_character(generator, splits, console)
    for names, examples in ((data.valid or data.train, splits.valid), (data.test or data.train, splits.test)):
        generator.check_lengths([example.source for example in examples], ", ".join(names))
    splits = replace(splits, recipe=_recipe_for_model(splits, command, generator, call.accelerator.device))
    read = splits.reports["train"]
    report = replace(read, kept=0, left_out=read.left_out.copy())
    prepared = generator.prepare(splits.training_examples(overlap), report)
    pairs = tokenized(splits.task, generator.checkpoint, prepared, splits.recipe.cleaning, report)
    if not len(corpus := Corpus.write(run.corpus, pairs)):
        raise InputError(", ".join(data.train), f"nothing to train on: {report.summary()}")
    if config.longest_source is not None:
        config = config.replace(longest_source=max(config.longest_source, int(corpus.lengths[:, 0].max())))
    start = splits.recipe.start_from
    if start is not None and Path(start).exists():
        start = Path(start).resolve().name
    replace(generator, config=config.replace(history=History(start=start, pairs=report.kept))).save(run.start)
    with atomic_file(run.recipe) as draft:
        draft.write_text(as_toml(splits.recipe), encoding="utf-8")
    held_back = splits.held_back(overlap)
    Inputs.of(splits, held_back).save(run, command)
    event = {
        "event": "data",
        "format": FORMAT.version,
        "command": command.keys,
        "metric": config.metric,
        "digests": splits.digests,
        "extended": generator.checkpoint is not unextended,
        **_summary(splits, report, overlap, console),
        "held_back": held_back,
    }
    if held_back:
        console.info(
            f"There is no --test, so {len(held_back):,} validation examples are held back for the report."
        )
    write_log(run, [event])


def _recipe_for_model(splits: Splits, command: Command, generator: Generator, device: torch.device) -> Recipe:
    """With the defaults that depend on the starting model."""
    if splits.recipe.frozen and not isinstance(generator.checkpoint.network, Transformer):
        raise BleuprintError("frozen is for a Transformer with an encoder and a decoder")
    sample = list(generator.prepare(splits.survey.sample[:_SAMPLED]))
    recipe = with_defaults_for(generator.to(device), splits.recipe, command, sample, splits.valid)
    reads_documents = generator.config.prompt and generator.config.longest_source is None
    if reads_documents and "max_length" not in recipe.cleaning.model_fields_set:
        recipe = recipe.replace(cleaning=recipe.cleaning.replace(max_length=_LONGEST_DOCUMENT))
    return recipe


def _summary(splits: Splits, train: ReadReport, overlap: set[int], console: Console) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for split, report in (splits.reports | {"train": train}).items():
        console.summarize(split, report)
        summary[split] = {"kept": report.kept, "left_out": dict(report.left_out)}
    if "valid" not in splits.reports:
        console.info(f"valid: {len(splits.valid):,} sources set aside from the training data")
    for split, examples in (("valid", splits.valid), ("test", splits.test)):
        seen = [place for place, key in enumerate(splits.keys(examples)) if key in overlap]
        summary[f"{split}_seen_in_training"] = seen
        if seen:
            console.warn(f"{len(seen):,} of {len(examples):,} {split} sources are also in the training data")
    return summary
