import pytest

import talkbits
from talkbits.models import storage
from tests.simulation import markov_sentences, untimed


@pytest.fixture
def saved(tmp_path):
    talkbits.train_ngram(untimed(markov_sentences(100))).save(tmp_path / "m.model")
    return tmp_path / "m.model"


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-10],
        lambda content: content[:-10] + bytes([content[-10] ^ 1]) + content[-9:],
        lambda content: content.replace(b"level_starts", b"level_stares"),
        lambda content: b"",
        lambda content: b"\xff" * 100,
    ],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(talkbits.TalkbitsError, match=r"m\.model: is damaged"):
        talkbits.load_model(saved)


def test_a_newer_format_asks_for_an_upgrade(saved, monkeypatch):
    monkeypatch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION - 1)
    with pytest.raises(talkbits.TalkbitsError, match="Upgrade talkbits"):
        talkbits.load_model(saved)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), talkbits.TalkbitsError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_keeps_the_earlier_model(saved, monkeypatch, failure, raised):
    def fail_midway(arrays, path, metadata):
        path.write_bytes(b"half")
        raise failure

    before, model = saved.read_bytes(), talkbits.load_model(saved)
    monkeypatch.setattr(storage, "save_file", fail_midway)
    with pytest.raises(raised):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
