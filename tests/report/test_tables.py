import polars as pl

from talkbits.report.tables import html_table, latex_table
from talkbits.wording import number

TABLE = pl.DataFrame(
    {"the_word": ["<b>", "[50%] \\input{x} χ²"], "ms": [-0.012345, None], "p": [0.0002, 0.04]}
)


def test_latex_keeps_text_as_text():
    assert latex_table(TABLE).splitlines()[2:6] == [
        r"the word & ms & p \\",
        r"\midrule",
        r"\textless{}b\textgreater{} & $-$0.0123 & \textless{} 0.001 \\",
        r"{[}50\%] \textbackslash{}input\{x\} $\chi$$^2$ & -- & 0.040 \\",
    ]


def test_html_keeps_text_as_text():
    assert "&lt;b&gt;" in html_table(TABLE)
    assert "<b>" not in html_table(TABLE)


def test_numbers_keep_their_whole_part_and_their_significant_digits():
    values = 4256.2, 1234567, 0.5, 0.0, 3e-9, float("nan")
    assert [number(value) for value in values] == ["4,256", "1,234,567", "0.500", "0", "3.0e−09", "–"]
