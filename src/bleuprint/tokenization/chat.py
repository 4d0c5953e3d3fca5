"""A causal language model's tokenizer. A source is a user's turn in its chat template, and a target the answer."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from bleuprint.errors import BleuprintError
from bleuprint.tokenization.prompts import Prompt
from bleuprint.tokenization.tokenizer import one_line

_QUESTION, _ANSWER = "\ue000question\ue000", "\ue000answer\ue000"
_LOCK = Lock()  # a tokenizer switches `split_special_tokens` in place


class ChatTokenizer:
    def __init__(self, tokenizer: Any, prompt: Prompt) -> None:
        self.tokenizer = tokenizer
        self.special = {
            token: added.content for token, added in tokenizer.added_tokens_decoder.items() if added.special
        }
        self.frame, self.end = self._from_template(prompt) if tokenizer.chat_template else self._plain(prompt)
        """All text around a source, and the token that closes an answer."""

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

    def _from_template(self, prompt: Prompt) -> tuple[Prompt, int]:
        turns = [{"role": "user", "content": prompt.around(_QUESTION)}]
        # A model that can think aloud first is asked not to.
        asked = self.tokenizer.apply_chat_template(
            turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        answered = self.tokenizer.apply_chat_template(
            [*turns, {"role": "assistant", "content": _ANSWER}], tokenize=False
        )
        if asked.count(_QUESTION) != 1:
            raise BleuprintError("its chat template does not hold the user's text once")
        closing = self._encode([answered.partition(_ANSWER)[2]], as_text=False)[0]
        return Prompt(*asked.split(_QUESTION)), next(
            filter(self.special.__contains__, closing), None
        ) or self._end_of_text()

    def _plain(self, prompt: Prompt) -> tuple[Prompt, int]:
        """The completion follows the prompt's last words, or else starts a new line."""
        opening = (
            self.tokenizer.bos_token if self.tokenizer.bos_token_id in self.tokenizer.encode("a")[:1] else ""
        )
        return Prompt(opening + prompt.before, prompt.after or "\n"), self._end_of_text()

    def _end_of_text(self) -> int:
        if self.tokenizer.eos_token_id is None:
            raise BleuprintError("its tokenizer has no end token")
        return int(self.tokenizer.eos_token_id)

    def _encode(self, texts: list[str], as_text: bool) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": as_text, "verbose": False}
        with _LOCK:
            return self.tokenizer(texts, **options)["input_ids"] if texts else []
