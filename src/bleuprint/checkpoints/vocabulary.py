"""Extending a model's vocabulary with the characters that its new training data needs."""

import tempfile
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import regex
import torch
from torch import Tensor

from bleuprint.checkpoints.base import Checkpoint
from bleuprint.checkpoints.lstm import CaptionerCheckpoint, LstmCheckpoint
from bleuprint.checkpoints.new_tokens import fit_output_rows
from bleuprint.errors import BleuprintError
from bleuprint.models.lstm import LstmSettings
from bleuprint.tokenization.alphabet import can_read, can_write
from bleuprint.tokenization.chat import ChatTokenizer
from bleuprint.tokenization.prompts import Prompt
from bleuprint.tokenization.subwords import Subwords
from bleuprint.tokenization.tokenizer import Tokenizer, one_line

Pair = tuple[str, str]

_EXAMPLES_OF_EACH, _MOST_EXAMPLES, _ORDINARY_EXAMPLES = 16, 200, 100
_LONGEST_EXAMPLE = 300  # characters
_TOKEN_SETTINGS = ("bos", "eos", "pad", "decoder_start", "forced_bos", "forced_eos")


class CannotExtendError(BleuprintError):
    """Raised before anything has changed, so that a run can go on without the pairs that need `characters`."""

    def __init__(self, what: str, characters: Sequence[str]) -> None:
        super().__init__(f"{what} cannot be extended, and lacks {' '.join(characters[:20])}")


def extend_vocabulary(
    checkpoint: Checkpoint,
    pairs: Iterable[Pair],
    languages: tuple[str | None, str | None],
    prompt: str | None = None,
) -> tuple[Checkpoint, list[str]]:
    """A checkpoint that can read each source and write each target of `pairs`, and the characters it gained.

    `pairs` are as the text steps prepared them. `checkpoint` must not be used afterwards.
    """
    if checkpoint.tokenizer.unknown is None:
        return checkpoint, []
    missing, examples = _survey(checkpoint.tokenizer, pairs)
    if not missing:
        return checkpoint, []
    from bleuprint.tokenization.extension import extended_pieces

    if isinstance(checkpoint, LstmCheckpoint | CaptionerCheckpoint):
        assert isinstance(checkpoint.tokenizer, Subwords)
        tokenizer = Subwords(extended_pieces(checkpoint.tokenizer.serialized, missing))
        return _extended_lstm(checkpoint, tokenizer), missing
    if isinstance(checkpoint.tokenizer, ChatTokenizer):
        raise CannotExtendError("a language model's tokenizer", missing)
    extended = _extended_transformer(checkpoint, missing, examples, languages, prompt)
    return extended, [text for text in missing if not text.isspace() or can_write(extended.tokenizer, text)]


def _survey(tokenizer: Tokenizer, pairs: Iterable[Pair]) -> tuple[list[str], list[Pair]]:
    """The characters that `tokenizer` lacks; and a few pairs whose targets have each, with some that have none."""
    read, written = {" "}, {" ", "▁"}  # SentencePiece's sign for a space cannot be a character too
    unreadable: set[str] = set()
    unwritable: dict[str, list[Pair]] = {}
    ordinary: list[Pair] = []
    for pair in pairs:
        source, target = (set(one_line(text)) for text in pair)
        unreadable.update(character for character in source - read if not can_read(tokenizer, character))
        unwritable.update(
            {character: [] for character in target - written if not can_write(tokenizer, character)}
        )
        read |= source
        written |= target
        if max(map(len, pair)) <= _LONGEST_EXAMPLE:
            for examples in [unwritable[character] for character in target & unwritable.keys()] or [ordinary]:
                if len(examples) < (_ORDINARY_EXAMPLES if examples is ordinary else _EXAMPLES_OF_EACH):
                    examples.append(pair)
    in_turns = (
        pair
        for turn in range(_EXAMPLES_OF_EACH)
        for character in sorted(unwritable)
        for pair in unwritable[character][turn : turn + 1]
    )
    missing = sorted((unreadable | unwritable.keys()) - {"\0"})
    return missing, [*list(dict.fromkeys(in_turns))[:_MOST_EXAMPLES], *ordinary]


def _nearest_pieces(character: str, ids: Mapping[str, int]) -> list[int]:
    """`...` for `…`, `ö` or else `O` for `Ö`, `o` and `e` for `œ`. None for a character like no other."""
    named = regex.fullmatch(
        r"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) (\w\w?)(?: WITH .*)?", unicodedata.name(character, "")
    )
    spellings = [
        unicodedata.normalize("NFKC", character).replace(" ", "▁"),
        character.swapcase(),
        unicodedata.normalize("NFKD", character)[0],
        (named[2].lower() if named[1] == "SMALL" else named[2]) if named else "",
    ]
    for spelling in filter(None, spellings):
        for pieces in ([spelling], list(spelling)):
            if all(piece in ids for piece in pieces):
                return [ids[piece] for piece in pieces]
    return []


