import numpy as np
import polars as pl
import pytest
import soundfile

import talkbits
from talkbits import TalkbitsError
from talkbits.audio import decoding, frames
from tests.audio.signals import RATE, voice

FORMATS = {
    "a.wav": {},
    "24.wav": {"subtype": "PCM_24"},
    "long.wav": {"format": "RF64"},
    "a.flac": {},
    "a.ogg": {},
    "a.opus": {"format": "OGG", "subtype": "OPUS"},
    "a.mp3": {},
    "a.au": {"subtype": "ULAW"},
    "a.aiff": {},
    "pcm.sph": {"format": "NIST"},
    "ulaw.sph": {"format": "NIST", "subtype": "ULAW"},
}


def written(path, sound=None, rate=RATE, **options):
    sound = np.column_stack([voice(120, 8), voice(205, 8, decibels=-26)]) if sound is None else sound
    soundfile.write(path, sound, rate, **options)
    return path


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_pitch_and_energy(tmp_path, name):
    table = talkbits.frames(written(tmp_path / name, **FORMATS[name]))
    assert table.columns == ["channel", "time", "available", "f0", "energy"]
    assert table.height == 2 * 798
    medians = table.group_by("channel").median().sort("channel")
    np.testing.assert_allclose(medians["f0"], [120, 205], rtol=0.01)
    np.testing.assert_allclose(medians["energy"], [-20, -26], atol=1.5)


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_is_named(tmp_path, name):
    path = written(tmp_path / name, **FORMATS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(TalkbitsError, match=f"{name}: is truncated"):
        talkbits.frames(path)


@pytest.mark.parametrize("size", [b"\xff\xff\xff\xff", b"\x00\xf0\xff\x7f"])
def test_a_wav_written_to_a_pipe_is_whole(tmp_path, size):
    path = written(tmp_path / "piped.wav")
    expected, content = talkbits.frames(path), path.read_bytes()
    path.write_bytes(content[:4] + size + content[8:40] + size + content[44:])
    assert talkbits.frames(path).equals(expected)


def mp3_without_length(path, lead, mode):
    written(path, np.append(lead, voice(150, 20)), bitrate_mode=mode, compression_level=0.2)
    content = path.read_bytes()
    path.write_bytes(content[content.index(content[:2], 100) :])
    return path


@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
def test_an_mp3_without_its_length_is_read_to_the_end(tmp_path, mode):
    table = talkbits.frames(mp3_without_length(tmp_path / "a.mp3", np.zeros(RATE), mode))
    assert table["time"].max() == pytest.approx(21, abs=0.3)


def test_an_mp3_that_would_end_early_is_refused(tmp_path):
    path = tmp_path / "a.mp3"
    sound = np.append(np.random.default_rng(0).normal(0, 0.2, RATE), np.zeros(200 * RATE))
    content = written(path, sound, bitrate_mode="VARIABLE", compression_level=0.2).read_bytes()
    path.write_bytes(content[content.index(content[:2], 100) :])
    with pytest.raises(TalkbitsError, match=r"a\.mp3: .*lacks its length.*ffmpeg"):
        talkbits.frames(path)


def test_mp3_has_no_glitch_between_blocks(tmp_path, monkeypatch):
    path = written(tmp_path / "a.mp3", bitrate_mode="VARIABLE", compression_level=0.5)
    monkeypatch.setattr(decoding, "_BLOCK_SAMPLES", 5000)
    with decoding.open_sound(path) as sound:
        np.testing.assert_allclose(
            np.concatenate(list(decoding.blocks(sound))), soundfile.read(path)[0], atol=1e-5
        )
    np.testing.assert_allclose(
        decoding.read_span(path, 3, 4)[0], soundfile.read(path)[0][3 * RATE : 4 * RATE], atol=1e-5
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"not audio at all" * 100, "damaged"),
        (b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n", "sph2pipe"),
        (None, "cannot be read"),
    ],
)
def test_bad_files_end_with_a_message(tmp_path, talkbits_cli, content, message):
    if content is not None:
        (tmp_path / "bad.sph").write_bytes(content)
    outcome = talkbits_cli("frames", tmp_path / "bad.sph", "-o", tmp_path / "out.csv")
    assert outcome.status == 1
    assert "bad.sph" in outcome.stderr
    assert message in outcome.stderr


