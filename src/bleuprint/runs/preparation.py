"""From a recipe's data to what training needs: a model to start from, and a tokenized corpus."""

import string
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.lstm import CaptionerCheckpoint, LstmCheckpoint
from bleuprint.checkpoints.vocabulary import CannotExtendError, extend_vocabulary
from bleuprint.console import Console
from bleuprint.data.corpus import Corpus
from bleuprint.data.examples import ReadReport
from bleuprint.errors import InputError
from bleuprint.files import atomic_file
from bleuprint.inference.generator import Generator
from bleuprint.inference.loading import generator_for, open_model
from bleuprint.metrics.corpus import selection_metric
from bleuprint.metrics.scoring import tokenizer_for
from bleuprint.recipes.loading import as_toml
from bleuprint.runs.command import Command
from bleuprint.runs.folder import FORMAT, Run, write_log
from bleuprint.runs.resuming import Inputs
from bleuprint.runs.splits import Splits
from bleuprint.text.checks.language import other_language
from bleuprint.text.languages import english_name, language_of
from bleuprint.text.steps import default_steps
from bleuprint.text.steps.placeholders import STAND_IN_LETTERS
from bleuprint.text.steps.sentences import split_line
from bleuprint.text.subwords import Subwords
from bleuprint.text.words import Words
from bleuprint.vision.extractor import FeatureExtractor

_SAMPLED = 500  # examples from which the kind of text is judged
_LEAST_LONGEST_SOURCE = 48  # tokens; a corpus of short phrases is no reason to cut a sentence up
_PARAGRAPH_SHARE = 0.1  # of sources with many sentences, from which a model is taken to read them whole


def prepare_run(run: Run, command: Command, splits: Splits, console: Console) -> None:
    """Store all that training needs. The log comes last, so it means that the rest is whole."""
    generator, overlap = _starting_model(splits, console), set[int]()
    _warn_of_other_languages(splits, generator.config, console)
    if splits.recipe.start_from is not None:
        generator = _with_every_character(generator, splits, console)
        if usual := generator.checkpoint.fine_tuning:
            splits = replace(
                splits, recipe=command.for_family(splits.recipe, usual.learning_rate, usual.warmup_steps)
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
    config = generator.config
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
    }
    write_log(run, [event | _summary(splits, report, overlap, console)])


def _warn_of_other_languages(splits: Splits, config: ModelConfig, console: Console) -> None:
    for split, examples in (("train", splits.survey.sample), ("valid", splits.valid), ("test", splits.test)):
        sides = {"targets": (config.target_lang, (example.targets[0] for example in examples))}
        if not splits.task.sources_are_files:
            sides = {"sources": (config.source_lang, (example.source for example in examples))} | sides
        for side, (stated, texts) in sides.items():
            if split in splits.reports and (found := other_language(texts, stated)):
                console.warn(f"the {split} {side} seem to be in {english_name(found)}, not in {stated}")


def _with_every_character(generator: Generator, splits: Splits, console: Console) -> Generator:
    config, reads_text = generator.config, not splits.task.sources_are_files
    examples = generator.prepare(splits.training_examples(set()))
    pairs = ((example.source * reads_text, target) for example in examples for target in example.targets)
    try:
        checkpoint, added = extend_vocabulary(
            generator.checkpoint, pairs, (config.source_lang, config.target_lang)
        )
    except CannotExtendError as error:
        console.warn(str(error))
        return generator
    if added:
        shown = " ".join(text if text.isprintable() else f"U+{ord(text):04X}" for text in added[:30])
        console.info(f"added {len(added):,} characters to the vocabulary: {shown}{' …' * (len(added) > 30)}")
    return replace(generator, checkpoint=checkpoint)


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