def _rows_for(pieces: Mapping[str, int], old_ids: Mapping[str, int], old: Tensor, size: int) -> Tensor:
    """A table of `size` rows, one a token. Each known piece keeps its row, and a new one starts from its nearest."""
    rows = torch.cat([old, old.mean(0, keepdim=True).expand(size - len(old), *old.shape[1:])])
    known = [piece for piece in pieces if old_ids.get(piece, len(old)) < len(old)]
    rows[[pieces[piece] for piece in known]] = old[[old_ids[piece] for piece in known]]
    generator, mean, spread = torch.Generator().manual_seed(0), old.mean(0), old.std(0)
    if old.dim() == 1:  # a bias, in which banned tokens lie far below the rest
        mean, spread = old.median(), torch.zeros(())
    for piece in sorted(pieces.keys() - old_ids.keys()):
        nearest = _nearest_pieces(piece, old_ids) if len(piece) == 1 else []
        # Two rows that are the same would stay so wherever embeddings hardly train.
        noise = spread * torch.randn(spread.shape, generator=generator)
        rows[pieces[piece]] = old[nearest].mean(0) + noise / 20 if nearest else mean + noise / 2
    return rows


def _piece_ids(tokenizer: Any) -> dict[str, int]:
    if isinstance(tokenizer, Subwords):
        return {tokenizer.piece(token): token for token in range(tokenizer.target_size)}
    return dict(tokenizer.get_vocab()) | getattr(tokenizer, "lang_token_to_id", {})


def _extended_lstm(old: LstmCheckpoint | CaptionerCheckpoint, tokenizer: Subwords) -> Checkpoint:
    new: Checkpoint
    if isinstance(old, CaptionerCheckpoint):
        new = CaptionerCheckpoint.create(old.extractor, tokenizer)
    else:
        new = LstmCheckpoint.create(cast(LstmSettings, old.network.settings), tokenizer)
    weights, ids = old.network.state_dict(), (_piece_ids(tokenizer), _piece_ids(old.tokenizer))
    for name, wanted in new.network.state_dict().items():
        if wanted.shape != weights[name].shape:
            weights[name] = _rows_for(*ids, weights[name].cpu(), len(wanted))
    new.network.load_state_dict(weights)
    return new


def _extended_transformer(
    old: Any,
    characters: Sequence[str],
    examples: Sequence[Pair],
    languages: tuple[str | None, str | None],
    prompt: str | None,
) -> Checkpoint:
    # Importing transformers takes seconds, which an LSTM can do without.
    import transformers

    from bleuprint.checkpoints.hub_files import read_model
    from bleuprint.checkpoints.transformer import TransformerCheckpoint
    from bleuprint.hub import quiet_transformers
    from bleuprint.models.families.base import LanguagePair
    from bleuprint.tokenization.extension import add_characters

    is_pretrained = not isinstance(old.tokenizer, Subwords)
    if not getattr(old.model.config, "share_encoder_decoder_embeddings", True):
        raise CannotExtendError("a Marian model with separate source and target vocabularies", characters)
    old_ids = _piece_ids(old.tokenizer.tokenizer if is_pretrained else old.tokenizer)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, quiet_transformers():
        folder = Path(scratch)
        old.save_tokenizer(folder)
        old.model.config.save_pretrained(folder)
        add_characters(folder, characters)
        ids = _piece_ids(
            transformers.AutoTokenizer.from_pretrained(folder) if is_pretrained else Subwords.load(folder)
        )
        if not all(character in ids or character.isspace() for character in characters):
            raise CannotExtendError("this model's tokenizer", characters)
        _move_rows(old.model, ids, old_ids)
        old.model.save_pretrained(folder)
        asked = None if prompt is None else Prompt.parse(prompt, *languages)
        new = TransformerCheckpoint.of(
            read_model(scratch, for_training=True), scratch, LanguagePair(*languages, True, asked)
        )
    if is_pretrained:
        added = [piece for piece in characters if piece in ids and piece not in old_ids]
        fit_output_rows(
            new,
            [ids[piece] for piece in added],
            [not can_read(old.tokenizer, piece) for piece in added],
            examples,
        )
    return new


@torch.no_grad()
def _move_rows(model: Any, ids: Mapping[str, int], old_ids: Mapping[str, int]) -> None:
    def tables() -> list[Tensor]:
        bias = [model.final_logits_bias[0]] if hasattr(model, "final_logits_bias") else []
        return [model.get_input_embeddings().weight, model.get_output_embeddings().weight, *bias]

    size = max(len(tables()[0]), max(ids.values()) + 1)
    moved = [_rows_for(ids, old_ids, table.cpu(), size) for table in tables()]
    is_tied = tables()[0] is tables()[1]
    model.resize_token_embeddings(size, mean_resizing=False)
    if not is_tied:  # resizing ties FLAN-T5's two tables
        model.get_output_embeddings().weight = torch.nn.Parameter(moved[1])
    for table, rows in zip(tables(), moved, strict=True):
        table.copy_(rows)
    new_id = {token: ids[piece] for piece, token in old_ids.items() if piece in ids}
    for settings in (model.config, model.generation_config):
        for name in (f"{token}_token_id" for token in _TOKEN_SETTINGS):
            if isinstance(token := getattr(settings, name, None), int):
                setattr(settings, name, new_id.get(token, token))
    if banned := model.generation_config.bad_words_ids:
        model.generation_config.bad_words_ids = [
            [new_id.get(token, token) for token in word] for word in banned
        ]
    if hasattr(model.config, "decoder_vocab_size"):
        model.config.decoder_vocab_size = size
