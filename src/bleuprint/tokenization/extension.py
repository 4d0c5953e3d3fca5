"""Adding characters to the files of a saved tokenizer.

Each becomes a piece of the vocabulary proper. An "added token" would be followed by a space, as in `Ö ffnen`.
SentencePiece's normalization, which turns `…` into `...` and a no-break space into a space, lets them be.
"""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

protos: Any = sentencepiece_model_pb2  # its classes are made on import
_SENTENCEPIECE_FILES = ("*.spm", "*.model")


def add_characters(folder: Path, characters: Sequence[str]) -> None:
    if (folder / "tokenizer.json").exists():
        # mBART's class splits at every kind of space, whatever its file says, and its language codes need it.
        if _read(folder / "tokenizer_config.json").get("tokenizer_class") == "MBartTokenizer":
            characters = [character for character in characters if not character.isspace()]
        _extend_tokenizers_json(folder, characters)
        return
    for pattern in _SENTENCEPIECE_FILES:
        for path in folder.glob(pattern):
            path.write_bytes(extended_pieces(path.read_bytes(), characters))
    if (folder / "vocab.json").exists():
        _extend_vocabulary_json(folder, characters)


def extended_pieces(serialized: bytes, characters: Sequence[str]) -> bytes:
    """A SentencePiece model with `characters` as its last pieces."""
    model = protos.ModelProto.FromString(serialized)
    known, least = {piece.piece for piece in model.pieces}, min(piece.score for piece in model.pieces)
    for character in characters:
        if character not in known:
            model.pieces.add(piece=character, score=least)
    rules = model.normalizer_spec
    rules.precompiled_charsmap = _charsmap_without(rules.precompiled_charsmap, characters)
    return bytes(model.SerializeToString())


def _charsmap_without(charsmap: bytes, characters: Sequence[str]) -> bytes:
    """The normalization rules without those that would change `characters`."""
    if not charsmap:
        return charsmap
    sentencepiece.set_min_log_level(2)
    spec = protos.NormalizerSpec(precompiled_charsmap=charsmap)
    rules, spared = sentencepiece.SentencePieceNormalizer(normalizer_spec=spec).decompile(), set(characters)
    kept = [(old, new) for old, new in rules if old not in spared]
    if len(kept) == len(rules):
        return charsmap
    rebuilt = sentencepiece.SentencePieceNormalizer(norm_map=kept).serialized_normalizer_spec()
    return bytes(protos.NormalizerSpec.FromString(rebuilt).precompiled_charsmap)


def _extend_vocabulary_json(folder: Path, characters: Sequence[str]) -> None:
    """Marian's and M2M100's. Marian's padding stays last, and M2M100's language codes follow the vocabulary."""
    ids, settings = _read(folder / "vocab.json"), _read(folder / "tokenizer_config.json")
    new = [character for character in characters if character not in ids]
    first = len(ids) - (ids.get("<pad>") == len(ids) - 1)

    def moved(token: int) -> int:
        return token + len(new) * (token >= first)

    ids = {piece: moved(token) for piece, token in ids.items()} | {
        piece: first + place for place, piece in enumerate(new)
    }
    _write(folder / "vocab.json", dict(sorted(ids.items(), key=lambda entry: entry[1])))
    added = settings.get("added_tokens_decoder", {})
    settings["added_tokens_decoder"] = {moved(int(token)): added[token] for token in added}
    _write(folder / "tokenizer_config.json", settings)
    (folder / "added_tokens.json").unlink(missing_ok=True)  # an older copy of the same


def _extend_tokenizers_json(folder: Path, characters: Sequence[str]) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    pieces = {entry[0] for entry in vocabulary} if isinstance(vocabulary, list) else set(vocabulary)
    # Special tokens that follow the vocabulary join it first, so that they keep their ids.
    specials = [
        token["content"] for token in sorted(tokenizer["added_tokens"], key=lambda token: token["id"])
    ]
    new = [piece for piece in [*specials, *characters] if piece not in pieces]
    if isinstance(vocabulary, list):
        least = min(score for _, score in vocabulary)
        vocabulary += [[piece, least] for piece in new]
    else:
        vocabulary |= {piece: token for token, piece in enumerate(new, start=max(vocabulary.values()) + 1)}
    for normalizer in _members(tokenizer["normalizer"], "normalizers"):
        if normalizer.get("precompiled_charsmap"):
            charsmap = _charsmap_without(base64.b64decode(normalizer["precompiled_charsmap"]), characters)
            normalizer["precompiled_charsmap"] = base64.b64encode(charsmap).decode()
    for splitter in _members(tokenizer["pre_tokenizer"], "pretokenizers"):
        if splitter["type"] == "WhitespaceSplit" and any(map(str.isspace, characters)):
            splitter.update(type="Split", pattern={"Regex": "[ \t-\r]+"}, behavior="Removed", invert=False)
            # T5's own class would put its splitter back; the general one takes the file as it is.
            settings = _read(folder / "tokenizer_config.json")
            _write(
                folder / "tokenizer_config.json", settings | {"tokenizer_class": "PreTrainedTokenizerFast"}
            )
    _write(folder / "tokenizer.json", tokenizer)


def _members(component: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    return list(component.get(key, [component])) if component else []


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes()))


def _write(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, ensure_ascii=False), encoding="utf-8")
