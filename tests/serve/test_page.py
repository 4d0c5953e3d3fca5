"""The page, in the Chromium that is on the PATH."""

import re
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect, sync_playwright
from support.scripted import certain, scripted

from bleuprint.memory.pair import StoredPair
from bleuprint.memory.store import Store

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# It resolves no name, and so reaches only the address that a test gives it.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser(pytestconfig):
    if pytestconfig.getoption("quick"):  # playwright would not survive a skip while it starts
        pytest.skip("starts a process")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        yield context.new_page()


SCRIPT = certain(
    {"Close the door": "Fermez la porte", "Hello.": "Bonjour.", "Open 5 files": "Ouvrir 5 fichiers"}
) | {
    "Open the window": {"Ouvrez la fenêtre": 0.5, "Ouvre la fenêtre": 0.3, "Ouvrez la fenêtre fenêtres": 0.2}
}
EDIT = "Ouvrez donc la fenêtre"


class Review:
    """The page of a server with two language pairs, showing a first translation."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.source, self.target = page.get_by_label("Source"), page.get_by_label("Translation")
        self.status = page.locator("#status")
        page.goto(server.url)
        self.source.fill("Open the window")
        expect(self.target).to_have_value("Ouvrez la fenêtre")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def hold(self, path):
        """Requests to `path` wait in the list that is returned."""
        held = []
        self.page.route(f"**/{path}", lambda route: held.append(route))
        return held

    def release(self, held):
        while not held:
            self.page.wait_for_timeout(20)
        held.pop().continue_()

    def expect_offer(self, text):
        expect(self.page.locator("#alternatives button").first).to_have_text(text)


@pytest.fixture
def review(page, start_scripted, tmp_path):
    (tmp_path / "terms.tsv").write_text("door\tporte\n")
    hebrew = scripted(certain({"Open the window": "פתח את החלון"}), target_lang="he")
    return Review(
        page,
        start_scripted(scripted(SCRIPT), hebrew, suggestions=True, glossary=[str(tmp_path / "terms.tsv")]),
    )


def test_an_edit_outlives_typing_in_the_source_another_language_and_a_reload(review, page):
    review.target.fill(EDIT)
    review.source.fill("Close the door")
    review.expect_offer("Fermez la porte")
    expect(review.target).to_have_value(EDIT)
    review.source.fill("Open the window")
    page.get_by_label("Languages").select_option(index=1)
    expect(review.target).to_have_value("פתח את החלון")
    expect(review.target).to_have_css("direction", "rtl")
    page.get_by_label("Languages").select_option(index=0)
    page.reload()
    review.expect_offer("Ouvrez la fenêtre")
    expect(review.target).to_have_value(EDIT)
    (new_tab := page.context.new_page()).goto(review.server.url)
    expect(new_tab.get_by_label("Translation")).to_have_value(EDIT)
    review.press("Drop my edit")
    expect(review.target).to_have_value("Ouvrez la fenêtre")
    assert page.evaluate("() => localStorage.length") == 0
    page.keyboard.press("Control+z")
    expect(review.target).to_have_value(EDIT)


def test_an_edit_outlives_a_late_reply(review):
    held = review.hold("review")
    review.source.fill("Close the door")
    review.target.fill(EDIT)
    review.release(held)
    review.expect_offer("Fermez la porte")
    expect(review.target).to_have_value(EDIT)


def test_alternatives_are_real_and_marked_and_picking_one_loses_no_edit(review, page):
    expect(page.locator("#alternatives button")).to_have_text(["Ouvrez la fenêtre", "Ouvre la fenêtre"])
    expect(page.locator("#alternatives mark")).to_have_text(["Ouvre"])
    expect(page.locator("#confidence")).to_have_text(re.compile(r"Confidence \d+% \(not calibrated\)"))
    review.target.fill(EDIT)
    expect(page.locator("#confidence")).to_be_hidden()
    review.press("Ouvre la fenêtre")
    expect(review.target).to_have_value("Ouvre la fenêtre")
    expect(page.locator("#earlier button")).to_have_text([EDIT])
    page.keyboard.press("Control+z")
    expect(review.target).to_have_value(EDIT)


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        (lambda route: route.abort(), "The server does not answer."),
        (
            lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>Bad gateway</h1>"),
            "The server's reply cannot be read (status 502).",
        ),
    ],
)
def test_an_edit_outlives_a_failing_server_and_each_error_offers_a_retry(review, page, failure, told):
    review.target.fill(EDIT)
    page.route(re.compile("/(review|check|suggest)$"), failure)
    review.source.fill("Close the door")
    expect(review.status).to_have_text(told)
    expect(review.target).to_have_value(EDIT)
    page.unroute_all()
    review.press("Try again")
    review.expect_offer("Fermez la porte")
    page.route("**/suggest", failure, times=1)
    review.press("Save as correction")
    expect(review.status).to_have_text(told)
    review.press("Try again")
    expect(review.status).to_have_text("Saved to the memory.")


def test_an_edit_outlives_a_key_that_is_newly_needed(review, page):
    review.server.service.api_key = "secret"
    review.target.fill(EDIT)
    expect(review.status).to_have_text("This server needs an API key.")
    page.get_by_label("API key").press_sequentially("secret")
    expect(review.status).to_have_text("Your edit is kept.")
    expect(review.target).to_have_value(EDIT)
    assert "secret" not in page.evaluate("() => JSON.stringify([localStorage, sessionStorage])")


def test_saved_is_shown_only_for_what_is_saved_and_a_correction_can_be_removed(review, page):
    def served():
        return review.server.translate("Hello. Open the window", source="en", target="fr")

    held = review.hold("suggest")
    review.target.fill(EDIT)
    review.source.press("Control+Enter")
    page.wait_for_timeout(100)
    assert not held
    review.target.press("Control+Enter")
    review.target.fill(f"{EDIT} !")
    with page.expect_response("**/suggest"):
        review.release(held)
    assert served().endswith(EDIT)
    expect(review.status).to_have_text("Your edit is kept.")
    review.target.fill(EDIT)
    expect(review.status).to_have_text("Saved to the memory.")
    page.reload()
    expect(page.locator("#match")).to_contain_text("Saved correction")
    review.press("Remove the correction")
    expect(review.status).to_have_text("Removed from the memory.")
    expect(review.target).to_have_value(EDIT)
    assert served().endswith("Ouvrez la fenêtre")


def test_findings_and_terms_follow_the_box_and_a_broken_correction_is_stopped(review, page):
    review.source.fill("Close the door")
    expect(page.locator("#terms")).to_have_text("door → porte")
    review.target.fill("Fermez %s")
    expect(page.locator("#terms")).to_have_text("door → porte (not used)")
    expect(page.locator("#findings")).to_contain_text("has `%s` more often than the source")
    review.press("Save as correction")
    expect(review.status).to_contain_text("This translation was not saved")
    review.target.fill("Fermez cette porte")
    expect(page.locator("#findings")).to_be_hidden()


def test_each_sentence_shows_its_match_unless_that_is_far(review, page):
    for source, target in (
        ("Close the window.", "Fermez la fenêtre."),
        ("Hello to all who came here today.", "Bonjour à tous."),
    ):
        review.server.libre(source, "/suggest", s=target, source="en", target="fr").raise_for_status()
    review.source.fill("Hello there. Open the window.")
    expect(page.locator("#match li")).to_have_count(1)
    expect(page.locator("#match mark")).to_have_text(["Open", "Close"])


def test_text_stays_text_and_fits_a_phone_in_either_direction(page, start, run):
    source, target = (
        "hund <img src=x onerror=alert(1)> 12",
        "שלום <img src=x onerror=alert(1)> 12 " + "א" * 400,
    )
    with Store(run / "memory.sqlite").writing() as memory:
        memory.add([StoredPair(source, target)])
    fetched, server, box = [], start(), page.get_by_label("Translation")
    page.on("request", lambda request: fetched.append(request.url))
    page.context.grant_permissions(["clipboard-read"])
    page.goto(server.url)
    page.get_by_label("Source").fill(source)
    expect(box).to_have_value(target)
    expect(page.locator("#match p")).to_have_text(["Exact match, 100%", source, target])
    expect(page.locator("main img")).to_have_count(0)
    expect(page.locator("#match p").last).to_have_css("direction", "rtl")
    expect(page.locator("#save")).to_be_hidden()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    assert box.evaluate("box => box.scrollHeight <= box.clientHeight && box.clientHeight > 200")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("() => navigator.clipboard.readText()") == target
    assert all(url.startswith(server.url + "/") for url in fetched)


def test_a_page_from_another_origin_neither_reads_nor_writes(page, start, tmp_path):
    server = start(suggestions=True)
    (tmp_path / "site").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        script = """async (url) => {
            const body = new URLSearchParams({q: "hund sieht katze", s: "planted", source: "de", target: "en"});
            await fetch(`${url}/suggest`, {method: "POST", mode: "no-cors", body}).catch(() => {});
            return fetch(`${url}/languages`).then(() => "read", () => "refused");
        }"""
        outcome = page.evaluate(script, server.url)
        site.shutdown()
    assert (outcome, server.translate("hund sieht katze")) == ("refused", "dog sees cat")
