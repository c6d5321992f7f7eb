"""What a written word is: its token, and whether it is a content word, function word, filler or fragment."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from talkbits.errors import TalkbitsError
from talkbits.files import PathLike

KINDS = ("content", "function", "filler", "fragment")

_EDGE = r"[\p{P}\p{S}\s]"
_SPOKEN_SYMBOLS = ["&", "%", "+", "=", "@", "$", "€", "£"]
# Without its apostrophe each of these would be another word.
_ELISION = rf"^{_EDGE}*('(?:cause|em|til|kay|bout|s|re|ve|ll|d|m)){_EDGE}*$"
_FRAGMENT_HYPHEN = r"([\p{L}\p{M}\p{N}'’])-+[,.?!]*$"
# An aligner's mark for speech that it has no word for. Its time is no pause, and no model should see it.
_UNKNOWN_WORD = r"(?i)^(?:<unk>|<oov>|\[unk\]|\[bracketed\]|\(\(\s*\)\))$"
_NOISE = (
    r"(?i)^(?:\[[^\[\]]*\]|\+\+\w+\+\+|</?s>|<p:?>|[<{(](?:eps|sil|sp|spn|silence|pause|noise|vocnoise|"
    r"spoken_noise|vocalized-noise|laugh|laughs|laughter|breath|cough|music|usb|nib|ns|lg|br|cg|ls|sl)[>})])$"
)
_SENTENCE_END = r"""[.?!…。？！؟।]["'”’»)\]\s]*$"""
_ABBREVIATION = r"(?i)^\W*(?:mr|mrs|ms|dr|prof|st|vs|(?:\p{L}\.)+\p{L})\.$"

_ENGLISH_FUNCTION_WORDS = """
    a an the this that these those some any no every each either neither all both another other others such
    much many more most few fewer less least several enough
    i me my mine myself you your yours yourself yourselves he him his himself she her hers herself it its
    itself we us our ours ourselves they them their theirs themselves one oneself 'em ya y'all
    someone somebody something anyone anybody anything everyone everybody everything nobody nothing none
    who whom whose which what when where why how whoever whatever whichever whenever wherever however
    there here then
    about above across after against along amid among amongst around as at before behind below beneath beside
    besides between beyond by despite down during except for from in inside into like near of off on onto out
    outside over per since than through throughout till 'til to toward towards under underneath unlike until
    up upon versus via with within without 'bout
    and or but nor so yet because 'cause cuz although though while whilst whereas if unless whether
    be am is are was were been being have has had having do does did
    will would shall should can cannot could may might must ought gonna wanna gotta not n't
    ain't aren't isn't wasn't weren't haven't hasn't hadn't don't doesn't didn't won't wouldn't shan't
    shouldn't can't couldn't mightn't mustn't needn't let's 's 're 've 'll 'd 'm
    yes yeah yep yup yea nope nah okay ok 'kay alright
"""
_CLITIC_HOSTS = """
    i you he she it we they that there here this who what when where why how would should could might must
    someone somebody something anyone anybody anything everyone everybody everything nobody nothing one
"""
_ENGLISH_FILLERS = """
    uh um uhm umm er erm eh ah aah oh ooh oo ohh aw hm hmm hmmm mm mmm mhm mmhm mmhmm uhhuh huh hum ha aha ugh oops
    mm-hmm mm-hm mm-mm hm-hmm hm-mm uh-huh uh-hum uh-uh uh-oh um-hum huh-uh hum-um nuh-uh ah-ha wow whoa
"""


def normalize(word: pl.Expr) -> pl.Expr:
    """The token of a word: lower case, composed, straight apostrophes, no punctuation at either end.

    Bare punctuation gives the empty string. Transcripts and training text both pass through here.
    """
    plain = (
        word.str.replace_all("[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "")
        .str.replace_all("[’‘ʼ´`]", "'")
        .str.to_lowercase()
        .str.normalize("NFC")
        .str.strip_chars()
    )
    trimmed = plain.str.replace_all(f"^{_EDGE}+|{_EDGE}+$", "").str.replace_all(r"\s+", "_")
    return (
        pl.when(plain.is_in(_SPOKEN_SYMBOLS))
        .then(plain)
        .otherwise(pl.coalesce(plain.str.extract(_ELISION), trimmed))
    )


def ends_sentence(written: pl.Expr) -> pl.Expr:
    """Whether a written form closes with a sentence's final punctuation."""
    return written.str.contains(_SENTENCE_END) & ~written.str.contains(_ABBREVIATION)


def is_silence(written: pl.Expr) -> pl.Expr:
    """Whether a label is an aligner's bare name for a pause."""
    return written.str.contains(r"(?i)^\s*(?:!?sil|sp|spn)?\s*$")


def is_noise(written: pl.Expr) -> pl.Expr:
    """Whether a label is a bracketed note of silence or noise, such as `<eps>`, `{LG}` or `[music]`."""
    label = written.str.strip_chars()
    return label.str.contains(_NOISE) & ~label.str.contains(_UNKNOWN_WORD)


@dataclass(frozen=True)
class Lexicon:
    """The closed word classes of one language, as tokens."""

    function_words: frozenset[str]
    fillers: frozenset[str]

    def describe(self, written: pl.Series) -> pl.DataFrame:
        """The `word`, `token` and `kind` of each written form. A final hyphen marks a fragment."""
        form, token = pl.col("written").str.strip_chars(), pl.col("token")
        kind = (
            pl.when(form.str.contains(_FRAGMENT_HYPHEN) | form.str.contains(_UNKNOWN_WORD))
            .then(pl.lit("fragment"))
            .when(token.is_in(sorted(self.fillers)))
            .then(pl.lit("filler"))
            .when(token.is_in(sorted(self.function_words)))
            .then(pl.lit("function"))
            .otherwise(pl.lit("content"))
        )
        return (
            written.to_frame("written")
            .lazy()  # So that what `normalize` uses three times is computed once.
            .with_columns(token=normalize(form))
            .select(word=form.str.replace(_FRAGMENT_HYPHEN, "${1}"), token=token, kind=kind)
            .collect()
        )


ENGLISH = Lexicon(
    function_words=frozenset(_ENGLISH_FUNCTION_WORDS.split())
    | {host + clitic for host in _CLITIC_HOSTS.split() for clitic in ("'s", "'re", "'ve", "'ll", "'d", "'m")},
    fillers=frozenset(_ENGLISH_FILLERS.split()),
)


# English function words that are also frequent words of another European language, or loans to it.
_SHARED_WITH_OTHER_LANGUAGES = """
    a all am an are as at be been but by can do for had has have he her i in is me mine most my no of ok okay
    on once one or over per so till to under us via was we will ya 's 'm
"""
_FEWEST_WORDS_TO_JUDGE = 30
_LEAST_FUNCTION_SHARE = 0.05


def looks_foreign(words: pl.DataFrame) -> bool:
    """Whether almost no word matches the function-word list that the table was read with.

    Matches such as `in`, `so` and `was` prove nothing, and are left out. The rest make up over a fifth of
    English. Under 30 words are too few to tell.
    """
    return too_few_function_words(*function_word_counts(words))


def function_word_counts(words: pl.DataFrame) -> tuple[int, int]:
    """How many rows are telling matches of the function-word list, and how many might have been."""
    kind = pl.col("kind")
    shared = (kind == "function") & pl.col("token").is_in(_SHARED_WITH_OTHER_LANGUAGES.split())
    matches = ((kind == "function") & ~shared).sum()
    counts = words.select(matches=matches, total=matches + (kind == "content").sum())
    return counts["matches"].item(), counts["total"].item()


def too_few_function_words(matches: int, total: int) -> bool:
    """The verdict of `looks_foreign`, from counts that may be summed over the parts of a corpus."""
    return total >= _FEWEST_WORDS_TO_JUDGE and matches < _LEAST_FUNCTION_SHARE * total


def load_lexicon(function_words: PathLike | None = None, fillers: PathLike | None = None) -> Lexicon:
    """English, or the lists in UTF-8 files of white-space-separated words, where `#` starts a comment.

    Another language's function words switch the English fillers off: German `um` and `er` are words.
    """
    if function_words is None:
        return Lexicon(ENGLISH.function_words, ENGLISH.fillers if fillers is None else _read_list(fillers))
    return Lexicon(_read_list(function_words), frozenset() if fillers is None else _read_list(fillers))


def _read_list(path: PathLike) -> frozenset[str]:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise TalkbitsError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise TalkbitsError(f"{path}: cannot be read ({error.strerror}).") from error
    entries = [entry for line in lines for entry in line.partition("#")[0].replace(",", " ").split()]
    tokens = frozenset(pl.select(normalize(pl.lit(pl.Series(entries, dtype=pl.String)))).to_series()) - {""}
    if not tokens:
        raise TalkbitsError(f"{path}: holds no word. List the words, one a line.")
    return tokens
