"""Running a network over a prefix tree, and the plain way to do it, which suits any causal model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from talkbits.models.neural.pieces import BEGINS_WORD, ENDS_TEXT, OTHER, TOKEN_CLASSES, Splitter
from talkbits.models.neural.tree import ROOT, UNSCORED, Indices, Tree
from talkbits.progress import logger, track

_MANY_REPEATS = 20


class Network(ABC):
    """Word surprisal from a transformers model. Subclasses choose how a tree becomes rows of a batch."""

    batch_tokens: ClassVar[int]

    def __init__(self, model: Any, splitter: Splitter) -> None:
        self.model, self.splitter = model, splitter

    @abstractmethod
    def rows(self, tree: Tree) -> list[list[int]]:
        """Lists of nodes that cover the tree, each holding all the ancestors of its nodes, in order."""

    @abstractmethod
    def predict(
        self, tree: Tree, batch: Indices, places: Indices, asked: Indices, tokens: Indices
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Natural log probabilities of what follows the nodes at `places` of the flattened `batch`.

        Gives those of the token classes, shape (places, 3), and of each `tokens[i]` after `places[asked[i]]`.
        """

    def surprisal(self, tree: Tree, *, quiet: bool = False) -> NDArray[np.float64]:
        """Bits for each row, or NaN, with the word-boundary correction of Pimentel and Meister (2024)."""
        of_token, of_class = self._log_probabilities(tree, quiet)
        with np.errstate(invalid="ignore"):  # Nodes of mere context hold NaN.
            boundary = np.logaddexp(of_class[:, BEGINS_WORD], of_class[:, ENDS_TEXT])
            divisor = boundary.copy()
            if not self.splitter.spaces_first_word:
                divisor[ROOT] = np.logaddexp(of_class[ROOT, OTHER], of_class[ROOT, ENDS_TEXT])
        nats = divisor[tree.before] - boundary[tree.last]
        node = tree.last.copy()
        while (inside := node != tree.before).any():
            nats[inside] -= of_token[node[inside]]
            node[inside] = tree.parent[node[inside]]
        return np.where(tree.last == UNSCORED, np.nan, np.maximum(nats, 0) / np.log(2))

    def tensor(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.as_tensor(array, device=self.model.device)

    def _log_probabilities(self, tree: Tree, quiet: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each node that matters: of its token given its ancestors, and of each class after it."""
        of_token = np.full(len(tree.token), np.nan)
        of_class = np.full((len(tree.token), len(TOKEN_CLASSES)), np.nan)
        children = np.flatnonzero(tree.scored)
        pending = tree.scored.copy()
        pending[tree.parent[children]] = True
        batches = list(_batches(self.rows(tree), self.batch_tokens)) if len(children) else []
        for batch in batches if quiet else track(batches, "Running the neural model"):
            nodes, places = np.unique(batch, return_index=True)
            nodes, places = nodes[pending[nodes]], places[pending[nodes]]
            pending[nodes] = False
            following = children[np.isin(tree.parent[children], nodes, kind="table")]
            asked = np.searchsorted(nodes, tree.parent[following])
            with torch.inference_mode():
                classes, tokens = self.predict(tree, batch, places, asked, tree.token[following])
            of_class[nodes], of_token[following] = classes.cpu().numpy(), tokens.cpu().numpy()
        return of_token, of_class


class PlainNetwork(Network):
    """Each path from the root to a leaf is one sequence, run by the model's own code."""

    batch_tokens = 512

    def rows(self, tree: Tree) -> list[list[int]]:
        leaves = np.flatnonzero(tree.subtree_end == np.arange(len(tree.token)) + 1)
        if (repeats := tree.depth[leaves].sum() / len(tree.token)) > _MANY_REPEATS:
            logger.info(
                f"On the plain path, each overlapping word needs its own pass: {repeats:.0f} times the work. "
                "--context speaker, or a model such as GPT-2 or Llama, avoids that."
            )
        return [tree.path(leaf) for leaf in leaves.tolist()]

    def predict(
        self, tree: Tree, batch: Indices, places: Indices, asked: Indices, tokens: Indices
    ) -> tuple[torch.Tensor, torch.Tensor]:
        ids = self.tensor(tree.token[batch])
        # Padding comes last, where no real token of a causal model sees it.
        logits = self.model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False).logits
        log_p = logits.flatten(0, 1)[self.tensor(places)].log_softmax(1)
        classes = self.tensor(self.splitter.token_classes(log_p.shape[1]))
        of_class = torch.stack([log_p[:, classes == kind].logsumexp(1) for kind in TOKEN_CLASSES], 1)
        return of_class, log_p[self.tensor(asked), self.tensor(tokens)]


def _batches(rows: list[list[int]], most_tokens: int) -> Iterator[Indices]:
    """Rows of like length as matrices, padded on the right with the root."""
    rows = sorted(rows, key=len, reverse=True)
    first = 0
    while first < len(rows):
        width = len(rows[first])
        group = rows[first : first + max(1, most_tokens // width)]
        yield np.array([row + [ROOT] * (width - len(row)) for row in group])
        first += len(group)
