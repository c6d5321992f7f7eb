import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import talkbits
from tests.simulation import untimed

# Pruned, in capitals and without <unk>: "A B C" is there though "B C" is not.
ARPA = """made by another tool

\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-99 <s> -0.5
-1.0 </s>
-0.6 A -0.25
-0.7 B -0.125
-0.8 C

\\2-grams:
-0.2 A B -0.3
-0.1 <s> A -0.05

\\3-grams:
-0.01 A B C

\\end\\
"""


def scores(path):
    words = untimed([["a", "b", "c"], ["b", "a", "zebra", "c"]])
    return talkbits.score(words, {"m": path})["surprisal_m"].to_numpy() / math.log2(10)


@pytest.mark.parametrize("text", [ARPA, "\ufeff" + ARPA.replace("\n", "\r\n"), ARPA.replace(" -0", "\t-0")])
def test_another_tools_file_backs_off_as_worked_by_hand(tmp_path, text):
    (tmp_path / "lm.txt").write_bytes(text.encode())
    expected = [0.1, 0.05 + 0.2, 0.01, 0.5 + 0.7, 0.125 + 0.6, np.nan, 0.8]
    np.testing.assert_allclose(scores(tmp_path / "lm.txt"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "cut short"),
        ("ngram 2=2", "ngram 2=3", "declares"),
        ("-0.2 A B", "x A B", "line 16"),
        ("-0.2 A B", "0.2 A B", "line 16"),
        ("A B C", "B B C", "first words"),
        ("A B C", "A B D", "not among the 1-grams"),
        ("-0.8 C", "-0.8 B", "twice"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    (tmp_path / "lm.arpa").write_text(ARPA.replace(old, new))
    with pytest.raises(talkbits.TalkbitsError, match=message):
        talkbits.load_model(tmp_path / "lm.arpa")


@settings(max_examples=250)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(ARPA)),
            st.integers(0, 12),
            st.binary(max_size=3) | st.sampled_from([b"nan", b"\n", b" ", b"inf", b"<s>", b"<unk>"]),
        ),
        max_size=3,
    )
)
def test_a_mangled_file_gives_our_error_or_sound_scores(tmp_path_factory, edits):
    content = ARPA.encode()
    for at, length, replacement in edits:
        content = content[:at] + replacement + content[at + length :]
    path = tmp_path_factory.getbasetemp() / "mangled.arpa"
    path.write_bytes(content)
    with contextlib.suppress(talkbits.TalkbitsError):
        assert not np.isinf(scores(path)).any()
