"""From a recipe's data to what training needs: a model to start from, and a tokenized corpus."""

from dataclasses import replace
from typing import Any

from bleuprint.console import Console
from bleuprint.data.corpus import Corpus
from bleuprint.errors import InputError
from bleuprint.files import atomic_file
from bleuprint.formats.examples import ReadReport
from bleuprint.recipes.loading import as_toml
from bleuprint.runs.command import Command
from bleuprint.runs.folder import FORMAT, Run, write_log
from bleuprint.runs.resuming import Inputs
from bleuprint.runs.splits import Splits
from bleuprint.runs.starting_model import starting_model, with_every_character

_LONGEST_DOCUMENT = 1024  # tokens, for a prompted model that reads its sources whole
_LORA_FACTOR, _MOST_LORA_RATE = 10, 1e-3  # adapters start from zero, and need a higher learning rate


def prepare_run(run: Run, command: Command, splits: Splits, console: Console) -> None:
    """Store all that training needs. The log comes last, so it means that the rest is whole."""
    generator, overlap = starting_model(splits, console), set[int]()
    languages = generator.config.source_lang, generator.config.target_lang
    samples = {"train": splits.survey.sample, "valid": splits.valid, "test": splits.test}
    for split in splits.reports:
        console.warn(*splits.task.language_warnings(split, samples[split], *languages))
    unextended = generator.checkpoint
    if splits.recipe.start_from is not None:
        generator = with_every_character(generator, splits, console)
        if usual := generator.checkpoint.fine_tuning:
            rate = (
                min(_LORA_FACTOR * usual.learning_rate, _MOST_LORA_RATE)
                if splits.recipe.lora
                else usual.learning_rate
            )
            splits = replace(splits, recipe=command.for_family(splits.recipe, rate, usual.warmup_steps))
    cleaning, config = splits.recipe.cleaning, generator.config
    if config.prompt and config.longest_source is None and "max_length" not in cleaning.model_fields_set:
        splits = replace(
            splits, recipe=splits.recipe.replace(cleaning=cleaning.replace(max_length=_LONGEST_DOCUMENT))
        )
    data = splits.recipe.data
    for names, examples in ((data.valid or data.train, splits.valid), (data.test or data.train, splits.test)):
        generator.check_lengths([example.source for example in examples], ", ".join(names))
    read = splits.reports["train"]
    report = replace(read, kept=0, left_out=read.left_out.copy())
    prepared = generator.prepare(splits.training_examples(overlap))
    corpus = Corpus.write(run.corpus, generator.tokenize(prepared, splits.recipe.cleaning, report))
    if not len(corpus):
        raise InputError(", ".join(splits.recipe.data.train), f"nothing to train on: {report.summary()}")
    if config.longest_source is not None:
        config = config.replace(longest_source=max(config.longest_source, int(corpus.lengths[:, 0].max())))
    replace(generator, config=config).save(run.state / "start")
    with atomic_file(run.recipe) as draft:
        draft.write_text(as_toml(splits.recipe), encoding="utf-8")
    Inputs.of(splits).save(run, command)
    event = {
        "event": "data",
        "format": FORMAT.version,
        "command": command.keys,
        "metric": config.metric,
        "digests": splits.digests,
        "extended": generator.checkpoint is not unextended,
    }
    write_log(run, [event | _summary(splits, report, overlap, console)])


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
