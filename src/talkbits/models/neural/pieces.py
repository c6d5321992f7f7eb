"""Words to a tokenizer's pieces. Each word is split alone, so that its neighbours cannot change it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talkbits.errors import TalkbitsError
from talkbits.models.neural.tree import Pieces

BEGINS_WORD, ENDS_TEXT, OTHER = TOKEN_CLASSES = range(3)

# A space, as byte-level and SentencePiece vocabularies write it.
_SPACES = ("Ġ", "▁", " ")
# Words are split after this one, as tokenizers differ in what they make of a text's leading space.
_ANCHOR = "a"


class Splitter:
    """A transformers tokenizer, with what the word-boundary correction must know about it."""

    def __init__(self, tokenizer: Any, config: Any, name: str) -> None:
        if tokenizer.vocab_size > config.vocab_size:
            raise TalkbitsError(
                f"{name}: its tokenizer has {tokenizer.vocab_size} tokens and its network "
                f"{config.vocab_size}, so the tokenizer does not belong to it. Save the two together."
            )
        self._tokenizer, self._size = tokenizer, config.vocab_size
        self._anchor, pair = self._encode([_ANCHOR, f"{_ANCHOR} {_ANCHOR}"])
        second = tokenizer.convert_ids_to_tokens(list(pair[len(self._anchor) :]))
        if not second or not second[0].startswith(_SPACES):
            raise TalkbitsError(
                f"{name}: its tokenizer is missing, or does not mark where words begin. Choose a model with "
                "a byte-level or SentencePiece tokenizer."
            )
        self._begins_word = {
            id for piece, id in tokenizer.get_vocab().items() if piece.startswith(second[0][0])
        }
        self.spaces_first_word = self._anchor[0] in self._begins_word
        """Whether a text's first word carries a space like any other, as in most SentencePiece models."""

        self._ends_text = _ids(tokenizer.eos_token_id) or _ids(getattr(config, "eos_token_id", None))
        # A model without a start token has met each text after the end of another.
        starts = _ids(tokenizer.bos_token_id) + self._ends_text
        if not starts:
            raise TalkbitsError(
                f"{name}: has no token for the start or end of a text, so it cannot score a first word. "
                "Set bos_token in its tokenizer_config.json, or choose another model."
            )
        self.start_token = starts[0]

    def token_classes(self, size: int) -> NDArray[np.int64]:
        """One of `TOKEN_CLASSES` for each of a model's `size` outputs."""
        ids = np.arange(size)
        members = [np.isin(ids, self._ends_text), np.isin(ids, list(self._begins_word))]
        return np.select(members, [ENDS_TEXT, BEGINS_WORD], OTHER)

    def split(self, forms: Sequence[str], marks: Sequence[str]) -> list[Pieces]:
        """The pieces of each word and of the bare punctuation after it."""
        distinct = sorted({*forms, *marks} - {""})
        opening = dict(zip(distinct, self._encode(distinct), strict=True))
        anchored = self._encode([f"{_ANCHOR} {form}" for form in distinct])
        inner = {form: ids[len(self._anchor) :] for form, ids in zip(distinct, anchored, strict=True)}
        opening[""] = inner[""] = ()
        known = {form for form in distinct if self._is_known(opening[form], inner[form])}
        return [
            Pieces(opening[form], inner[form], inner[mark], form in known)
            for form, mark in zip(forms, marks, strict=True)
        ]

    def _is_known(self, opening: tuple[int, ...], inner: tuple[int, ...]) -> bool:
        is_spelled = bool(opening and inner) and self._tokenizer.unk_token_id not in opening + inner
        return is_spelled and inner[0] in self._begins_word

    def _encode(self, strings: list[str]) -> list[tuple[int, ...]]:
        if not strings:
            return []
        # With `split_special_tokens`, a word that is spelled like `<|endoftext|>` stays text.
        encoded = self._tokenizer(strings, add_special_tokens=False, split_special_tokens=True, verbose=False)
        # A token added to the tokenizer alone has no embedding, so its word counts as unspelled.
        return [tuple(ids) if max(ids, default=0) < self._size else () for ids in encoded["input_ids"]]


def _ids(value: int | list[int] | None) -> list[int]:
    return [] if value is None else [value] if isinstance(value, int) else list(value)