def test_a_low_rate_and_a_nan_sample_are_refused(tmp_path):
    with pytest.raises(TalkbitsError, match="4000 samples a second"):
        talkbits.frames(written(tmp_path / "low.wav", rate=4000))
    with pytest.raises(TalkbitsError, match=r"1\.000 s is not a number"):
        talkbits.frames(written(tmp_path / "nan.wav", np.append(np.zeros(RATE), np.nan), subtype="FLOAT"))


@pytest.mark.parametrize("subtype", ["PCM_16", "ALAW"])
def test_digital_silence_gives_nulls(tmp_path, subtype):
    table = talkbits.frames(written(tmp_path / "a.wav", np.zeros(RATE), subtype=subtype))
    assert table["f0"].null_count() == table["energy"].null_count() == table.height == 98


@pytest.mark.parametrize(("samples", "rows"), [(0, 0), (1, 0), (400, 3)])
def test_a_tiny_clip_has_no_pitch(tmp_path, samples, rows):
    table = talkbits.frames(written(tmp_path / "a.wav", voice(200, 1)[:samples]))
    assert table["f0"].null_count() == table.height == rows


def test_cutting_a_file_leaves_the_rows_that_were_available(tmp_path):
    sound = np.column_stack([voice(np.geomspace(100, 300, 2 * RATE), 2), voice(200, 2, decibels=-25)])
    whole = talkbits.frames(written(tmp_path / "whole.wav", sound))
    for cut in (5003, 8000, 8171, 12_345):
        part = talkbits.frames(written(tmp_path / "part.wav", sound[:cut]))
        assert part.equals(whole.filter(pl.col("available") <= cut / RATE))


def test_pitch_on_both_channels_belongs_to_the_louder(tmp_path):
    sound = voice(140, 1)
    path = written(tmp_path / "a.wav", np.column_stack([np.roll(sound, 30) / 8, sound]))

    def voiced(**options):
        return (
            talkbits.frames(path, **options)
            .group_by("channel")
            .agg(pl.col("f0").count())
            .sort("channel")["f0"]
        )

    assert voiced().to_list() == [0, 95]
    assert voiced(keep_crosstalk=True).to_list() == [95, 95]
    written(path, np.column_stack([sound, sound]))
    assert voiced().to_list() == [95, 95]


def test_frames_are_cached_by_content(tmp_path, monkeypatch):
    first = talkbits.frames(written(tmp_path / "a.wav", voice(131, 1)))
    changed = talkbits.frames(written(tmp_path / "a.wav", voice(262, 1)))
    assert changed["f0"].median() == pytest.approx(262, rel=0.01)
    monkeypatch.setattr(frames, "track_blocks", None)
    assert talkbits.frames(written(tmp_path / "b.wav", voice(131, 1))).equals(first)


def test_the_command_writes_the_table(tmp_path, talkbits_cli):
    path = written(tmp_path / "née 1.wav")
    for name, read in [("out.parquet", pl.read_parquet), ("out.csv", pl.read_csv)]:
        assert talkbits_cli("frames", path, "-o", tmp_path / name).status == 0
        assert read(tmp_path / name).equals(talkbits.frames(path))


def test_frames_go_to_tables_only(tmp_path, talkbits_cli):
    outcome = talkbits_cli("frames", written(tmp_path / "a.wav"), "-o", tmp_path / "a.TextGrid")
    assert "end the name in .parquet, .csv, .tsv or .xlsx." in outcome.stderr
