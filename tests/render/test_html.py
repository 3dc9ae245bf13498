"""The HTML reports, in a real browser."""

import os
import pty
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import samples
from xnlp_tui import audit, compare, evaluate, explain, monitor, score_rows, train
from xnlp_tui.render.comparison import verdict
from xnlp_tui.render.html import page as pages

SCRIPT = "</script><script>document.title='run'</script><img src=x>_\"'{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on the PATH; on Debian, run: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, xnlp):
    """Opens a command's page. In the end, none may have logged anything, or asked for anything but itself."""
    context, events = browser.new_context(offline=True), []
    context.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    context.on("console", lambda message: events.append(message.text))
    context.on("weberror", lambda error: events.append(error.error))
    page = context.new_page()

    def open_page(*words):
        Path("report.html").write_text(xnlp(*words, "--format", "html").out, encoding="utf-8")
        page.goto(Path("report.html").resolve().as_uri())
        return page

    yield open_page
    context.close()
    assert events == []


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def column(section, heading):
    place = section.locator("th").all_inner_texts().index(heading) + 1
    return section.locator(f"tbody:visible > tr:first-child > td:nth-child({place})").all_text_contents()


def test_sorting_searching_and_opening_a_row(opened, text_run):
    evaluation, rows = evaluate(text_run, method="best"), pd.DataFrame(score_rows(text_run, method="best"))
    page, rows = opened("score", text_run, "--by", "length"), rows.sort_values(["confidence", "row"])
    assert page.locator(".answer").inner_text().startswith(f"{evaluation.accuracy:.1%} are right")
    assert "This file holds texts" in page.locator("#summary").inner_text()
    assert page.locator("svg polyline").count() >= 3
    classes, listed = section(page, "Classes"), section(page, "Rows")
    assert column(classes, "Class") == [each.label for each in evaluation.worst_classes()]
    classes.get_by_role("button", name="Class").click(click_count=2)
    assert column(classes, "Class") == ["weather", "sport", "food"]
    assert column(listed, "Text") == list(rows.text[:15])
    listed.get_by_role("button", name="Row", exact=True).click()
    listed.get_by_role("button", name="Show more").click()
    assert column(listed, "Row") == list(map(str, range(30)))
    listed.get_by_role("searchbox").fill("COACH")
    assert column(listed, "Text") == list(rows.text[rows.text.str.contains("coach")].sort_index()) != []

    line, detail = listed.locator("tbody:visible > tr").first, listed.locator("tbody:visible > .detail").first
    why = explain(text_run, row=int(column(listed, "Row")[0]), method="best")
    assert not detail.is_visible()
    line.press("Enter")
    assert detail.locator("q").all_inner_texts()[:3] == [each.text for each in why.neighbours[:3]]
    assert max(why.tokens, key=lambda each: abs(each.importance)).token in detail.locator("mark").all_inner_texts()
    assert detail.locator(".full").inner_text() == why.text

    section(page, "Commonest confusions").locator("tbody tr").first.click()
    confusion = evaluation.confusions[0]
    pairs = list(zip(column(listed, "Label"), column(listed, "Predicted"), strict=True))
    assert pairs == [(confusion.label, confusion.predicted)] * confusion.rows
    listed.locator(".group").click()
    listed.get_by_role("button", name="Wrong").click()
    assert set(column(listed, "✓")) == {"✗"}


def test_users_text_stays_text_on_every_page_and_fits_a_phone(opened):
    texts = [*samples.HOSTILE, SCRIPT, "x" * 3000]
    rows = [
        {"text": f"{text} {n % 2}", "label": [SCRIPT, "b"][n % 3 > 0], SCRIPT: SCRIPT}
        for n in range(3)
        for text in texts
    ]
    file = samples.write_jsonl(Path("<script>.jsonl"), rows)
    old = samples.write_jsonl(Path("old.jsonl"), [row | {"predicted": SCRIPT} for row in rows])
    run = train(file, file, output="<b>.h5").path
    for words in (
        ("score", run, "--by", SCRIPT, "--keep", SCRIPT),
        ("compare", old, run, "--by", SCRIPT),
        ("audit", run),
    ):
        page = opened(*words)
        page.set_viewport_size({"width": 360, "height": 700})
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert SCRIPT in page.locator("td").all_text_contents()
        assert not set(page.locator("body").text_content()) & set("\x1b\x9b\u202e")
        assert "<" in page.title()
        page.locator("tr[aria-expanded]").first.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_comparison_and_an_audit_show_what_the_terminal_does(opened, text_run, texts):
    pd.read_csv(texts[1]).assign(predicted="food").to_csv("old.csv", index=False)
    page, comparison = opened("compare", "old.csv", text_run), compare("old.csv", text_run)
    assert page.locator(".answer").inner_text() == verdict(comparison)
    section(page, "Rows").get_by_role("button", name="Broken").click()
    broken = [each["text"] for each in comparison.changed_rows() if each["change"] == "broken"]
    assert column(section(page, "Rows"), "Text") == broken != []
    doubtful = [each for each in audit(text_run) if each.kind == "label"]
    listed = section(opened("audit", text_run), "Doubtful labels")
    assert column(listed, "Text") == [each.text for each in doubtful[:10]]
    listed.locator("tbody tr").first.click()
    assert listed.locator("q:visible").all_inner_texts() == [each.text for each in doubtful[0].related]


