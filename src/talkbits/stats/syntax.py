"""The grammar of R's formulas: text to a tree and back. Nothing here evaluates code."""

import re
from dataclasses import dataclass

from talkbits.errors import TalkbitsError

_NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{_NAME})"
    r"|`(?P<quoted>[^`]+)`|(?P<sign>\|\||[-+*/:^|~(),=])|(?P<other>\S))"
)
_BINDING = {"~": 1, "=": 2, "|": 3, "||": 3, "+": 4, "-": 4, "*": 5, "/": 5, ":": 6, "^": 8}
_UNARY_BINDING = 7
_RESERVED_IN_R = re.compile(
    r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA|NA_[a-z]+_"
)


@dataclass(frozen=True)
class Node:
    """A part of a formula. It prints as R prints it, and that is how terms get their names."""

    kind: str
    """`name`, `number`, `truth`, `call`, `(`, or an operator."""
    text: str = ""
    parts: tuple["Node", ...] = ()

    def __str__(self) -> str:
        if self.kind == "name":
            plain = re.fullmatch(_NAME, self.text) and not _RESERVED_IN_R.fullmatch(self.text)
            return self.text if plain else "`" + self.text.replace("\\", "\\\\") + "`"
        if self.kind in ("number", "truth"):
            return self.text
        if self.kind in ("call", "("):
            return f"{self.text}({', '.join(map(str, self.parts))})"
        if len(self.parts) == 1:
            return f"{self.kind}{self.parts[0]}"
        return (self.kind if self.kind in "/:^" else f" {self.kind} ").join(map(str, self.parts))

    def columns(self) -> list["Node"]:
        """The table's columns that this part reads."""
        if self.kind == "name":
            return [self]
        read = self.parts[1:] if self.kind == "=" else self.parts
        return list(dict.fromkeys(column for part in read for column in part.columns()))


def number_as_in_r(value: float) -> str:
    """Fifteen digits, in scientific notation only where that is shorter."""
    digits, exponent = f"{value:.14e}".split("e")
    digits = digits.rstrip("0").rstrip(".")
    decimals = max(len(digits.partition(".")[2]) - int(exponent), 0)
    return min(f"{value + 0.0:.{decimals}f}", f"{digits}e{exponent}", key=len)


def parse_tree(text: str) -> Node:
    """Parse by R's precedence of operators."""
    parser = _Parser(text)
    tree = parser.expression(0)
    if parser.tokens:
        raise parser.unexpected("an operator such as +")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))[::-1]

    def unexpected(self, wanted: str) -> TalkbitsError:
        place = f"at {self.text[self.tokens[-1].start() :].strip()[:20]!r}" if self.tokens else "at its end"
        return TalkbitsError(
            f"The formula {self.text!r} needs {wanted} {place}. "
            "Put a column name that holds spaces or signs between backticks."
        )

    def next_sign(self) -> str:
        return (self.tokens[-1]["sign"] or "") if self.tokens else ""

    def take(self, sign: str) -> bool:
        found = self.next_sign() == sign
        if found:
            self.tokens.pop()
        return found

    def expression(self, least_binding: int) -> Node:
        left = self.operand()
        while _BINDING.get(sign := self.next_sign(), 0) > least_binding:
            self.tokens.pop()
            right = self.expression(_BINDING[sign] - (sign == "^"))
            # Sums stay flat, so that a formula with hundreds of terms is no deeper than one with two.
            earlier = left.parts if sign == left.kind == "+" and len(left.parts) > 1 else (left,)
            left = Node(sign, parts=(*earlier, right))
        return left

    def operand(self) -> Node:
        for sign in "+-":
            if self.take(sign):
                return Node(sign, parts=(self.expression(_UNARY_BINDING),))
        if self.take("("):
            return self.closed(Node("(", parts=(self.expression(0),)))
        if not self.tokens or self.tokens[-1].lastgroup in ("sign", "other"):
            raise self.unexpected("a column name")
        if self.tokens[-1]["number"] and float(self.tokens[-1]["number"]) == float("inf"):
            raise self.unexpected("a smaller number")
        token = self.tokens.pop()
        if token["number"]:
            return Node("number", number_as_in_r(float(token["number"])))
        if token["name"] in ("TRUE", "FALSE"):
            return Node("truth", token["name"])
        if token["name"] and self.take("("):
            arguments = [self.expression(0)]
            while self.take(","):
                arguments.append(self.expression(0))
            return self.closed(Node("call", token["name"], tuple(arguments)))
        return Node("name", token["name"] or token["quoted"])

    def closed(self, node: Node) -> Node:
        if not self.take(")"):
            raise self.unexpected("a closing bracket")
        return node
