"""The model that a run starts from: a pretrained one made fit for the data, or a new one with its tokenizer."""

import string
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig, translates_between
from bleuprint.checkpoints.folders import model_folder
from bleuprint.checkpoints.lstm import CaptionerCheckpoint, LstmCheckpoint
from bleuprint.checkpoints.vocabulary import CannotExtendError, extend_vocabulary
from bleuprint.console import Console
from bleuprint.languages.tags import language_of
from bleuprint.metrics import METRICS
from bleuprint.metrics.corpus import selection_metric
from bleuprint.metrics.scoring import tokenizer_for
from bleuprint.recipes.schema import Recipe
from bleuprint.runs.folder import Run
from bleuprint.runs.splits import Splits
from bleuprint.steps import default_steps
from bleuprint.steps.sentences import split_line
from bleuprint.steps.stand_ins import STAND_IN_LETTERS
from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.words import Words
from bleuprint.translation.generator import Generator
from bleuprint.translation.loading import generator_for, open_model
from bleuprint.vision.extractor import FeatureExtractor

_SAMPLED = 500  # examples from which the kind of text is judged
_LEAST_LONGEST_SOURCE = 48  # tokens; a corpus of short phrases is no reason to cut a sentence up
_PARAGRAPH_SHARE = 0.1  # of sources with many sentences, from which a model is taken to read them whole


def starting_model(splits: Splits, console: Console) -> Generator:
    recipe, task = splits.recipe, splits.task
    if recipe.start_from is None:
        task.require(recipe.task, "the recipe's model")
        if (count := splits.survey.count) < task.few:
            console.warn(f"{count:,} {task.noun} are few for training from nothing. {task.few_advice}")
        config = _config(splits, ModelConfig(longest_source=_LEAST_LONGEST_SOURCE))
        checkpoint = _untrained(splits, config)
    else:
        start = open_model(
            recipe.start_from,
            (recipe.data.source_lang, recipe.data.target_lang),
            for_training=True,
            prompt=recipe.prompt,
        )
        task.require(start.task, recipe.start_from)
        if recipe.lora:
            from bleuprint.checkpoints.lora import check_lora

            check_lora(start.checkpoint)
        checkpoint, config = start.checkpoint, _config(splits, start.config)
    if isinstance(checkpoint, CaptionerCheckpoint):
        captions = [text for example in splits.survey.sample[:_SAMPLED] for text in example.targets]
        checkpoint.network.caption_length.fill_(
            round(fmean(map(len, checkpoint.tokenizer.encode_targets(captions))))
        )
        config = config.replace(longest_source=None, translates=False)
    if config.metric != recipe.metric:
        cause = (
            "Most validation references are too short"
            if recipe.metric == "bleu"
            else "The validation data is too little"
        )
        console.info(f"{cause} for {METRICS[recipe.metric].title}, so chrF chooses the model.")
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
    translates = translates_between(source_lang, target_lang, inherited.translates)
    if translates is None and longest_source is None:
        translates = False
    config = ModelConfig(
        source_lang=source_lang,
        translates=translates,
        steps=default_steps(bool(translates), whole=longest_source is None),
        target_lang=target_lang,
        prompt=inherited.prompt,
        rewriting=inherited.rewriting.replace(**recipe.cleaning.rewriting.model_dump(exclude_defaults=True)),
        tokenize=recipe.validation.tokenize or inherited.tokenize or tokenize,
        lowercase=recipe.validation.lowercase or inherited.lowercase,
        longest_source=longest_source,
        searches=inherited.searches,
    )
    return config.replace(
        metric=selection_metric(recipe.metric, [example.targets for example in splits.valid], config.scoring)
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


def with_every_character(generator: Generator, splits: Splits, console: Console) -> Generator:
    config, reads_text = generator.config, not splits.task.sources_are_files
    examples = generator.prepare(splits.training_examples(set()))
    pairs = (
        (example.source if reads_text else "", target) for example in examples for target in example.targets
    )
    try:
        checkpoint, added = extend_vocabulary(
            generator.checkpoint, pairs, (config.source_lang, config.target_lang), config.prompt
        )
    except CannotExtendError as error:
        console.warn(str(error))
        return generator
    if added:
        shown = " ".join(text if text.isprintable() else f"U+{ord(text):04X}" for text in added[:30])
        more = " …" if len(added) > 30 else ""
        console.info(f"added {len(added):,} characters to the vocabulary: {shown}{more}")
    return replace(generator, checkpoint=checkpoint)


def with_adapters(generator: Generator, recipe: Recipe, run: Run) -> Generator:
    """An adapter names the model that it fits: the starting one or, if that gained characters, the run's copy of it."""
    if not (recipe.lora and recipe.start_from):
        return generator
    from bleuprint.checkpoints.lora import LoraCheckpoint

    folder = model_folder(recipe.start_from) if Path(recipe.start_from).exists() else None
    if run.log[0].get("extended"):
        folder = run.folder / "phases" / "0-start"
    base_name = str(folder.absolute()) if folder else recipe.start_from.partition("@")[0]
    return replace(
        generator, checkpoint=LoraCheckpoint.of(generator.checkpoint, recipe.lora, recipe.seed, base_name)
    )
