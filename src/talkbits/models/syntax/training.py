"""Training the parser on a treebank."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, as_paths
from talkbits.lexicon import Lexicon, load_lexicon
from talkbits.models.syntax.brackets import read_trees
from talkbits.models.syntax.derivations import Symbols
from talkbits.models.syntax.grammar import estimate_grammar
from talkbits.models.syntax.heads import head_ranks
from talkbits.models.syntax.model import SyntaxModel
from talkbits.models.syntax.options import SyntaxSettings
from talkbits.models.syntax.splitting import plain_spelling
from talkbits.models.syntax.terminals import END, learn_terminals
from talkbits.models.syntax.trees import ROOT, Tree, respell
from talkbits.progress import step
from talkbits.words import is_lexical

MOST_PHRASE_LABELS = 100
MOST_TAGS = 300


def train_syntax(
    paths: PathLike | Iterable[PathLike], *, fillers: PathLike | None = None, **settings: Any
) -> SyntaxModel:
    """Train Roark's (2001) parser on files or folders of Penn-bracket trees.

    `settings` are the fields of `SyntaxSettings`, such as `beam`. Unless `as_written=True`, the trees are
    first made to look like a word table's tokens: lower case, with no punctuation, fillers or fragments.
    `fillers` is a file that lists them, for another language than English.
    """
    chosen, lexicon, paths = SyntaxSettings(**settings), load_lexicon(fillers=fillers), as_paths(paths)
    source = ", ".join(map(str, paths[:3])) or "No treebank was given, so the input"
    with step("Reading trees"):
        trees = read_trees(paths)
        written = {pair for tree in trees for pair in tree.tagged()}
        spelling = _spellings({word for word, _ in written}, lexicon, as_written=chosen.as_written)
        trees = [kept for tree in trees if (kept := respell(tree, spelling.__getitem__))]
    if not trees:
        raise TalkbitsError(f"{source}: has no words besides punctuation and fillers. Give a treebank.")
    with step("Counting steps and words"):
        tagged = [pair for tree in trees for pair in tree.tagged()]
        symbols = _symbols(trees, {tag for _, tag in tagged}, source)
        steps = np.array([symbol for tree in trees for symbol in symbols.derive(tree)], np.int32)
        tagging = np.flatnonzero((steps >= symbols.first_tag) & (steps != symbols.end))
        words, tags = [word for word, _ in tagged], (steps[tagging] - symbols.first_tag).tolist()
        terminals, emissions = learn_terminals(zip(words, tags, strict=True), len(symbols.tags))
        emitted = np.full(len(steps), END, np.int32)
        emitted[tagging] = [terminals.encode(word) for word in words]
        ranks = head_ranks(symbols.names[: symbols.first_tag], symbols.names)
        grammar = estimate_grammar(steps, emitted, ranks, emissions, chosen)
    return SyntaxModel(
        settings=chosen,
        symbols=symbols,
        terminals=terminals,
        grammar=grammar,
        splits_hyphens=("-", "HYPH") in written,
        fillers=sorted(lexicon.fillers),
        trees=len(trees),
    )


def _spellings(words: set[str], lexicon: Lexicon, *, as_written: bool) -> dict[str, str]:
    """What each word of the treebank becomes; the empty string if it goes."""
    forms = sorted(words)
    if not as_written:
        described = lexicon.describe(pl.Series(forms, dtype=pl.String))
        tokens = (
            described.select(pl.when(is_lexical).then("token").otherwise(pl.lit(""))).to_series().to_list()
        )
    else:
        tokens = forms
    return {form: plain_spelling(token) for form, token in zip(forms, tokens, strict=True)}


def _symbols(trees: list[Tree], tags: set[str], source: str) -> Symbols:
    phrases = {node.label for tree in trees for node, entering in tree.walk() if not entering} - {ROOT}
    if len(phrases) > MOST_PHRASE_LABELS or len(tags) > MOST_TAGS:
        raise TalkbitsError(
            f"{source}: has {len(phrases):,} phrase labels and {len(tags):,} tags; the limits are "
            f"{MOST_PHRASE_LABELS} and {MOST_TAGS}. Write each word as (TAG word), or use coarser labels."
        )
    return Symbols(sorted(phrases), sorted(tags))
