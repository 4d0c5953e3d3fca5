"""A causal language model's tokenizer. A source is a user's turn in its chat template, and a target the answer."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from bleuprint.errors import BleuprintError
from bleuprint.languages.tags import standard_tag
from bleuprint.tokenization.prompts import TRANSLATION_PROMPT, Prompt
from bleuprint.tokenization.tokenizer import one_line

_QUESTION, _ANSWER = "\ue000question\ue000", "\ue000answer\ue000"
_THINK, _END_THINK = "<think>", "</think>"
# Some templates write today's date, and a model would get another prompt than it was trained or tested with.
_FIXED_DATE = (
    "{% macro strftime_now(format) %}{{ format | replace('%Y', '2024') | replace('%m', '07') | replace('%d', '26')"
    " | replace('%b', 'Jul') | replace('%B', 'July') }}{% endmacro %}"
)
_LOCK = Lock()  # a tokenizer switches `split_special_tokens` in place


class ChatTokenizer:
    def __init__(
        self, tokenizer: Any, prompt: Prompt, source_lang: str | None, target_lang: str | None
    ) -> None:
        self.tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder.items()
        self.special = {token: entry.content for token, entry in added if entry.special}
        self.thinking = [token for token, entry in added if entry.content in (_THINK, _END_THINK)]
        self.end_of_turn: int | None = None
        if tokenizer.chat_template:
            self.frame, closing = _chat_frame(
                tokenizer, _user_turn(tokenizer, prompt, source_lang, target_lang)
            )
            ids = self._encode([closing], as_text=False)[0]
            self.end_of_turn = next((token for token in ids if token in self.special), None)
        else:
            self.frame = _plain_frame(tokenizer, prompt)
        self.end: int = tokenizer.eos_token_id
        """Closes each target. The model's family may choose another."""

    @cached_property
    def unknown(self) -> int | None:
        """A tokenizer of bytes names one too, but has no use for it."""
        unknown: int | None = self.tokenizer.unk_token_id
        return unknown if unknown in self._encode(["\U0010fffd"], as_text=True)[0] else None

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        lines = list(map(one_line, texts))
        rows = self._encode(list(map(self.frame.around, lines)), as_text=False)
        for place, line in enumerate(lines):
            if any(content in line for content in self.special.values()):  # in a user's text, it is text
                before, after = self._encode(list(self.frame), as_text=False)
                rows[place] = [*before, *self._encode([line], as_text=True)[0], *after]
        return rows

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*ids, self.end] for ids in self._encode(list(map(one_line, texts)), as_text=True)]

    def decode(self, ids: Sequence[int]) -> str:
        with _LOCK:
            return one_line(
                self.tokenizer.decode(list(ids), skip_special_tokens=True, clean_up_tokenization_spaces=False)
            )

    def piece(self, token: int) -> str:
        return str(self.tokenizer.convert_ids_to_tokens(token))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)

    def _encode(self, texts: list[str], as_text: bool) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": as_text, "verbose": False}
        with _LOCK:
            return self.tokenizer(texts, **options)["input_ids"] if texts else []


def _plain_frame(tokenizer: Any, prompt: Prompt) -> Prompt:
    """The completion follows the prompt's last words, or else starts a new line."""
    opening = tokenizer.bos_token if tokenizer.bos_token_id in tokenizer.encode("a")[:1] else ""
    return Prompt(opening + prompt.before, prompt.after or "\n")


def _user_turn(tokenizer: Any, prompt: Prompt, source_lang: str | None, target_lang: str | None) -> Any:
    """Its content is text, but for TranslateGemma, whose template takes the languages and writes the request."""
    if "source_lang_code" not in str(tokenizer.chat_template):
        return prompt.around(_QUESTION)
    if not (source_lang and target_lang):
        raise BleuprintError("this model needs both --source-lang and --target-lang")
    is_default = prompt == Prompt.parse(TRANSLATION_PROMPT, source_lang, target_lang)
    codes = {"source_lang_code": standard_tag(source_lang), "target_lang_code": standard_tag(target_lang)}
    return [{"type": "text", "text": _QUESTION if is_default else prompt.around(_QUESTION), **codes}]


def _chat_frame(tokenizer: Any, content: Any) -> tuple[Prompt, str]:
    """All text around a source, up to the first word of the answer; and the text that follows the answer."""
    turns = [{"role": "user", "content": content}, {"role": "assistant", "content": _ANSWER}]
    try:
        template = _FIXED_DATE + tokenizer.get_chat_template()
        options = {"chat_template": template, "tokenize": False, "enable_thinking": False}
        asked = tokenizer.apply_chat_template(turns[:1], add_generation_prompt=True, **options)
        opening, _, closing = tokenizer.apply_chat_template(turns, **options).partition(_ANSWER)
    except Exception as error:  # a template may raise anything
        what = "one message of text" if isinstance(content, str) else "these languages"
        raise BleuprintError(f"its chat template does not take {what}: {one_line(str(error))}") from None
    if (
        opening.startswith(asked) and opening[len(asked) :].strip()
    ):  # an empty thought, or the answer's channel
        asked = opening
    if asked.rstrip().endswith(_THINK):  # it would think aloud, whatever it is asked
        asked += f"\n{_END_THINK}\n\n" if asked.endswith("\n") else _END_THINK
    if asked.count(_QUESTION) != 1:
        raise BleuprintError("its chat template does not hold the user's text once")
    return Prompt(*asked.split(_QUESTION)), closing
