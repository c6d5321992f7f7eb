import polars as pl
import pytest

from talkbits import TalkbitsError
from talkbits.features.audio_files import find_audio
from talkbits.progress import collecting_notes


@pytest.fixture
def find(tmp_path):
    def run(recordings, names, places=("",), **options):
        for name in names.split():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        words = pl.DataFrame({"recording": recordings.split()}).join(
            pl.DataFrame({"speaker": ["A", "B"]}), how="cross"
        )
        found = find_audio(words, [tmp_path / place for place in places], **options)
        return {
            recording: [
                (file.path.relative_to(tmp_path).as_posix(), file.speaker, file.channel) for file in files
            ]
            for recording, files in found.items()
        }

    return run


@pytest.mark.parametrize(
    ("recording", "names", "expected"),
    [
        (
            "talk",
            "deep/er/Talk.WAV talk_2.wav ._talk.wav talk.TextGrid talk.mp4",
            [("deep/er/Talk.WAV", None, None)],
        ),
        ("a.b", "a.b.flac a.flac", [("a.b.flac", None, None)]),
        ("caf\u00e9", "cafe\u0301.mp3", [("cafe\u0301.mp3", None, None)]),
        ("sw2001", "sw02001.sph sw02005.sph", [("sw02001.sph", None, None)]),
        ("sw2001", "sw02001A.wav sw02001B.wav", [("sw02001A.wav", "A", None), ("sw02001B.wav", "B", None)]),
        (
            "x1",
            "agent/x1.wav caller/x1.wav",
            [("agent/x1.wav", "agent", None), ("caller/x1.wav", "caller", None)],
        ),
        ("x1", "x1.wav x1_A.wav x1-B.wav", [("x1-B.wav", "B", None), ("x1_A.wav", "A", None)]),
        ("x1", "x1/A.wav x1/B.wav", [("x1/A.wav", "A", None), ("x1/B.wav", "B", None)]),
        ("x1", "A/x1.wav", [("A/x1.wav", None, None)]),
        (
            "ES2002a",
            "ES2002a.Headset-0.wav ES2002a.Headset-3.wav ES2002a.Mix-Headset.wav ES2002a.Lapel-0.wav",
            [("ES2002a.Headset-0.wav", None, 0), ("ES2002a.Headset-3.wav", None, 3)],
        ),
        ("ES2002a", "ES2002a.Mix-Headset.wav", [("ES2002a.Mix-Headset.wav", None, None)]),
    ],
)
def test_layouts(find, recording, names, expected):
    assert find(recording, names) == {recording: expected}


def test_beside_a_transcript_means_in_its_own_folder(find):
    found = find("talk", "talk.TextGrid talk.wav old/talk.wav", places=["talk.TextGrid"])
    assert found == {"talk": [("talk.wav", None, None)]}


def test_another_recordings_file_is_never_taken(find):
    assert list(find("anna/01 ben/01 x x_A", "anna/01.wav x_A.wav")) == ["anna/01", "x_A"]


def test_ambiguity_is_an_error(find):
    with pytest.raises(TalkbitsError, match=r"talk\.flac and .*talk\.wav could be its audio"):
        find("talk", "talk.wav talk.flac")
    with pytest.raises(TalkbitsError, match=r"01\.wav: could be the audio of anna/01 or of ben/01"):
        find("anna/01 ben/01", "audio/01.wav")


def test_missing_audio(find):
    with collecting_notes() as notes:
        assert find("one two", "other.wav") == {}
        assert notes == []
        with pytest.raises(TalkbitsError, match=r"holds no audio .* one\.wav"):
            find("one two", "", required=True)
        with pytest.raises(TalkbitsError, match="nowhere: no such folder"):
            find("one two", "", places=["nowhere"], required=True)
        assert list(find("one two", "one.wav two.m4a", required=True)) == ["one"]
    assert "two.m4a: this format cannot be read" in notes[0]
    assert "No audio was found for two," in notes[1]
