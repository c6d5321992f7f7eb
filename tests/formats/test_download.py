"""Every request goes to a server on the loopback address."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import polars as pl
import pytest

from talkbits import TalkbitsError, download, read

AMI = "ami_public_manual_1.6.2.zip"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(files={}, asked=[], withheld=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            content = state.files.get(self.path[1:], b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content) + state.withheld))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        state.address = f"http://127.0.0.1:{running.server_port}"
        yield state
        running.shutdown()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


MEETING = zipped({"words/M.A.words.xml": '<root><w starttime="0" endtime="1">dog</w></root>'})


@pytest.mark.parametrize(("name", "file"), [("ami", AMI), ("icsi", "ICSI_core_NXT.zip")])
def test_a_corpus_is_fetched_once_and_credited(server, talkbits_cli, name, file):
    server.files[file] = MEETING
    for _ in range(2):
        outcome = talkbits_cli("download", name, "--mirror", server.address)
        assert "Licence: CC BY 4.0" in outcome.stderr
        assert "Meeting Corpus" in outcome.stderr
        assert read(outcome.stdout.strip())["word"].to_list() == ["dog"]
    assert server.asked == [f"/{file}"]


def test_switchboard(server, tmp_path, put):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.add(put("side", "sw1A-ms98-a-0001 0 1 dog\n"), "20/sw1A-ms98-a-word.text")
    server.files["switchboard_word_alignments.tar.gz"] = content.getvalue()
    assert read(download("switchboard", folder=tmp_path, mirror=server.address))["speaker"].to_list() == [
        "sw1_A"
    ]


def test_gum_gives_each_tree_once(server, tmp_path):
    names = ["const/GUM_bio_a.ptb", "_build/target/const/GUM_bio_a.ptb", "const/GUM_reddit_b.ptb"]
    server.files["master.zip"] = zipped({f"gum-master/{name}": "(ROOT (NN dog))" for name in names})
    assert download("gum", folder=tmp_path, mirror=server.address).read_text() == "(ROOT (NN dog))\n\n"


def test_wikitext_becomes_sentences(server, tmp_path):
    parts = [
        ["", " = Title = \n", " It 's a well @-@ known dog . It didn 't run . \n"],
        [" It cost 1 @,@ 000 ( or so ) . \n"],
    ]
    for number, lines in enumerate(parts):
        pl.DataFrame({"text": lines}).write_parquet(content := io.BytesIO())
        server.files[f"train-0000{number}-of-00002.parquet"] = content.getvalue()
    text = download("wikitext", folder=tmp_path, mirror=server.address).read_text()
    assert text.splitlines() == ["It's a well-known dog.", "It didn't run.", "It cost 1,000 (or so)."]


@pytest.mark.parametrize(
    ("content", "withheld", "problem"),
    [
        (b"", 0, "could not be fetched.*404"),
        (MEETING, 10, "could not be fetched"),
        (b"<html>Please log in</html>", 0, "is not the corpus"),
        (zipped({"index.html": "moved"}), 0, "is not the corpus"),
    ],
)
def test_nothing_half_written_is_kept(server, tmp_path, content, withheld, problem):
    server.files[AMI], server.withheld = content, withheld
    with pytest.raises(TalkbitsError, match=problem):
        download("ami", folder=tmp_path, mirror=server.address)
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_name_lists_the_known(server):
    with pytest.raises(TalkbitsError, match="ami, icsi, switchboard, gum, wikitext"):
        download("timit", mirror=server.address)
