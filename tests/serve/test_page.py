"""The page, in the Chromium that is on the PATH."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect, sync_playwright

import bleuprint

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
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        yield context.new_page()


def test_translating_choosing_and_correcting_by_keyboard(page, start, run, tmp_path):
    (tmp_path / "terms.tsv").write_text("de\ten\nkatze\tcat\n")
    server = start(suggestions=True, api_key="secret", glossary=[str(tmp_path / "terms.tsv")])
    fetched, target = [], page.get_by_label("Translation")
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(server.url)
    page.get_by_label("Source").press_sequentially("hund sieht katze")
    expect(page.get_by_role("status")).to_have_text("This server needs an API key.")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("secret")
    expect(target).to_have_value("dog sees cat")
    expect(page.locator("#terms")).to_have_text("katze → cat")

    for key in ["Tab"] * 5 + ["Enter"]:  # the source, the translation, saving, and two alternatives
        page.keyboard.press(key)
    chosen = page.locator("#alternatives button").nth(1).text_content()
    assert chosen != "dog sees cat"
    expect(target).to_have_value(chosen)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Saved to the memory.")
    assert bleuprint.load(run).translate(["hund sieht katze"]) == [chosen]

    page.get_by_label("Source").fill("hund sieht katze sofort")
    expect(page.locator("#match")).to_contain_text("Close match")
    assert all(url.startswith(server.url + "/") for url in fetched)


def test_text_stays_text_and_fits_a_phone_in_either_direction(page, start, run):
    source, target = "hund <img src=x onerror=alert(1)> 12", "שלום <b>עולם</b> " + "א" * 80
    bleuprint.learn(run, [(source, target)], quiet=True)
    page.goto(start().url)
    page.get_by_label("Source").fill(source)
    expect(page.get_by_label("Translation")).to_have_value(target)
    expect(page.locator("#match li")).to_have_text(["Exact match, 100%", source, target])
    expect(page.locator("main img, main b")).to_have_count(0)
    expect(page.get_by_label("Translation")).to_have_css("direction", "rtl")
    expect(page.locator("#match li").last).to_have_css("direction", "rtl")
    expect(page.locator("#save")).to_be_hidden()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    page.get_by_label("Source").fill("hund sieht 猫")
    expect(page.locator("#findings")).to_contain_text("characters that the model cannot read")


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
