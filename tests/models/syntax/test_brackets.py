import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbits import TalkbitsError, train_syntax
from talkbits.models.syntax import brackets
from talkbits.models.syntax.brackets import parse_trees, read_trees
from talkbits.models.syntax.trees import Tree

PLAIN = "(ROOT (S (NP (PRP I)) (VP (VBD tried) (S (VP (TO to) (VP (VB go))))) (. .)))"
MERGED = """*x*  Copyright (C) notice  *x*

( (CODE (SYM SpeakerA1) (. .) ))
( (S
    (NP-SBJ-1 (PRP I) )
    (VP=2 (^VBD tried)
      (S (NP-SBJ (-NONE- *-1) )
        (VP|ADJP (TO to) (VP (VP (VB go) ) (NP (-NONE- *T*-2))))))
    (. .) (-DFL- E_S) ))
"""

_words = st.text("ab(/é’", min_size=1, max_size=3)
_nodes = st.recursive(
    st.builds(Tree, st.sampled_from(["NN", "-LRB-", "PRP$", "#"]), st.just(()), _words),
    lambda nodes: st.builds(
        Tree, st.sampled_from(["NP", "S"]), st.lists(nodes, min_size=1, max_size=3).map(tuple), st.none()
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        MERGED,
        MERGED.replace("\n", "\r\n"),
        MERGED.replace("\n", "\r"),
        "\ufeff" + PLAIN,
        PLAIN[6:-1],
        f"({PLAIN})",
        PLAIN.replace("ROOT", "TOP"),
        f"# id = 1\n{PLAIN}",
    ],
)
def test_layouts_give_the_same_tree(tmp_path, text):
    (tmp_path / "a.mrg").write_bytes(text.encode())
    assert [str(tree) for tree in read_trees(tmp_path / "a.mrg")] == [PLAIN]


def test_escapes_are_undone():
    (tree,) = parse_trees(r"(NP (-LRB- -LRB-) (CD 1\/2) (SYM :-RRB-))")
    assert tree.tagged() == [("(", "-LRB-"), ("1/2", "CD"), (":)", "SYM")]


def test_folders_are_searched_and_no_file_is_read_twice(tmp_path):
    (tmp_path / "00").mkdir()
    for name in ("00/a.MRG", "b.ptb", "README", "._b.ptb"):
        (tmp_path / name).write_text(PLAIN)
    assert len(read_trees([tmp_path, tmp_path / "b.ptb"])) == 2


@given(st.lists(_nodes, min_size=1, max_size=3))
def test_what_is_written_is_read_back(nodes):
    trees = [Tree("ROOT", (node,)) for node in nodes]
    assert parse_trees("\n".join(map(str, trees))) == trees


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{PLAIN}\n{PLAIN[:-3]}", "line 2: .*not closed"),
        (f"{PLAIN[:-1]}\n{PLAIN})", "line 1: .*not closed"),
        (f"{PLAIN}\n\n{PLAIN})", r"line 3: '\)' lies outside"),
        ("(S (NP the dog))", "line 1: 'the' is not one word"),
        ("((ROOT (A a)) (S (A a)))", "holds a root and more"),
        ("(S (NP))", r"\(NP\) is empty"),
        ("The dog barks.", "'The' lies outside"),
        ("(S " * 100_000, "over 200 deep"),
        ("(S " + "(A a)" * 30_000, "over 20,000 nodes"),
        (" \n", "holds no tree"),
    ],
    ids=range(10),
)
def test_bad_trees_name_the_place(tmp_path, text, message):
    (tmp_path / "bad.ptb").write_text(text)
    with pytest.raises(TalkbitsError, match=rf"bad\.ptb.*{message}"):
        read_trees(tmp_path / "bad.ptb")


def test_bad_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(TalkbitsError, match="holds no file"):
        read_trees(tmp_path)
    path = tmp_path / "a.mrg"
    with pytest.raises(TalkbitsError, match="cannot be read"):
        read_trees(path)
    path.write_text(PLAIN, encoding="utf-16")
    with pytest.raises(TalkbitsError, match="UTF-8"):
        read_trees(path)
    monkeypatch.setattr(brackets, "MOST_BYTES", 10)
    with pytest.raises(TalkbitsError, match="is over"):
        read_trees(path)


def test_the_deepest_tree_allowed_trains(tmp_path):
    depth = brackets.MOST_DEPTH - 1
    (tmp_path / "deep.mrg").write_text("(ROOT " + "(S (A a) " * depth + ")" * (depth + 1))
    described = train_syntax(tmp_path / "deep.mrg").describe()
    assert (described["kind"], described["tokens"]) == ("syntax", depth)


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(MERGED)),
            st.integers(0, 6),
            st.sampled_from(
                [
                    b"",
                    b"(",
                    b")",
                    b" ",
                    b"\0",
                    b"\xff",
                    b"-",
                    b"(ROOT ",
                    b"(ROOT-X (A a))",
                    b"(S (S (A a)))",
                    b"\n#",
                ]
            ),
        ),
        max_size=3,
    )
)
def test_damaged_files_are_refused_or_give_a_working_model(tmp_path_factory, edits):
    content = MERGED.encode()
    for place, length, insert in edits:
        content = content[:place] + insert + content[place + length :]
    path = tmp_path_factory.getbasetemp() / "fuzzed.mrg"
    path.write_bytes(content)
    with contextlib.suppress(TalkbitsError):
        assert train_syntax(path).parse("to go i tried it").words() == ["to", "go", "i", "tried", "it"]