def _starting_model(splits: Splits, console: Console) -> Generator:
    recipe, task = splits.recipe, splits.task
    if recipe.start_from is None:
        task.require(recipe.task, "the recipe's model")
        if (count := splits.survey.count) < task.few:
            console.warn(f"{count:,} {task.noun} are few for training from nothing. {task.few_advice}")
        config = _config(splits, ModelConfig(longest_source=_LEAST_LONGEST_SOURCE))
        checkpoint = _untrained(splits, config)
    else:
        start = open_model(
            recipe.start_from, (recipe.data.source_lang, recipe.data.target_lang), for_training=True
        )
        task.require(start.task, recipe.start_from)
        checkpoint, config = start.checkpoint, _config(splits, start.config)
    if isinstance(checkpoint, CaptionerCheckpoint):
        captions = [text for example in splits.survey.sample[:_SAMPLED] for text in example.targets]
        checkpoint.network.caption_length.fill_(
            round(fmean(map(len, checkpoint.tokenizer.encode_targets(captions))))
        )
        config = config.replace(longest_source=None)
    if config.metric != "bleu":
        console.info("Most validation references are too short for BLEU, so chrF chooses the model.")
    return generator_for(checkpoint, config)


def _config(splits: Splits, inherited: ModelConfig) -> ModelConfig:
    recipe, data, sample = splits.recipe, splits.recipe.data, splits.survey.sample[:_SAMPLED]
    target_lang = data.target_lang or inherited.target_lang
    tokenize = tokenizer_for(target_lang, [example.targets[0] for example in sample])
    if tokenize == "13a":
        tokenize = splits.task.tokenizers.get(target_lang and language_of(target_lang), tokenize)
    paragraphs = sum(
        len(split_line(example.source, data.source_lang, lambda _: True)) > 1 for example in sample
    )
    source_lang = data.source_lang or inherited.source_lang
    longest_source = None if paragraphs > _PARAGRAPH_SHARE * len(sample) else inherited.longest_source
    if source_lang and target_lang:
        translates = source_lang != target_lang
    else:  # as a Marian model does, whose languages need not be named
        translates = recipe.start_from is not None and "edges" in inherited.steps
    config = ModelConfig(
        source_lang=source_lang,
        steps=default_steps(translates, whole=longest_source is None),
        target_lang=target_lang,
        rewriting=inherited.rewriting.replace(**recipe.cleaning.rewriting.model_dump(exclude_defaults=True)),
        tokenize=recipe.validation.tokenize or inherited.tokenize or tokenize,
        lowercase=recipe.validation.lowercase or inherited.lowercase,
        longest_source=longest_source,
        searches=inherited.searches,
    )
    return config.replace(
        metric=selection_metric("bleu", [example.targets for example in splits.valid], config.scoring)
    )


def _untrained(splits: Splits, config: ModelConfig) -> Checkpoint:
    """A network with a tokenizer learnt from the training data."""
    recipe, tokenizer = splits.recipe, _learnt_tokenizer(splits, config)
    if recipe.model.kind == "captioner":
        extractor = FeatureExtractor.open(recipe.model)
        torch.manual_seed(recipe.seed)
        return CaptionerCheckpoint.create(extractor, tokenizer)
    torch.manual_seed(recipe.seed)
    if recipe.model.kind == "lstm":
        return LstmCheckpoint.create(recipe.model, tokenizer)
    from bleuprint.checkpoints.transformer import TransformerCheckpoint

    assert isinstance(tokenizer, Subwords)
    return TransformerCheckpoint.create(recipe.model, tokenizer)


def _learnt_tokenizer(splits: Splits, config: ModelConfig) -> Subwords | Words:
    task, settings, rewriting = splits.task, splits.recipe.tokenizer, config.rewriting
    sample = list(
        task.prepare(splits.training_sample(), config.text_steps, config.training_context, rewriting)
    )
    sources, spare = [example.source for example in sample], STAND_IN_LETTERS
    if task.sources_are_files:  # the captions that it is adapted to later may hold letters that these lack
        sources, spare = [], string.ascii_letters + string.digits + string.punctuation
    targets, size = (
        [text for example in sample for text in example.targets],
        settings.size_for(splits.survey.count),
    )
    if settings.kind == "words":
        return Words.learn(sources, targets, size)
    return Subwords.learn(
        sources + targets, size, rewriting.rewrite(" ".join([*splits.survey.alphabet, *spare]))
    )
