import csv
from dataclasses import replace

import pytest

from talkbits.features.excerpts import excerpts
from talkbits.report.browser import holds_voices, render_browser
from talkbits.studies.anomaly_cases import AnomalyCase, Factor, FavouredWord, NearbyWord, UsualContext
from tests.audio.signals import perform, saved, script

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    words, rows = script(), [12, 27]
    found = excerpts(words, rows, saved(tmp_path_factory.mktemp("audio") / "talk.wav", perform(words)))
    return [
        AnomalyCase(
            rank=rank,
            **words.select("recording", "speaker", "position", "start", "end").row(row, named=True),
            word=text,
            ratio=0.2,
            surprisal=9.5,
            nearby=[
                NearbyWord(speaker, text if index == row else word, start, end, index == row)
                for index, (speaker, word, start, end) in enumerate(
                    words["speaker", "word", "start", "end"].rows()
                )
            ],
            factors=[
                Factor("volume", "the volume was quiet", 0.25),
                Factor("normalisation", "normalising", 0.8),
            ],
            favoured=[FavouredWord(MARKUP, 2.5, 0.1)],
            usual=[UsualContext("after loud speech", 1.8, 12)],
            flags=["Bleed: another speaker is heard."],
            excerpt=excerpt,
        )
        for rank, row, text, excerpt in zip([1, 2], rows, ["=née", MARKUP], found, strict=True)
    ]


@pytest.fixture(scope="module")
def chromium(program):
    playwright = pytest.importorskip("playwright.sync_api")
    executable = program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def show(chromium, tmp_path):
    context, problems = chromium.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))

    def open_report(cases, corpus_id="one"):
        path = tmp_path / "report.html"
        path.write_text(
            f'<!doctype html><meta charset="utf-8">{render_browser(cases, corpus_id=corpus_id)}', "utf-8"
        )
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert problems == []


def saved_tags(page):
    with page.expect_download() as download:
        page.get_by_text("Save tags as CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as stream:
        return [(row["position"], row["word"], row["tag"], row["note"]) for row in csv.DictReader(stream)]


def test_play_tag_reload_and_save(show, cases):
    page = show(cases)
    first = page.locator(".case").first
    first.locator("svg").click(position={"x": 60, "y": 80})
    page.wait_for_function("document.querySelector('audio').currentTime > 0.3")
    seconds = first.locator("audio").evaluate("audio => audio.duration")
    assert seconds == pytest.approx(cases[0].excerpt.end - cases[0].excerpt.start, abs=0.25)

    for tag in ("sarcasm", "emotion", "emotion"):
        first.get_by_role("button", name=tag).click()
    first.locator(".new-tag").fill('@mine, "too"')
    first.locator(".new-tag").press("Enter")
    first.locator(".note").fill("-1+1")
    page.reload()

    assert first.locator("[aria-pressed=true]").all_inner_texts() == ["sarcasm", '@mine, "too"']
    assert page.locator(".status").inner_text() == "1 of 2 tagged"
    assert saved_tags(page) == [
        ("12", "'=née", "sarcasm", "'-1+1"),
        ("12", "'=née", '\'@mine, "too"', "'-1+1"),
    ]
    page.locator(".search").fill("SARC")
    assert page.locator(".case:visible").count() == 1


def test_tags_follow_the_word_and_the_corpus(show, cases):
    show(cases).locator(".case").first.get_by_role("button", name="dominance").click()
    assert show(cases[::-1]).locator(".tagged").all_text_contents()[1] == "dominance"
    assert saved_tags(show(cases, "another")) == []
    assert saved_tags(show(cases[1:])) == [("12", "'=née", "dominance", "")]


def test_users_text_stays_text(show, cases):
    page = show(cases[1:], MARKUP)
    page.locator(".new-tag").fill(MARKUP)
    page.get_by_role("button", name="Add", exact=True).click()
    page.reload()
    assert page.locator("img").count() == 0
    assert page.locator("summary mark").inner_text() == page.locator(".tagged").inner_text() == MARKUP


def test_tags_can_be_saved_where_storage_is_blocked(show, cases):
    page = show(cases)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.locator(".case").first.get_by_role("button", name="emotion").click()
    assert "will not keep them" in page.locator(".status").inner_text()
    assert saved_tags(page) == [("12", "'=née", "emotion", "")]


def test_the_page_says_when_it_holds_voices(cases):
    silent = [replace(case, excerpt=replace(case.excerpt, clip=None)) for case in cases]
    unheard = [replace(case, excerpt=None) for case in cases]
    assert [holds_voices(some) for some in (cases, silent, unheard)] == [True, False, False]
    for some, has_clips, has_plots in [(cases, True, True), (silent, False, True), (unheard, False, False)]:
        html = render_browser(some)
        assert ("holds voices" in html) == ("data:audio" in html) == has_clips
        assert ("pitch range window" in html) == has_plots
        for text in (
            "the volume was quiet",
            "×0.250",
            "×0.800",
            "×0.200",
            "after loud speech",
            "Bleed:",
            "×2.50",
        ):
            assert text in html
    assert "no anomaly" in render_browser([])
