"""Reading Penn-bracket trees as treebanks distribute them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike, as_paths
from talkbits.models.syntax.trees import ROOT, Tree, repeats_label

SUFFIXES = (".mrg", ".ptb", ".tree", ".trees", ".parse", ".penn")
MOST_BYTES = 200_000_000
MOST_DEPTH = 200
MOST_NODES = 20_000

# The Penn Treebank's copyright banner and comment lines, a tagged word, an opening, or anything else.
_PIECE = re.compile(r"^(?:\*x\*|#).*|\(\s*([^\s()]+)\s+([^\s()]+)\s*\)|(\()\s*([^\s()]*)|(\)|[^\s()]+)", re.M)
_UNCLOSED = "the tree that starts here is not closed. Add the missing ), or get the whole file."
_ROOTS = ("", "ROOT", "TOP")
# Traces, and Switchboard's disfluency marks and speaker codes.
_UNSPOKEN = ("-NONE-", "-DFL-", "CODE")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {r"\/": "/", r"\*": "*"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))


@dataclass
class _Open:
    label: str
    offset: int
    children: list[Tree] = field(default_factory=list)
    written_children: int = 0


def read_trees(paths: PathLike | Iterable[PathLike]) -> list[Tree]:
    """The trees of UTF-8 files, or of the treebank files anywhere in folders, as `parse_trees` gives them."""
    trees = []
    for path in tree_files(paths):
        try:
            with path.open("rb") as stream:
                too_large = path.stat().st_size > MOST_BYTES
                content = b"" if too_large else stream.read(MOST_BYTES + 1)
            if too_large or len(content) > MOST_BYTES:
                raise TalkbitsError(f"{path}: is over {MOST_BYTES // 10**6} MB. Split it between trees.")
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise TalkbitsError(
                f"{path}: is not UTF-8 text (byte {error.start}). Unpack it, or save it as UTF-8."
            ) from error
        except OSError as error:
            raise TalkbitsError(f"{path}: cannot be read ({error.strerror}).") from error
        if not (found := parse_trees(text, source=str(path))):
            raise TalkbitsError(f"{path}: holds no tree. Give Penn brackets, such as (S (NP (PRP I)) ...).")
        trees += found
    return trees


def tree_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files that `read_trees` reads, each once."""
    files: dict[Path, Path] = {}
    for path in as_paths(paths):
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in SUFFIXES and file.is_file() and not file.name.startswith(".")
        ]
        if path.is_dir() and not inside:
            raise TalkbitsError(f"{path}: holds no file ending in {', '.join(SUFFIXES)}. Name the files.")
        for file in inside or [path]:
            files.setdefault(file.absolute(), file)
    return list(files.values())


def parse_trees(text: str, *, source: str = "text") -> list[Tree]:
    """Trees in any layout, each under one ROOT, without function tags, indices, traces or escapes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return list(_trees(text))
    except _MalformedError as error:
        offset, problem = error.args
        line = text.count("\n", 0, offset) + 1
        raise TalkbitsError(f"{source}, line {line}: {problem}") from None


class _MalformedError(Exception):
    """Holds an offset into the text, and the problem."""


def _trees(text: str) -> Iterator[Tree]:
    stack: list[_Open] = []
    nodes, last_offset = 0, len(text.rstrip())
    for piece in _PIECE.finditer(text):
        tag, word, opening, label, other = piece.groups()
        nodes = nodes + (other is None) if stack else 1
        if nodes > MOST_NODES:
            raise _MalformedError(stack[0].offset, f"this tree has over {MOST_NODES:,} nodes. Split it.")
        if opening:
            _open(stack, _category(label), piece.start())
        elif tag and stack:
            _adopt(stack[-1], _tagged_word(tag, word))
        elif other == ")" and stack:
            node = _phrase(stack.pop())
            if stack:
                _adopt(stack[-1], node)
            elif node:
                yield node if node.label == ROOT else Tree(ROOT, (node,))
        elif (tag or other) and not (stack and piece.end() == last_offset):
            place = "is not one word under one tag" if stack else "lies outside any tree"
            mend = "Check the brackets, and write each word as (TAG word)."
            raise _MalformedError(piece.start(), f"{piece[0][:40]!r} {place}. {mend}")
    if stack:
        raise _MalformedError(stack[0].offset, _UNCLOSED)


def _open(stack: list[_Open], label: str, offset: int) -> None:
    label = ROOT if label in _ROOTS else label
    # A root may be wrapped in another, as in ((ROOT ...)), but lies inside nothing else.
    if label == ROOT and any(above.written_children or above.label != ROOT for above in stack):
        raise _MalformedError(stack[0].offset, f"a root or unlabelled bracket lies inside, so {_UNCLOSED}")
    if len(stack) == MOST_DEPTH:
        raise _MalformedError(stack[0].offset, f"this tree is over {MOST_DEPTH} deep. Check its brackets.")
    stack.append(_Open(label, offset))


def _adopt(parent: _Open, child: Tree | None) -> None:
    parent.written_children += 1
    if child:
        parent.children.append(child)


def _tagged_word(tag: str, word: str) -> Tree | None:
    if tag in _UNSPOKEN:
        return None
    return Tree(_category(tag), (), _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], word))


def _phrase(closed: _Open) -> Tree | None:
    label = closed.label
    if not closed.written_children and label != ROOT:
        raise _MalformedError(closed.offset, f"({label[:40]}) is empty. Write each word as (TAG word).")
    if not closed.children or label in _UNSPOKEN:
        return None
    first, *others = closed.children
    if repeats_label(ROOT, first) and others:
        raise _MalformedError(closed.offset, "this bracket holds a root and more. Give each tree one root.")
    if not others and repeats_label(label, first) and (closed.written_children > 1 or label == ROOT):
        return first
    return Tree(label, tuple(closed.children))


@lru_cache(maxsize=4096)
def _category(label: str) -> str:
    """NP-SBJ-1 and NP=2 are NP; of alternatives (ADVP|PRT, ^VB^NN) the first holds. -LRB- stays."""
    plain = re.match(r"\^?([^-=|^]+)", label)
    return plain[1] if plain else label
