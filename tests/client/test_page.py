"""The browser page in headless Chromium, with a recording as its microphone."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import RATE, encode, needs, pcm, spoken

from earmark.api.server import running_server
from earmark.samples import demo_call, lose_packets, speech
from earmark.settings import Settings
from earmark_client import Client

pytestmark = needs("chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    microphone = tmp_path_factory.mktemp("page") / "microphone.wav"
    microphone.write_bytes(encode(lose_packets(speech())))
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
        "--disable-gpu",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith("http://127.0.0.1") or faults.append(request.url),
    )
    yield page
    page.close()
    assert faults == []


def test_the_microphone_is_scored_live_with_a_key(page, model):
    with running_server(model, Settings(api_keys=["k"])) as url:
        page.goto(url)
        page.get_by_label("API key").fill("k")
        page.get_by_text("Use this key").click()
        page.get_by_text("Use the microphone").click()
        expect(page.locator("#chart")).to_contain_text("packet loss")
        expect(page.locator("#chunk")).to_have_attribute("data-grade", "bad")
        page.get_by_text("Stop").click()
        expect(page.get_by_text("Use the microphone")).to_be_visible()


def test_a_file_is_charted_and_a_bad_one_explained(page, url):
    page.goto(url)
    page.locator("#file").set_input_files(
        {"name": "<b>.wav", "mimeType": "audio/wav", "buffer": encode(demo_call())}
    )
    expect(page.locator("#chart")).to_contain_text("noise")
    expect(page.locator("#title")).to_have_text("<b>.wav")
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["text"], "notes.txt"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(page.locator("#error")).to_contain_text("could not be decoded")


def test_a_wrong_accent_is_marked_until_the_user_expects_it(page, url):
    text = "今日の夜は、駅前の喫茶店で友達と会う約束があります。"
    audio = encode(spoken(text, 約束=1), 48_000)
    page.goto(url)
    page.get_by_text("Japanese pitch accent").click()
    page.get_by_label("Recording").set_input_files({"name": "a", "mimeType": "", "buffer": audio})
    page.get_by_label("What is said").fill(text)
    page.get_by_text("Check the accents").click()
    expect(page.locator(".suspect")).to_contain_text("ヤクソクガ")
    reading = page.locator("#reading")
    reading.fill(reading.input_value().replace("ヤクソクガ", "ヤ'クソクガ"))
    page.get_by_text("Check against this").click()
    expect(page.locator(".suspect")).to_have_count(0)


def test_a_live_call_is_listed_as_text_and_can_be_watched(page, url):
    with Client(url).stream(stream_id="<img src=x>", tags={"<i>": "<u>"}) as call:
        page.goto(url)
        with page.expect_websocket() as opened:
            page.get_by_role("button", name="<img src=x>").click()
        expect(page.locator("#calls")).to_contain_text("<i>: <u>")
        assert opened.value.url.split("?")[0].endswith("/watch")
        for _ in range(100):
            call.send(pcm(speech()[:RATE]))
            page.wait_for_timeout(100)
            if page.locator("#prefix").get_attribute("data-grade"):
                break
        assert float(page.locator("#prefix").inner_text()) > 2
