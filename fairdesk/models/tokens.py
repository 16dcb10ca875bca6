"""Text to tokens and back, with a Hugging Face tokenizer."""

from collections.abc import Iterable
from functools import lru_cache

from transformers import PreTrainedTokenizerBase

from fairdesk.audit.plan import Plan
from fairdesk.errors import UserError
from fairdesk.models.decoding import Tokens

_BROKEN = "\N{REPLACEMENT CHARACTER}"


class TokenizerText:
    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        plan: Plan,
        vocabulary: int,
        context: int | None,
        end_tokens: Iterable[int],
    ) -> None:
        if outside := [token for token in plan.prefix_ids if token >= vocabulary]:
            raise UserError(
                f"“prefix_ids” holds {outside[0]}, but the tokens of “{plan.model}” run from 0 to "
                f"{vocabulary - 1}. Use ids that were found for this model, or “prefix” text."
            )
        self.end_tokens = frozenset(end_tokens)
        self.context = context
        self._tokenizer = tokenizer
        self._plan = plan
        self._vocabulary = vocabulary
        # Taken apart because some tokenizers also add an end token, which would end the text.
        marked, plain = tokenizer.encode("a"), self._plain("a")
        self._start = tuple(marked[: marked.index(plain[0])]) if plain else ()
        self._tail = lru_cache(4096)(self._find_tail)

    def encode(self, prompt: str) -> Tokens:
        new = self._plan.decoding.max_new_tokens
        tokens = self._plan.prefix_ids + self._plain(self._plan.with_prefix(prompt))
        if tokens[: len(self._start)] != self._start:
            tokens = self._start + tokens
        shown = prompt if len(prompt) <= 60 else prompt[:59] + "…"
        if not tokens or max(tokens) >= self._vocabulary:
            raise UserError(
                f"The tokenizer of “{self._plan.model}” gives no tokens that the model knows for "
                f"“{shown}”. Reword the prompt, or restore the model’s own tokenizer files."
            )
        if self.context and len(tokens) + new > self.context:
            raise UserError(
                f"The prompt “{shown}” takes {len(tokens):,} tokens and its completion up to "
                f"{new:,}, but the context of “{self._plan.model}” holds {self.context:,}. "
                "Shorten the prompt or the prefix, or lower max_new_tokens."
            )
        return tokens

    def render(self, prompt: str) -> str:
        return self._text(self.encode(prompt), skip_special=False)

    def decode(self, prompt: Tokens, new: Tokens) -> str:
        # Decoded alone, new tokens would lose their leading space on SentencePiece models.
        tail, length = self._tail(prompt)
        return self._text(tail + new)[length:].rstrip(_BROKEN)

    def _find_tail(self, prompt: Tokens) -> tuple[Tokens, int]:
        """The prompt's last few tokens, from the start of a character, and their text's length."""
        for size in range(2, len(prompt)):
            if (text := self._text(prompt[-size:])).strip() and not text.startswith(_BROKEN):
                return prompt[-size:], len(text)
        return prompt, len(self._text(prompt))

    def _plain(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _text(self, tokens: Tokens, skip_special: bool = True) -> str:
        text = self._tokenizer.decode(
            list(tokens), skip_special_tokens=skip_special, clean_up_tokenization_spaces=False
        )
        return str(text)
