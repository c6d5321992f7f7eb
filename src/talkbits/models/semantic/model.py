"""The semantic model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike
from talkbits.models.base import ScoreOptions, TrainedModel
from talkbits.models.ngram.arpa import ARPA_ENDINGS
from talkbits.models.ngram.model import LexicalRows, NgramModel
from talkbits.models.ngram.trie import walk
from talkbits.models.options import SemanticSettings
from talkbits.models.semantic.reweighting import Sums, log_boosts
from talkbits.models.semantic.space import Space
from talkbits.models.storage import Stored
from talkbits.models.vocabulary import Ids


@dataclass(eq=False, repr=False)
class SemanticModel(TrainedModel):
    """Shares the n-gram's probability for content words anew, by how well each fits the sentence so far."""

    kind = "semantic"

    ngram: NgramModel
    space: Space
    sums: Sums
    is_content: NDArray[np.bool_]
    settings: SemanticSettings

    def recordings_seen(self, words: pl.DataFrame, *, thorough: bool = False) -> list[str]:
        return self.ngram.recordings_seen(words, thorough=thorough)

    def score_rows(self, words: pl.DataFrame, options: ScoreOptions) -> pl.DataFrame:
        rows = LexicalRows.of(words, self.ngram.vocabulary)
        return rows.surprisal(self._log_probabilities(rows.ids, rows.begins)).to_frame()

    def distribution(self, before: Sequence[str]) -> pl.DataFrame:
        """The `probability` of each `token` after a sentence's first words, each scored as the next word."""
        ids, begins = self.ngram.prompt(before)
        tokens = self.ngram.vocabulary.tokens
        sentences = np.tile(ids, (len(tokens), 1))
        sentences[:, -1] = np.arange(len(tokens))
        scores = self._log_probabilities(sentences.ravel(), np.tile(begins, len(tokens)))
        return pl.DataFrame({"token": tokens, "probability": np.exp2(scores.reshape(sentences.shape)[:, -1])})

    def _log_probabilities(self, ids: Ids, begins: NDArray[np.bool_]) -> NDArray[np.float64]:
        trie, settings = self.ngram.trie, self.settings
        scores, contexts = walk(trie, ids, begins)
        model = trie, self.space, self.sums, self.is_content, float(settings.smoothing)
        multiply = settings.composition == "multiply"
        return scores + log_boosts(*model, multiply, self.ngram.order, ids, begins, contexts)

    def describe(self) -> dict[str, Any]:
        return self.ngram.describe() | {"kind": self.kind} | asdict(self.settings)

    def save(self, path: PathLike) -> None:
        if Path(path).name.lower().endswith(ARPA_ENDINGS):
            raise TalkbitsError(f"{path}: ARPA cannot hold a semantic model. Choose another name.")
        super().save(path)

    def to_stored(self) -> Stored:
        arrays = {**self.space._asdict(), **self.sums._asdict(), "is_content": self.is_content}
        return Stored(self.kind, {"space": asdict(self.settings)}, arrays).holding(
            "ngram", self.ngram.to_stored()
        )

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        return cls(
            NgramModel.from_stored(stored.part("ngram")),
            Space(*(stored.arrays[name] for name in Space._fields)),
            Sums(*(stored.arrays[name] for name in Sums._fields)),
            stored.arrays["is_content"],
            SemanticSettings(**stored.settings["space"]),
        )
