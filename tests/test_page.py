"""The HTML page, as Chromium builds it."""

import os
from html.parser import HTMLParser

from support import Project, write_rows

HOSTILE = "Crucially <script>document.title='x'</script> <img src=x onerror=alert(1)> &amp; <b>ban."


class Dom(HTMLParser):
    def __init__(self, chromium, page, tmp_path):
        super().__init__()
        self.tags, self.text = [], ""
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
        flags += " --disable-background-networking --disable-component-update --dump-dom"
        flags += " --no-sandbox" * (os.geteuid() == 0)
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        self.feed(Project(tmp_path).run(chromium, *flags.split(), profile, page.as_uri()).stdout)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def count(self, name):
        return sum(name in (tag, *found.get("class", "").split()) for tag, found in self.tags)


def test_the_report(chromium, finished, tmp_path):
    dom = Dom(chromium, finished.root / "results/test/report.html", tmp_path)
    assert (dom.count("article"), dom.count("svg")) == (5, 4)
    assert dom.count("chosen") == 1 + 5 * 2  # the legend, and two sentences of each document
    for scores in finished.json("reports/test.json").values():
        assert f"{scores['rouge1']:.2f} (" in dom.text
    assert all(word in dom.text for word in ("Best:", "Median:", "Worst:", "Reference"))
    assert not any("src" in found or "href" in found for _, found in dom.tags)


def test_documents_stay_text(chromium, finished, tmp_path):
    rows = [{"id": "</h2><script>", "text": [HOSTILE, HOSTILE, "Ben bin bon."]}]
    path = write_rows(tmp_path / "a.jsonl", rows)
    page = finished.run("extsum", "summarize", path, "--format=html", "--sentences=3").stdout
    (tmp_path / "page.html").write_text(page)
    dom = Dom(chromium, tmp_path / "page.html", tmp_path)
    assert dom.count("script") == dom.count("img") == dom.count("b") == 0
    assert dom.text.count(HOSTILE) == 3 and "</h2><script>" in dom.text
    assert (dom.count("chosen"), dom.count("blocked")) == (1 + 2, 1 + 1)
