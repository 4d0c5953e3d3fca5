"""Folders laid out as each family's are on the Hub, with random weights and tiny tokenizers."""

import io
import json

import sentencepiece
import torch
import transformers as hf

from support import toy
from support.generators import DECODERS
from support.networks import transformers_model

NLLB_CODES = ["eng_Latn", "deu_Latn", "zho_Hans", "zho_Hant", "srp_Cyrl", "arb_Arab", "arz_Arab", "pes_Arab"]
NLLB_CODES += ["prs_Arab", "nob_Latn", "nno_Latn"]
LINES = ["hund sieht katze", "alt vogel mag klein fisch und rot hund", "katze", "fisch jagt vogel sofort"]


def _pieces(path, side, **ids):
    texts = [pair[side] for pair in toy.pairs(50, 0)] + ["translate English to German French: Z1", "\"'-"]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=60,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **ids,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [(processor.id_to_piece(token), processor.get_score(token)) for token in range(len(processor))][3:]


def _vocabulary(path, tokens):
    path.write_text(json.dumps({token: number for number, token in enumerate(dict.fromkeys(tokens))}))
    return str(path)


def marian_tokenizer(folder, tags, **languages):
    pieces = [
        piece
        for side, name in enumerate(("source", "target"))
        for piece, _ in _pieces(folder / f"{name}.spm", side)
    ]
    vocabulary = _vocabulary(folder / "vocab.json", ["</s>", "<unk>", *tags, *pieces, "<pad>"])
    languages = {"source_lang": "de", "target_lang": "roa" if tags else "en"} | languages
    return hf.MarianTokenizer(str(folder / "source.spm"), str(folder / "target.spm"), vocabulary, **languages)


def _tokenizer(name, folder):
    if name.startswith("marian"):
        return marian_tokenizer(
            folder, [">>fra<<", ">>ita<<", ">>pob<<", ">>por<<"] if name == "marian-multilingual" else []
        )
    scored = _pieces(folder / "pieces.model", 0)
    letters = sorted({letter for piece, _ in scored for letter in piece})
    fairseq = ["<s>", "<pad>", "</s>", "<unk>"]
    if name == "madlad":
        tags = [(f"<2{code}>", 0.0) for code in ("de", "en", "zh", "zh_Hant", "translate")]
        return hf.T5Tokenizer(
            vocab=[("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *tags, *scored], extra_ids=0
        )
    if name.endswith("t5"):
        return hf.T5Tokenizer(vocab=[("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *scored], extra_ids=0)
    if name == "m2m100":
        vocabulary = _vocabulary(folder / "vocab.json", fairseq + [piece for piece, _ in scored])
        tokenizer = hf.M2M100Tokenizer(vocabulary, str(folder / "pieces.model"), num_madeup_words=0)
        tokenizer.add_tokens(list(tokenizer.lang_token_to_id), special_tokens=True)
        return tokenizer
    if name == "nllb":
        vocabulary = {token: number for number, token in enumerate(fairseq + letters)}
        return hf.NllbTokenizer(vocab=vocabulary, merges=[], extra_special_tokens=NLLB_CODES)
    if name == "bart":
        tokens = [*fairseq, *(letter.replace("▁", "Ġ") for letter in letters), "<mask>"]
        return hf.BartTokenizer(vocab={token: number for number, token in enumerate(tokens)}, merges=[])
    scored = [(token, 0.0) for token in fairseq] + scored
    if name == "mbart50":
        return hf.MBart50Tokenizer(vocab=scored[1:])
    return hf.MBartTokenizer(
        vocab=scored
        + [(code, 0.0) for code in [*hf.models.mbart.tokenization_mbart.FAIRSEQ_LANGUAGE_CODES, "<mask>"]]
    )


FAMILY_OF = {"marian-multilingual": "marian", "nllb": "m2m100", "mbart50": "mbart", "madlad": "flan-t5"}
NAMES = ["marian", "marian-multilingual", "t5", "flan-t5", "bart", "mbart", "mbart50", "m2m100", "nllb"]
NAMES += ["mt5", "madlad"]


def languages(name):
    return {"source_lang": "de", "target_lang": "fr" if name == "marian-multilingual" else "en"}


def write(name, folder, tokenizer=None, **changes):
    """Marian's weights go into `pytorch_model.bin`, as in most OPUS-MT repositories."""
    folder.mkdir()
    torch.manual_seed(0)
    tokenizer = tokenizer or _tokenizer(name, folder)
    family, size = FAMILY_OF.get(name, name), max(tokenizer.get_vocab().values()) + 1
    if not family.endswith("t5"):
        changes = {"max_position_embeddings": 300, "encoder_attention_heads": 4} | changes
    model = transformers_model(family, **{"vocab_size": size} | changes)
    if name == "mbart50":
        model.config.tokenizer_class = "MBart50Tokenizer"
    if family == "marian":
        model.generation_config.update(bad_words_ids=[[size - 1]], renormalize_logits=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if family == "marian":
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder


CHAT = (
    "{% for turn in messages %}<|start|>{{ turn.role }}\n{{ turn.content }}<|stop|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def write_causal(folder, name="llama", chat=True, **changes):
    """With a tokenizer of bytes that has learnt the toy language's words."""
    texts = [" ".join(pair) for pair in toy.pairs(200, 0)] + list(toy.WORDS.values()) * 30
    texts += ["Translate from German to English. Answer with the translation alone.\n\nuser\nassistant"] * 30
    tokenizer = hf.GPT2Tokenizer().train_new_from_iterator(
        texts, 420, new_special_tokens=["<|start|>", "<|stop|>"], show_progress=False
    )
    tokenizer.chat_template = CHAT if chat else None
    torch.manual_seed(0)
    config = DECODERS[name]()
    end = tokenizer.convert_tokens_to_ids("<|stop|>") if chat else tokenizer.eos_token_id
    config.update(
        {"vocab_size": len(tokenizer), "eos_token_id": end, "max_position_embeddings": 200} | changes
    )
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
