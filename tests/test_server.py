"""`extsum serve` as a real process on loopback, and its page in Chromium."""

import contextlib
import gzip
import http.client
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests
from support import MARKER, REPO, Project, paper, wait_for
from test_page import HOSTILE
from test_resume import gone

from extsum import Summarizer

MODEL = REPO / "extsum/ready"
TOKENIZER = REPO / "tests/stored/format-2/tokenizer.json"
SERVE = ("extsum", "serve", f"--model={MODEL}", f"--tokenizer={TOKENIZER}", "--port=0")
TEXTS = [paper(random.Random(n), n)["text"] for n in range(40)]


@contextlib.contextmanager
def serving(folder, **env):
    project = Project(folder)
    project.env |= env
    process = project.start(*SERVE)
    try:
        wait_for(lambda: "\n" in project.log)
        (project.url,) = re.findall(r"http://127\.0\.0\.1:\d+", project.log)
        project.server = psutil.Process(process.pid)
        yield project
        family = project.server.children(recursive=True)
        process.terminate()
        assert process.wait(30) == 0
        wait_for(gone(family))
        assert project.log == f"Serving on {project.url}\n"  # and so no text, and no failure
    finally:
        process.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server") / "run") as project:
        yield project


@pytest.fixture(scope="module")
def model():
    return Summarizer.load(MODEL, "cpu")


def post(server, **given):
    return requests.post(f"{server.url}/summarize", timeout=60, **given)


def opened(server, size):
    """A request whose body has yet to be sent."""
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=10)
    connection.request("POST", "/summarize", headers={"Content-Length": str(size)})
    return connection


def test_a_text_gets_the_commands_row(server):
    options = ["--format=jsonl", "--all-scores", "--tokens=20", "--no-sets"]
    printed = server.run("extsum", "summarize", "-", *SERVE[2:4], *options, input=TEXTS[0]).stdout
    row = post(server, json={"text": TEXTS[0], "tokens": 20, "sets": False, "all_scores": True})
    assert row.json() == json.loads(printed) | {"id": "1"}
    assert requests.get(f"{server.url}/health?{MARKER}").json()["status"] == "ok"


def test_texts_together_get_one_row(server, model):
    row = post(server, json={"texts": TEXTS[:3], "together": True, "sentences": 4}).json()
    expected = model.summarize_together(TEXTS[:3], sentences=4)
    assert row["summary"] == expected
    assert [s["source"] for s in row["sentences"]] == [
        f"{s.source + 1}" for s in expected.sentences
    ]


def test_requests_at_once_each_get_their_own_answer(server, model):
    def ask(n):
        options = {"ratio": "auto"} if n == 7 else {"sentences": 1 + n % 3}
        return post(server, json={"texts": [TEXTS[n], ""], **options})

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ask, range(40)))
    for n, answer in enumerate(answers):
        if n == 7:  # which only the model can refuse
            assert answer.status_code == 422 and "tuned in" in answer.text
        else:
            expected = [model.summarize(TEXTS[n], sentences=1 + n % 3), ""]
            assert [row["summary"] for row in answer.json()] == expected


def test_uploads(server, model):
    row = post(server, files={"file": ("../a.txt", TEXTS[0])}, data={"sentences": 1}).json()
    assert (row["id"], row["summary"]) == ("../a.txt", model.summarize(TEXTS[0], sentences=1))
    table = gzip.compress(b"id,7\na,Ban.\nb,x,y\n")
    rows = post(server, files={"file": ("t.csv.gz", table)}, data={"text_column": "7"}).json()
    assert rows[0]["summary"] == "Ban." and rows[1]["error"].startswith("t.csv.gz, line 3")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"data": b"{oops"}, "not valid JSON"),
        ({"data": b"[" * 50_000}, "not valid JSON"),
        ({"json": {}}, "either text or texts"),
        ({"json": {"text": 5}}, "text is 5"),
        ({"json": {"text": "\ud800"}}, "not a whole character"),
        ({"json": {"text": "A.", "sentences": 0}}, "sentences is 0"),
        ({"json": {"text": "A.", "sentences": 1, "words": 5}}, "only one of"),
        ({"json": {"text": "A.", "language": "nonsense"}}, "not a language"),
        ({"json": {"text": "A.", "tokenizer": "gpt2"}}, "unknown key 'tokenizer'"),
        ({"json": {"text": "A.", "model": "other"}}, "unknown key 'model'"),
        ({"json": {"texts": [""] * 1001}}, "at most 1000"),
        ({"files": {"other": ("a.txt", "A.")}}, "a field named file"),
        ({"files": {"file": ("a.pt", "A.")}}, "a.pt: the name must end"),
        ({"files": {"file": ("a.pdf", "A.")}}, "a.pdf: "),
        ({"files": {"file": ("a.jsonl", '{"text": "A."}\n' * 1001)}}, "1,000 documents"),
    ],
)
def test_bad_input_is_named(server, given, cause):
    answer = post(server, **given)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_a_path_as_text_is_only_text(server):
    path = str(REPO / "README.md")
    assert post(server, json={"text": path}).json()["summary"] == path


