import gzip
import io
import tarfile
import zipfile

import pytest

from talkbits import TalkbitsError, read
from talkbits.formats import sources
from talkbits.progress import collecting_notes

CTM = b"r A 0 1 dog\n"


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(members):
    """A member given as text is a symbolic link."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(member, str):
                entry.type, entry.linkname, member = tarfile.SYMTYPE, member, b""
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


def test_archives_within_archives(put):
    inner = zipped({"r.ctm.gz": gzip.compress(CTM), "r.wav": b"RIFF"})
    path = put(
        "all.zip", zipped({"s/inner.zip": inner, "__MACOSX/s/._r.ctm": b"\0", "README.txt": b"Read me"})
    )
    assert read(path)["word"].to_list() == ["dog"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", zipped({"r.ctm": CTM, "../out.ctm": CTM})),
        ("a.zip", zipped({"r.ctm": CTM, "..\\out.wav": CTM})),
        ("a.tar", tarred({"r.ctm": CTM, "/no/such/out.ctm": CTM})),
        ("a.tar", tarred({"r.ctm": CTM, "link.ctm": "../out.ctm"})),
    ],
)
def test_a_member_outside_the_folder_is_refused(put, name, content):
    with pytest.raises(TalkbitsError, match="outside the archive's folder"):
        read(put(name, content))


TWO = tarred({"r.ctm": CTM, "s.ctm": CTM.replace(b"r", b"s")})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tar", TWO[:1024]),
        ("a.tar", TWO[:1540]),
        ("a.tgz", gzip.compress(TWO)[:-6]),
        ("a.zip", zipped({"r.ctm": CTM})[:-9]),
        ("a.ctm.gz", gzip.compress(CTM)[:-3]),
        ("a.txt.xz", b"not compressed"),
        ("a.parquet", b"PAR1 and no more"),
        ("a.xlsx", zipped({"nothing": b""})),
    ],
)
def test_a_truncated_file_is_named(put, name, content):
    with pytest.raises(TalkbitsError, match=rf"{name}: .*cut short"):
        read(put(name, content))


def test_an_entity_bomb_is_refused(put):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    bomb = f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}]><r a="&e9;">&e9;</r>'
    for name in ("t.eaf", "m.A.words.xml", "q.g.timed-units.xml"):
        with pytest.raises(TalkbitsError, match="declares XML entities"):
            read(put(name, bomb))


def test_an_entity_cannot_bring_in_another_file(put):
    other = put("other.dat", "dog")
    document = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{other.as_uri()}">]><r><tu start="0" end="1">&e;</tu></r>'
    with pytest.raises(TalkbitsError, match="declares XML entities"):
        read(put("q.g.timed-units.xml", document))


def test_a_document_past_the_limit_is_refused_unread(put):
    with put("t.TextGrid", "").open("wb") as file:
        file.truncate(sources.LARGEST_DOCUMENT + 1)
    with pytest.raises(TalkbitsError, match="over the limit of 256 MB"):
        read(file.name)


@pytest.mark.parametrize("name", ["t.txt.gz", "t.zip"])
def test_a_compression_bomb_is_refused(put, monkeypatch, name):
    monkeypatch.setattr(sources, "LARGEST_DOCUMENT", 1000)
    text = b"a\n" * 1_000_000
    with pytest.raises(TalkbitsError, match="expands to over 200 times"):
        read(put(name, zipped({"t.txt": text}) if name == "t.zip" else gzip.compress(text)))


def test_an_endless_line_is_refused(put):
    with pytest.raises(TalkbitsError, match="a line of over 16 MB"):
        read(put("t.txt", b"a" * (sources.LONGEST_LINE + 2 * sources.MEGABYTE)))


def test_links_are_followed_once(put, tmp_path):
    path = put("corpus/r.ctm", CTM)
    (tmp_path / "corpus/loop").symlink_to(tmp_path / "corpus")
    assert read([path.parent, path, path]).height == 1


@pytest.mark.parametrize(
    ("name", "problem"), [("absent.csv", "no such file"), ("talk.wav", "not in a known format")]
)
def test_a_named_file_is_never_passed_over(put, tmp_path, name, problem):
    put("talk.wav", b"RIFF")
    with pytest.raises(TalkbitsError, match=f"{name}: .*{problem}"):
        read([put("r.ctm", CTM), tmp_path / name])


@pytest.mark.parametrize(("other", "count"), [("r.WAV", 1), ("r.pdf", 0)])
def test_audio_in_an_archive_is_pointed_out(put, other, count):
    with collecting_notes() as notes:
        read(put("corpus.zip", zipped({"r.ctm": CTM, other: b""})))
    assert sum("audio inside an archive" in each for each in notes) == count
