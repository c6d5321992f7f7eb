"""Syntactic surprisal (Roark et al. 2009), and the best tree."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.lexicon import Lexicon
from talkbits.models.base import ScoreOptions, TrainedModel
from talkbits.models.storage import Stored, pack_strings, unpack_strings
from talkbits.models.syntax.backoff import Table
from talkbits.models.syntax.derivations import Symbols
from talkbits.models.syntax.grammar import Grammar
from talkbits.models.syntax.options import SyntaxSettings
from talkbits.models.syntax.search import BREAK, search
from talkbits.models.syntax.splitting import Splitter, plain_spelling, split_punctuation
from talkbits.models.syntax.terminals import END, Terminals
from talkbits.models.syntax.trees import ROOT, Tree
from talkbits.words import PUNCTUATION, is_lexical

_TOTAL, _STRUCTURAL, _LEXICAL = "surprisal_{}", "surprisal_{}_structural", "surprisal_{}_lexical"
_TABLES = ("steps", "words")


@dataclass(eq=False, repr=False)
class SyntaxModel(TrainedModel):
    """An incremental top-down parser. Make one with `train_syntax` or `load_model`."""

    kind: ClassVar[str] = "syntax"
    columns: ClassVar[tuple[str, ...]] = (_TOTAL, _STRUCTURAL, _LEXICAL)
    costly: ClassVar[bool] = True
    by_sentence: ClassVar[bool] = True

    settings: SyntaxSettings
    symbols: Symbols
    terminals: Terminals
    grammar: Grammar
    splits_hyphens: bool
    fillers: list[str]
    trees: int
    """How many it was trained on."""

    def with_beam(self, beam: float) -> Self:
        """The same grammar, searched more or less widely. `math.inf` prunes nothing."""
        return replace(self, settings=replace(self.settings, beam=float(beam)))

    def parse(self, words: str | Sequence[str], *, split: bool = True) -> Tree:
        """The best tree of one sentence, given as words or as text with white space between them.

        Its leaves are the tokens that scoring would parse. With `split=False` they are the words as given,
        which must then be tokens like the model's.
        """
        return self.parse_all([words], split=split)[0]

    def parse_all(self, sentences: Iterable[str | Sequence[str]], *, split: bool = True) -> list[Tree]:
        """As `parse`, and faster for many sentences."""
        if isinstance(sentences, str):
            raise TalkbitsError("parse_all takes a list of sentences. For one sentence, use parse.")
        leaves = [words.split() if isinstance(words, str) else list(words) for words in sentences]
        if split:
            tokens = self._tokens_of_words({word for words in leaves for word in words})
            leaves = [[token for word in words for token in tokens[word]] for words in leaves]
        distinct = {leaf for words in leaves for leaf in words}
        ids = {leaf: self.terminals.encode(plain_spelling(leaf)) for leaf in distinct}
        terminals = [terminal for words in leaves for terminal in (*map(ids.__getitem__, words), END)]
        bounds = np.cumsum([0, *(len(words) + 1 for words in leaves)])
        steps = search(self.grammar, np.array(terminals, np.int32), bounds, self.settings.beam).steps
        remaining = iter([leaf for words in leaves for leaf in words])
        trees: list[Tree] = []
        children: list[Tree] = []
        for before, after in pairwise([-1, *np.flatnonzero(steps == BREAK)]):
            derivation = steps[before + 1 : after][::-1].tolist()
            children += self.symbols.build(derivation, remaining)
            if derivation[-1] == self.symbols.end:
                trees.append(Tree(ROOT, tuple(children)))
                children = []
        return trees

    def score_rows(self, words: pl.DataFrame, options: ScoreOptions) -> pl.DataFrame:
        numbered = words.with_row_index("__row")
        tokens = self._tokens_of_rows(numbered.filter(is_lexical))
        terminals = tokens["terminal"].to_numpy(writable=True)
        bounds = np.cumsum([0, *tokens["sentence"].rle().struct.field("len").to_list()])
        found = search(self.grammar, terminals, bounds, self.settings.beam)
        own, structural, lexical = pl.col("own"), pl.col(_STRUCTURAL), pl.col(_LEXICAL)
        # Where the beam empties at punctuation, it is the next word that loses its context.
        failed = structural.is_nan().any().over("sentence", own.cum_sum() - own)
        by_row = (
            tokens.with_columns(
                pl.Series(_STRUCTURAL, np.log2(1 / found.structural)),
                pl.Series(_LEXICAL, np.log2(found.structural / found.total)),
                known=self.terminals.are_known(terminals),
            )
            .with_columns(failed=failed)
            .filter(own)
            .group_by("__row")
            .agg(
                pl.when(~pl.col("failed").any()).then(structural.sum()),
                pl.when((pl.col("known") & ~pl.col("failed")).all()).then(lexical.sum()),
            )
            # Rounding can take a certain step a little above probability 1.
            .with_columns(structural.clip(lower_bound=0), lexical.clip(lower_bound=0))
        )
        return (
            numbered.select("__row")
            .join(by_row, on="__row", how="left", maintain_order="left")
            .select((structural + lexical).alias(_TOTAL), structural, lexical)
        )

    def remarks(self, words: pl.DataFrame, scores: pl.DataFrame) -> dict[str, int]:
        failed = words.select(is_lexical).to_series() & scores[_STRUCTURAL].is_null()
        return {
            "words fitted no analysis in the parser's beam; they are null, and it began anew": int(
                failed.sum()
            )
        }

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            **asdict(self.settings),
            "trees": self.trees,
            "tokens": sum(self.terminals.counts),
            "vocabulary": len(self.terminals.words),
        }

    def to_stored(self) -> Stored:
        arrays = self.grammar._asdict()
        for name in _TABLES:
            arrays |= {f"{name}.{part}": array for part, array in arrays.pop(name)._asdict().items()}
        arrays |= {
            "vocabulary": pack_strings(self.terminals.words),
            "counts": np.array(self.terminals.counts, np.int64),
            "usual_tags": np.array(self.terminals.usual_tags, np.int32),
            "classes": pack_strings(self.terminals.classes),
        }
        facts = {"splits_hyphens": self.splits_hyphens, "fillers": self.fillers, "trees": self.trees}
        header = {"settings": asdict(self.settings), "symbols": asdict(self.symbols), "facts": facts}
        return Stored(self.kind, header, arrays)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        arrays = stored.arrays
        parts: dict[str, Any] = {name: arrays[name] for name in Grammar._fields if name not in _TABLES}
        parts |= {name: Table(*(arrays[f"{name}.{part}"] for part in Table._fields)) for name in _TABLES}
        terminals = Terminals(
            unpack_strings(arrays["vocabulary"]),
            arrays["counts"].tolist(),
            arrays["usual_tags"].tolist(),
            unpack_strings(arrays["classes"]),
        )
        header = stored.settings
        settings, symbols = SyntaxSettings(**header["settings"]), Symbols(**header["symbols"])
        return cls(settings, symbols, terminals, Grammar(**parts), **header["facts"])

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.terminals, self.splits_hyphens, keeps_punctuation=self.settings.as_written)

    def _tokens_of_words(self, words: set[str]) -> dict[str, list[str]]:
        written = pl.Series(sorted(words), dtype=pl.String)
        described = Lexicon(frozenset(), frozenset(self.fillers)).describe(written)
        forms = written if self.settings.as_written else described["token"]
        return {
            word: [token for part in self._splitter.split(form) for token in part if token] if kept else []
            for word, form, kept in zip(written, forms, described.select(is_lexical).to_series(), strict=True)
        }

    def _tokens_of_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A row for each token, with its `terminal`, and whether it is the word's `own` or punctuation."""
        punctuated = self.settings.as_written and PUNCTUATION in rows.columns
        rows = rows.select(
            "__row",
            "sentence",
            form=pl.col("word" if self.settings.as_written else "token").fill_null(""),
            marks=pl.col(PUNCTUATION).cast(pl.String).fill_null("") if punctuated else pl.lit(""),
        )
        tokens = []
        for form, marks in rows.select("form", "marks").unique().iter_rows():
            before, own, after = self._splitter.split(form)
            for place, token in enumerate([*before, *own, *after, *split_punctuation(marks)]):
                tokens.append(
                    (form, marks, self.terminals.encode(token), 0 <= place - len(before) < len(own))
                )
        schema = pl.Schema(
            {"form": pl.String(), "marks": pl.String(), "terminal": pl.Int32(), "own": pl.Boolean()}
        )
        return rows.join(
            pl.DataFrame(tokens, schema, orient="row"), on=["form", "marks"], maintain_order="left_right"
        )