def test_a_large_body_is_refused_unread(server):
    assert opened(server, 20_000_001).getresponse().status == 413
    assert post(server, data=(b" " * 1_000_000 for _ in range(21))).status_code == 413


def test_large_requests_fill_only_their_own_queue(server):
    waiting = [opened(server, 1_000_000) for _ in range(8)]
    assert post(server, json={"text": "Ban."}).status_code == 200
    refusal = opened(server, 1_000_000).getresponse()
    assert (refusal.status, refusal.getheader("Retry-After")) == (503, "1")
    for connection in waiting:
        connection.close()
    wait_for(lambda: post(server, json={"text": "Ban." + " " * 200_000}).status_code == 200)

    with ThreadPoolExecutor(1) as pool:
        book = pool.submit(post, server, json={"text": " ".join(TEXTS) * 60})
        small = 0
        while not book.done():
            small += post(server, json={"text": TEXTS[0]}).ok
    assert book.result().ok and small > 10


def test_a_killed_worker_is_replaced(server):
    for child in server.server.children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    for given in ({"json": {"text": "Ban."}}, {"files": {"file": ("a.txt", "Ban.")}}):
        assert post(server, **given).status_code in (200, 503)
        assert post(server, **given).status_code == 200


def test_requests_made_from_the_spec_get_no_500(server):
    checks = ["--checks=not_a_server_error,status_code_conformance", "--seed=1", "-n", "150"]
    command = ["python", "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *checks]
    assert int(re.search(r"(\d+) generated", server.run(*command).stdout)[1]) > 150


def test_other_addresses_need_a_token(tmp_path):
    refused = Project(tmp_path).run(*SERVE, "--host=0.0.0.0", ok=False)  # before it binds
    assert "needs a token" in refused.stderr
    with serving(tmp_path / "run", EXTSUM_TOKEN="for-this-test") as server:
        for given, status in {"": 401, "Bearer ü": 401, "Bearer for-this-test": 200}.items():
            answer = post(server, json={"text": "A."}, headers={"Authorization": given})
            assert answer.status_code == status
        spec = requests.get(f"{server.url}/openapi.json").json()
        assert spec["components"]["securitySchemes"]["token"]["scheme"] == "bearer"


def test_the_page(server, model, chromium, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        page, sent = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: sent.append(request))
        page.goto(server.url)
        summary = page.locator("aside p")

        page.fill("#text", TEXTS[0])
        page.click("button")
        expect(summary).to_have_text(model.summarize(TEXTS[0]).splitlines())
        page.fill("#length", "3")
        expect(summary).to_have_text(model.summarize(TEXTS[0], sentences=3).splitlines())
        expect(page.locator("#result .chosen")).to_have_count(3)
        assert sent[-1].post_data_json == {"text": TEXTS[0], "sentences": 3}
        with page.expect_request("**/summarize") as asking:
            page.fill("#query", "Who paid?")
            page.press("#query", "Enter")
        assert asking.value.post_data_json["query"] == "Who paid?"
        expect(page.locator("aside")).to_contain_text("does not touch on this question")
        page.fill("#query", "")

        dropped = """([name, text]) => {
            const files = new DataTransfer();
            files.items.add(new File([text], name));
            return files;
        }"""
        files = page.evaluate_handle(dropped, ["<b>.txt", HOSTILE])
        page.dispatch_event("#text", "drop", {"dataTransfer": files})
        expect(page.locator("#result h2")).to_have_text("<b>.txt")
        expect(page.locator("#result .text")).to_contain_text("<script>document.title=")
        assert page.locator("#result :is(script, img, b)").count() == 0 and page.title() == "extsum"
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        (tmp_path / "bad.pdf").write_text("no")
        page.set_input_files("#file", tmp_path / "bad.pdf")
        expect(page.locator("#error")).to_contain_text("bad.pdf")
        page.click("text=API")
        expect(page.locator("body")).to_contain_text("/summarize")
        assert all(r.url.startswith((server.url, "data:")) for r in sent)
