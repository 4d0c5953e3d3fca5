"""From a recipe's data to what training needs: a model to start from, and a tokenized corpus."""

import string
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from bleuprint.checkpoints.config import ModelConfig
from bleuprint.checkpoints.lstm import CaptionerCheckpoint, Checkpoint, LstmCheckpoint
from bleuprint.console import Display
from bleuprint.data.corpus import Corpus, tokenize, tokenize_captions
from bleuprint.data.examples import Example, ReadReport
from bleuprint.data.survey import source_key
from bleuprint.errors import BleuprintError, InputError
from bleuprint.inference.captioner import Captioner
from bleuprint.inference.generator import Generator, masked
from bleuprint.inference.loading import open_model
from bleuprint.metrics.scoring import guess_unspaced_language, tokenizer_for
from bleuprint.runs.splits import Splits
from bleuprint.text.languages import language_of
from bleuprint.text.placeholders import STAND_IN_LETTERS
from bleuprint.text.sentences import split_line
from bleuprint.text.subwords import Subwords
from bleuprint.text.words import Words
from bleuprint.vision.extractor import FeatureExtractor

_SMALL_CORPUS, _FEW_PHOTOS = 10_000, 2000
_SAMPLED = 500  # examples from which the kind of text is judged
_LEAST_LONGEST_SOURCE = 48  # tokens; a corpus of short phrases is no reason to cut a sentence up
_PARAGRAPH_SHARE = 0.1  # of sources with many sentences, from which a model is taken to read them whole


def first_generator(splits: Splits, display: Display) -> Generator:
    """The model that a run starts from. Search settings tuned for a starting model stay behind."""
    recipe, data, sample = splits.recipe, splits.recipe.data, splits.survey.sample[:_SAMPLED]
    if recipe.start_from is None:
        _check_task("the recipe's model", recipe.model.kind == "captioner", splits)
        _warn_if_few(splits, display)
        checkpoint, old = _untrained(splits), ModelConfig(longest_source=_LEAST_LONGEST_SOURCE)
    else:
        start = open_model(recipe.start_from, data.source_lang, data.target_lang, for_training=True)
        _check_task(recipe.start_from, isinstance(start, Captioner), splits)
        checkpoint, old = (
            start.checkpoint,
            start.config.replace(searches={}) if start.predictor else start.config,
        )
    target_lang = data.target_lang or old.target_lang
    config = ModelConfig(
        source_lang=data.source_lang or old.source_lang,
        target_lang=target_lang,
        rewriting=old.rewriting.replace(**recipe.cleaning.rewriting.model_dump(exclude_defaults=True)),
        tokenize=recipe.validation.tokenize or old.tokenize or _bleu_tokenizer(splits, target_lang),
        lowercase=recipe.validation.lowercase or old.lowercase,
        searches=old.searches,
    )
    if isinstance(checkpoint, CaptionerCheckpoint):
        captions = checkpoint.tokenizer.encode_targets([text for each in sample for text in each.targets])
        checkpoint.network.caption_length.fill_(round(fmean(map(len, captions))))
        return Captioner(checkpoint, config)
    paragraphs = sum(len(split_line(each.source, data.source_lang, lambda _: True)) > 1 for each in sample)
    longest = None if paragraphs > _PARAGRAPH_SHARE * len(sample) else old.longest_source
    return Generator(checkpoint, config.replace(longest_source=longest))


def _check_task(model: str, takes_photos: bool, splits: Splits) -> None:
    if takes_photos and not splits.photos:
        raise BleuprintError(f"{model} captions photos, and these are pairs of texts")
    if splits.photos and not takes_photos:
        raise BleuprintError(f"{model} translates text, and these are captions of photos")


def _bleu_tokenizer(splits: Splits, target_lang: str | None) -> str | None:
    """None where the target language settles it."""
    targets = [example.targets[0] for example in splits.survey.sample[:_SAMPLED]]
    language = language_of(target_lang) if target_lang else guess_unspaced_language(targets)
    if splits.photos and language in (None, "en"):
        return "coco"
    return None if target_lang else tokenizer_for(language)


