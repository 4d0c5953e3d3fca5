"""A pretrained model's weights and tokenizer, which transformers reads and writes for us. No code of the model's own is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError

from bleuprint.errors import InputError, WriteError
from bleuprint.files import writing
from bleuprint.hub import check_files, damaged_file, fetching, quiet_transformers, read_weights
from bleuprint.models.families import FAMILIES
from bleuprint.stored import read_json

_M2M100_FILES = ["vocab.json", "sentencepiece.bpe.model"]


def read_model(name: str, revision: str | None = None, for_training: bool = False) -> Any:
    """From a folder, or from a `revision` (a branch, tag or commit) on the Hub."""
    if (path := Path(name, "generation_config.json")).exists():
        read_json(path)  # transformers passes over a damaged one in silence
    with quiet_transformers(), fetching(name):
        config, _ = transformers.PreTrainedConfig.get_config_dict(name, revision=revision)
    model = read_weights(_loader(name, config), name, revision=revision)
    if for_training:
        _unmap(model)
    return model


def _loader(name: str, config: dict[str, Any]) -> Any:
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

    if (kind := config.get("model_type")) in FAMILIES:
        return transformers.AutoModelForSeq2SeqLM
    # BERT has a causal head too, which its checkpoints do not name.
    causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind or "")
    if (
        causal
        and causal in (config.get("architectures") or [causal])
        and not config.get("is_encoder_decoder")
    ):
        return transformers.AutoModelForCausalLM
    if kind is None:
        check_files(Path(name))
    supported = (
        "causal language models, Marian (OPUS-MT), T5, FLAN-T5, mT5, MADLAD-400, BART, mBART, M2M100 and NLLB"
    )
    raise InputError(
        name,
        f"the architecture is {kind}; supported are {supported}; for others, use bleuprint.hf in your own script",
    )


def _unmap(model: Any) -> None:
    """Loaded tensors map their file, and on NFS a run could then not delete its copy of the starting model."""
    for weight in model.parameters():
        weight.data = weight.data.clone()
    for module in model.modules():
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, buffer.clone())  # a view would keep its base alive


def read_tokenizer(name: str, revision: str | None, config: Any) -> Any:
    folder, needed = Path(name), ["tokenizer_config.json"]
    if config.model_type == "marian":
        needed = ["source.spm", "target.spm", "vocab.json", *needed]
    elif config.model_type == "m2m_100" and not (folder / "tokenizer.json").exists():
        is_m2m100 = any((folder / file).exists() for file in _M2M100_FILES)
        needed += _M2M100_FILES if is_m2m100 else ["tokenizer.json"]
    with quiet_transformers(), fetching(name, needed):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
    # Without its files, transformers makes a tokenizer that knows only the special tokens.
    files = ("tokenizer.json", *tokenizer.vocab_files_names.values())
    if not any((folder / file).exists() for file in files):
        check_files(folder, ["tokenizer.json"])
    return tokenizer


@contextmanager
def saving(folder: Path) -> Iterator[None]:
    """Around `save_pretrained`. A failed write names the file, which transformers does not."""
    try:
        with writing(folder), quiet_transformers():
            yield
    except WriteError as error:
        is_weights = isinstance(error.__cause__, SafetensorError)  # which leaves no part of its file behind
        error.filename = str(folder / "model.safetensors" if is_weights else damaged_file(folder) or folder)
        raise