def test_it_is_light_or_dark_as_the_system_is_and_light_in_print(opened):
    page = opened("score", samples.write_npz(Path("a.npz"), *samples.blobs()))

    def is_dark(**media):
        page.emulate_media(**media)
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).color"))[0]) > 128

    assert [is_dark(color_scheme="light"), is_dark(color_scheme="dark"), is_dark(media="print")] == [False, True, False]
    assert not page.get_by_role("searchbox").count()


def test_a_page_that_is_full_keeps_the_mistakes_and_says_what_it_left_out(opened, monkeypatch):
    monkeypatch.setattr(pages, "MOST_BYTES", 150_000)
    files = [samples.write_npz(Path(f"{n}.npz"), *samples.blobs(n, spread=1.5)) for n in (60, 3000)]
    listed = section(opened("score", *files), "Rows")
    held = listed.locator("tbody").count()
    assert 100_000 < Path("report.html").stat().st_size < 150_000 + 30_000
    assert f"holds {held} of the 3,000 rows" in listed.locator(".cut").inner_text()
    assert listed.locator("[data-tags~=wrong]").count() >= min(held // 2, evaluate(*files, method="best").errors)


def test_several_labels_on_a_row(opened):
    topics = {name: set(words.split()) for name, words in samples.TOPICS.items()}

    def file(name, *how):
        texts = [text for text, _ in samples.corpus(*how)]
        labels = [[topic for topic, words in topics.items() if words & set(text.split()[:5])] for text in texts]
        return samples.write_jsonl(Path(name), [{"text": t, "labels": s} for t, s in zip(texts, labels, strict=True)])

    run = train(file("train.jsonl", 150, 0, 0.5), file("test.jsonl", 40, 1, 0.5), output="run.h5").path
    page, mistake = opened("score", run), evaluate(run, method="best").confusions[0]
    section(page, "Commonest mistakes").locator("tbody tr").first.click()
    assert f"{mistake.rows} that match" in section(page, "Rows").get_by_role("status").inner_text()
    page = opened("compare", train("test.jsonl", output="few.h5").path, run, "test.jsonl")
    assert sorted(column(section(page, "Labels"), "Label")) == list(topics)


def test_a_page_is_not_poured_into_a_terminal(xnlp):
    ours, theirs = pty.openpty()
    outcome = xnlp.start("audit", "run.h5", "--format", "html", stdout=theirs)
    assert ("> report.html" in outcome.communicate()[1], outcome.returncode) == (True, 2)
    os.close(ours)
    os.close(theirs)


def test_traffic_has_its_charts_periods_and_topics(opened, texts):
    records = [
        each | {"text": f"{each['text']} {SCRIPT * (each['label'] == 'money')}"} for each in samples.traffic(new_from=3)
    ]
    log = samples.write_jsonl(Path("log.jsonl"), samples.without_labels(records))
    run = train(texts[0], samples.write_csv(Path("usual.csv"), samples.corpus(400, seed=1, noise=0.3)))
    found, page = monitor(run, log), opened("monitor", run.path, log)
    assert page.locator(".answer").inner_text() == "Alarm in 2 of 4 periods, first in 2025-03-03."
    assert section(page, "Out of scope").locator("svg circle").count() == 2
    assert column(section(page, "Periods"), "Out of scope") == [f"{each.out_of_scope:.1%}" for each in found.periods]
    topics = section(page, "New topics")
    topics.locator("tbody > tr").first.click()
    assert topics.locator(".detail:visible q").all_inner_texts() == found.topics[0].examples
    assert SCRIPT in found.topics[0].examples[0]
