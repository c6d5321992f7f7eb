"""The fast path: many sequences in one row, under a mask that lets a token see its ancestors only."""

from typing import Any

import numpy as np
import torch
from transformers.pytorch_utils import Conv1D

from talkbits.models.neural.network import Network
from talkbits.models.neural.pieces import TOKEN_CLASSES, Splitter
from talkbits.models.neural.tree import Indices, Tree

# These take any attention mask and positions, and their logits are a linear map of the last state.
ARCHITECTURES = ("gpt2", "gpt_neox", "llama", "mistral", "opt", "qwen2", "qwen3")

# Short rows keep attention cheap, but each must repeat the ancestors of its first node.
_SHORTEST_ROW, _LONGEST_ROW, _MOST_REPEATED = 64, 2048, 1 / 32
# A block of logits of this shape stays in the processor's cache.
_HEAD_STATES, _HEAD_TOKENS = 512, 512


def can_pack(config: Any, window: int) -> bool:
    """Whether the architecture suits this path. Our mask would replace that of a shorter sliding window."""
    return (
        config.model_type in ARCHITECTURES and (getattr(config, "sliding_window", None) or window) >= window
    )


class PackedNetwork(Network):
    """Takes over `model`, whose linear layers it replaces."""

    batch_tokens = 384

    def __init__(self, model: Any, splitter: Splitter) -> None:
        super().__init__(model, splitter)
        self._output = model.get_output_embeddings().weight
        classes = self.tensor(splitter.token_classes(len(self._output)))
        self._head = [
            [
                _Linear(self._output[ids])
                for ids in torch.split((classes == kind).nonzero()[:, 0], _HEAD_TOKENS)
                if len(ids)
            ]
            for kind in TOKEN_CLASSES
        ]
        _replace_linear_layers(model.base_model)

    def rows(self, tree: Tree) -> list[list[int]]:
        rows: list[list[int]] = [[]]
        for node, depth in enumerate(tree.depth.tolist()):
            length = len(rows[-1])
            is_cheap_cut = length >= _SHORTEST_ROW and depth <= length * _MOST_REPEATED
            if is_cheap_cut or length >= max(_LONGEST_ROW, 2 * depth):
                rows.append(tree.path(node))
            else:
                rows[-1].append(node)
        return rows

    def predict(
        self, tree: Tree, batch: Indices, places: Indices, asked: Indices, tokens: Indices
    ) -> tuple[torch.Tensor, torch.Tensor]:
        seeing, seen = batch[:, None, :, None], batch[:, None, None, :]
        sees = np.tril((seen <= seeing) & (seeing < tree.subtree_end[seen]))
        states = self.model.base_model(
            input_ids=self.tensor(tree.token[batch]),
            position_ids=self.tensor(tree.depth[batch]),
            attention_mask=torch.where(self.tensor(sees), 0.0, -torch.inf),
            use_cache=False,
        ).last_hidden_state.flatten(0, 1)[self.tensor(places)]
        of_class = torch.cat([self._class_logits(block) for block in states.split(_HEAD_STATES)])
        total = of_class.logsumexp(1)
        which = self.tensor(asked)
        logits = (states[which] * self._output[self.tensor(tokens)]).sum(1)
        return of_class - total[:, None], logits - total[which]

    def _class_logits(self, states: torch.Tensor) -> torch.Tensor:
        """The log of the summed exponentials of each class's logits, which are never all held at once."""
        sums = torch.full((len(states), len(TOKEN_CLASSES)), -torch.inf, device=states.device)
        for kind, parts in enumerate(self._head):
            if parts and len(states):
                sums[:, kind] = torch.stack([_log_sum_exp(part(states)) for part in parts]).logsumexp(0)
        return sums


def _log_sum_exp(logits: torch.Tensor) -> torch.Tensor:
    # `log_softmax` is one fused kernel, where `logsumexp` makes four passes.
    return logits[:, 0] - logits.log_softmax(1)[:, 0]


class _Linear(torch.nn.Module):
    """A linear layer, with GELU if asked. On a CPU its weights are laid out once for oneDNN."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        super().__init__()
        weight = weight.detach().contiguous()
        if weight.is_cpu and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _HEAD_STATES)
        self.weight, self.bias, self.with_gelu = weight, bias, False

    def forward(self, states: torch.Tensor) -> Any:
        if self.weight.is_mkldnn:
            activation, variant = ("gelu", "tanh") if self.with_gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(states, self.weight, self.bias, activation, [], variant)
        result = torch.nn.functional.linear(states, self.weight, self.bias)
        return torch.nn.functional.gelu(result, approximate="tanh") if self.with_gelu else result


def _replace_linear_layers(module: Any) -> None:
    for name, child in list(module.named_children()):
        if type(child) is torch.nn.Linear:
            setattr(module, name, _Linear(child.weight, child.bias))
        elif type(child) is Conv1D:
            setattr(module, name, _Linear(child.weight.T, child.bias))
        else:
            _replace_linear_layers(child)
    if type(module).__name__ == "GPT2MLP" and type(module.act).__name__ == "NewGELUActivation":
        module.c_fc.with_gelu, module.act = True, torch.nn.Identity()
