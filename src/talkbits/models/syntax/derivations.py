"""From trees to the steps that build them, and back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from talkbits.models.syntax.states import CLOSE, ROOT_SYMBOL, WRAP
from talkbits.models.syntax.trees import ROOT, Tree, repeats_label


@dataclass(frozen=True)
class Symbols:
    """Numbers for CLOSE and WRAP, the phrase labels from the root on, the tags, and the end of a sentence."""

    phrases: list[str]
    tags: list[str]

    @cached_property
    def names(self) -> list[str]:
        return ["", "", ROOT, *self.phrases, *self.tags, ""]

    @cached_property
    def first_tag(self) -> int:
        return ROOT_SYMBOL + 1 + len(self.phrases)

    @cached_property
    def end(self) -> int:
        return len(self.names) - 1

    @cached_property
    def _phrase_ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.phrases, ROOT_SYMBOL + 1)}

    @cached_property
    def _tag_ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.tags, self.first_tag)}

    def derive(self, tree: Tree) -> list[int]:
        """The steps that build a tree under its root."""
        steps: list[int] = []
        for child in tree.children:
            self._derive_child(child, steps)
        return [*steps, self.end]

    def _derive_child(self, node: Tree, steps: list[int]) -> None:
        if node.word is not None:
            steps.append(self._tag_ids[node.label])
            return
        # The children that each wrap adds, from the outermost in.
        layers: list[tuple[Tree, ...]] = []
        while repeats_label(node.label, node.children[0]):
            # Only the outermost may add none: else a phrase could wrap itself without end.
            if len(node.children) > 1 or not layers:
                layers.append(node.children[1:])
            node = node.children[0]
        steps.append(self._phrase_ids[node.label])
        for children in reversed([*layers, node.children]):
            for child in children:
                self._derive_child(child, steps)
            steps.append(WRAP)
        steps[-1] = CLOSE

    def build(self, steps: Iterable[int], words: Iterator[str]) -> list[Tree]:
        """The children of the root that `steps` build. Phrases that they leave open are closed."""
        names, first_tag, end = self.names, self.first_tag, self.end
        stack: list[tuple[str, list[Tree]]] = [(ROOT, [])]
        for symbol in steps:
            if symbol <= WRAP:
                label, children = stack.pop()
                if symbol == WRAP:
                    stack.append((label, []))
                stack[-1][1].append(Tree(label, tuple(children)))
            elif symbol < first_tag:
                stack.append((names[symbol], []))
            elif symbol != end:
                stack[-1][1].append(Tree(names[symbol], (), next(words)))
        while len(stack) > 1:
            label, children = stack.pop()
            stack[-1][1].append(Tree(label, tuple(children)))
        return stack[0][1]
