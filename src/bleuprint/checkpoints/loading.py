"""Reading a run folder, a model folder or a name on the Hub."""

import os
from pathlib import Path
from typing import Literal

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.config import ModelConfig, translates_between
from bleuprint.checkpoints.folders import CAPTIONER_FILE, LEXICON_FILE, LSTM_FILE, Languages, model_folder
from bleuprint.checkpoints.lstm import CaptionerCheckpoint, LstmCheckpoint
from bleuprint.checkpoints.tuned import load_lexicon, load_predictor
from bleuprint.errors import InputError
from bleuprint.languages.tags import matching
from bleuprint.models.length import LengthHeads
from bleuprint.search import SEARCHES
from bleuprint.search.tokens.lexicon import Lexicon
from bleuprint.steps import default_steps
from bleuprint.tokenization.prompts import SOURCE, TRANSLATION_PROMPT, Prompt
from bleuprint.tokenization.subwords import Subwords

Purpose = Literal["training", "searching", "only searching"]
"""A model that is only searched need not be one that can be saved or exported."""

_OWN_FORMATS: dict[str, type[CaptionerCheckpoint | LstmCheckpoint]] = {
    CAPTIONER_FILE: CaptionerCheckpoint,
    LSTM_FILE: LstmCheckpoint,
}
_PRETRAINED_LONGEST_SOURCE = 128  # tokens; translation checkpoints learn from single sentences


def load_model(
    model: str | os.PathLike[str],
    languages: Languages,
    purpose: Purpose,
    revision: str | None = None,
    prompt: str | None = None,
) -> tuple[Checkpoint, ModelConfig, LengthHeads | None, Lexicon | None]:
    """For training, tuned search settings and predictors stay behind, since the weights will change."""
    folder, for_training = model_folder(model), purpose == "training"
    if folder is not None and revision is not None:
        raise InputError(folder, "a revision is for a name on the Hub, and this is a folder")
    if folder is None and "@" in os.fspath(model):
        if revision is not None:
            raise InputError(model, f"this names a revision already, and {revision} is given too")
        model, revision = os.fspath(model).split("@", 1)
    kinds = [kind for name, kind in _OWN_FORMATS.items() if folder and (folder / name).exists()]
    if folder is None or not (kinds or ModelConfig.is_in(folder)):
        return *_load_pretrained(folder or model, languages, purpose, revision, prompt), None, None
    if not kinds and not (folder / "config.json").exists():
        raise InputError(folder, f"this model lacks its {LSTM_FILE}, {CAPTIONER_FILE} or config.json")
    config = ModelConfig.read(folder)
    predictor, trained = load_predictor(folder), (config.source_lang, config.target_lang)
    wanted = languages[0] or trained[0], languages[1] or trained[1]
    redirected = any(
        old and new and not matching(new, [old]) for old, new in zip(trained, wanted, strict=True)
    )
    if redirected and not for_training and (kinds or Subwords.is_in(folder)):
        raise InputError(model, "this model translates {} to {}, not {} to {}".format(*trained, *wanted))
    if prompt is not None and kinds:
        raise InputError(model, "a prompt is for a pretrained model, and this one was trained from nothing")
    config = config.replace(
        source_lang=wanted[0],
        target_lang=wanted[1],
        translates=translates_between(*wanted, config.translates),
        prompt=prompt or config.prompt,
    )
    checkpoint, untuned = (
        (kinds[0].load(folder), None)
        if kinds
        else _load_pretrained(folder, wanted, purpose, None, config.prompt)
    )
    if redirected and untuned:
        return checkpoint, untuned, None, None
    if for_training and (predictor or config.pruning or config.precision != "float32"):
        searches = untuned.searches if untuned else {}
        return checkpoint, config.replace(searches=searches, pruning={}, precision="float32"), None, None
    if for_training or not (config.pruning.get("shortlist") or (folder / LEXICON_FILE).exists()):
        return checkpoint, config, predictor, None
    return checkpoint, config, predictor, load_lexicon(folder)


def _load_pretrained(
    path: str | os.PathLike[str],
    languages: Languages,
    purpose: Purpose,
    revision: str | None,
    prompt: str | None,
) -> tuple[Checkpoint, ModelConfig]:
    # Importing transformers takes seconds, which an LSTM can do without.
    from bleuprint.checkpoints.hub_files import read_model
    from bleuprint.checkpoints.mapped import mapped_model
    from bleuprint.checkpoints.transformer import TransformerCheckpoint
    from bleuprint.models.families import marian
    from bleuprint.models.families.base import LanguagePair

    name, asked = os.fspath(path), None if prompt is None else Prompt.parse(prompt, *languages)
    for_training = purpose == "training"
    model = mapped_model(name, revision) if purpose == "only searching" else None
    model = model or read_model(name, revision, for_training)
    is_marian = model.config.model_type == "marian"
    if is_marian and not ModelConfig.is_in(Path(name)):  # in a model of ours, training may have filled it
        marian.restore_tie(model)
    # With a prompt, only two languages say that the task is translation.
    translates = bool(translates_between(*languages, is_marian or (prompt is None and any(languages))))
    if prompt is None and not model.config.is_encoder_decoder:
        prompt = TRANSLATION_PROMPT if translates else SOURCE
        asked = Prompt.parse(prompt, *languages)
    checkpoint = TransformerCheckpoint.of(
        model, name, LanguagePair(*languages, for_training, asked), revision
    )
    longest_source = _PRETRAINED_LONGEST_SOURCE
    if prompt:
        longest_source += len(checkpoint.tokenizer.encode_sources([""])[0])
    settings = checkpoint.search_settings(translates)
    return checkpoint, ModelConfig(
        source_lang=languages[0],
        target_lang=languages[1],
        translates=translates,
        prompt=prompt,
        steps=default_steps(translates, whole=not translates),
        longest_source=longest_source if translates else None,
        searches={
            name: {key: value for key, value in settings.items() if key in search.model_fields}
            for name, search in SEARCHES.items()
        },
    )