def _warn_if_few(splits: Splits, display: Display) -> None:
    count = splits.survey.count
    if splits.photos and count < _FEW_PHOTOS:
        advice = "Train a captioner on a larger set, such as Flickr8k, and adapt it with --from"
        display.warn(f"{count:,} photos are few for training from nothing. {advice}")
    elif not splits.photos and count < _SMALL_CORPUS:
        advice = "--from google-t5/t5-small, or an OPUS-MT model for your languages"
        display.warn(
            f"{count:,} pairs are few for training from nothing. Start from a pretrained model: {advice}"
        )


def _untrained(splits: Splits) -> Checkpoint:
    """A network with a tokenizer learnt from the training data."""
    recipe, tokenizer = splits.recipe, _learnt_tokenizer(splits)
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


def _learnt_tokenizer(splits: Splits) -> Subwords | Words:
    recipe, rewriting = splits.recipe, splits.recipe.cleaning.rewriting
    sample = [masked(example, rewriting) for example in splits.training_sample()]
    sources = [] if splits.photos else [example.source for example in sample]
    targets = [target for example in sample for target in example.targets]
    size = recipe.tokenizer.size_for(splits.survey.count)
    if recipe.tokenizer.kind == "words":
        return Words.learn(sources, targets, size)
    # Data that a model is adapted to later may hold letters that this lacks.
    spare = string.ascii_letters + string.digits + string.punctuation if splits.photos else STAND_IN_LETTERS
    return Subwords.learn(
        sources + targets, size, rewriting.rewrite(" ".join([*splits.survey.alphabet, *spare]))
    )


def write_corpus(folder: Path, splits: Splits, generator: Generator, display: Display) -> dict[str, Any]:
    """Tokenize the training data into `folder`, and return an account of all the data for the log."""
    overlap: set[int] = set()
    report = ReadReport(
        left_out=splits.reports["train"].left_out.copy(), warnings=splits.reports["train"].warnings
    )
    examples = map(generator.masked, splits.training_examples(overlap))
    tokenizing = tokenize_captions if splits.photos else tokenize
    cleaning = generator.within_positions(splits.recipe.cleaning)
    corpus = Corpus.write(folder, tokenizing(examples, generator.checkpoint.tokenizer, cleaning, report))
    if not len(corpus):
        raise InputError(", ".join(splits.recipe.data.train), f"nothing to train on: {report.summary()}")
    if (longest := generator.config.longest_source) is not None:
        generator.config = generator.config.replace(
            longest_source=max(longest, int(corpus.lengths[:, 0].max()))
        )
    account: dict[str, Any] = {"event": "data", "digests": splits.digests}
    for split, own in (splits.reports | {"train": report}).items():
        display.tell(split, own)
        account[split] = {"kept": own.kept, "left_out": dict(own.left_out)}
    if "valid" not in splits.reports:
        display.say(f"valid: {len(splits.valid):,} sources set aside from the training data")
    for split, held in (("valid", splits.valid), ("test", splits.test)):
        seen = [place for place, example in enumerate(held) if source_key(example.source) in overlap]
        account[f"{split}_seen_in_training"] = seen
        if seen:
            display.warn(f"{len(seen):,} of {len(held):,} {split} sources are also in the training data")
    return account


def open_corpus(folder: Path, splits: Splits, generator: Generator, display: Display) -> Corpus:
    """Photos get their features here, so that a run survives the loss of the cache."""
    if not splits.photos:
        return Corpus.open(folder)
    examples = list(splits.training_examples(set()))
    look_at(generator, examples + splits.valid + splits.test, display)
    return Corpus.open(folder, generator.encode([example.source for example in examples]))


def look_at(generator: Generator, examples: Sequence[Example], display: Display) -> None:
    """Have a captioner compute and cache the features that it lacks."""
    if isinstance(generator, Captioner):
        with display.bar("features", echo=True) as show:
            photos = [example.source for example in examples]
            generator.remember(
                photos, lambda done, count: show(done / count, f"{done:,} of {count:,} photos")
            )
