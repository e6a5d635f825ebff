"""The page in a real Chromium. With PAGE_SCREENSHOTS set to a folder, it keeps a picture of each view there."""

import asyncio
import os
import re
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from bridge.config.web import SUPERVISOR_VARIABLE
from tests.support.brokers import PATIENCE
from tests.support.page import Site
from tests.support.words import form

SCREENS = {"desktop": {"width": 1200, "height": 800}, "phone": {"width": 360, "height": 740}}
INGRESS_PATH = "/api/hassio_ingress/token"


@pytest.fixture
async def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = await playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        yield browser
        await browser.close()


@pytest.fixture
def site(home):
    return Site(home)


async def open_page(browser, url):
    """Its `faults` are errors of the script, and whatever the content security policy blocked."""
    page = await browser.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and page.faults.append(line.text))
    await page.goto(url)
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


async def look(page, name):
    """Nothing may stick out sideways. It ends at the width of the phone."""
    for screen, size in SCREENS.items():
        await page.set_viewport_size(size)
        assert await page.evaluate("document.documentElement.scrollWidth") <= size["width"], (name, screen)
        if folder := os.environ.get("PAGE_SCREENSHOTS"):
            for theme in ("dark", "light"):
                await page.emulate_media(color_scheme=theme)
                await page.screenshot(path=Path(folder) / f"{name}-{screen}-{theme}.png", full_page=True)


async def test_a_walk_through_all_views(site, home, browser):
    async def go(name):
        await page.get_by_role("link", name=name, exact=True).first.click()

    site.record_a_month()
    await site.start_home("password: open sesame")
    await site.live_a_day()
    page = await open_page(browser, site.url)
    await look(page, "sign-in")
    await page.get_by_label("Password").fill("open sesame")
    await page.keyboard.press("Enter")
    await expect(page.locator("h1")).to_have_text("All is well")
    await look(page, "well")

    await home.publish("z/Back door", {"contact": False})
    await home.publish("z/Kitchen sink", {"water_leak": True})
    await home.publish("z/Freezer/availability", "offline")
    await expect(page.locator("#unknown")).to_contain_text("Freezer is offline")
    await expect(page.locator("#alerts .message")).to_have_text(["Water at Kitchen sink!", "The back door is open."])
    await look(page, "now")
    await button(page, "Acknowledge").click()
    await expect(page.locator("#alerts li").first).to_contain_text("acknowledged")

    await go("Leak")
    await expect(page.locator("#chart .curve")).to_have_count(1)
    await look(page, "leak")

    await home.advance("4h")
    await home.publish("z/Freezer/availability", "online")
    await site.report()
    await home.advance("1h")
    await go("Now")
    await go("Freezer")
    await expect(page.locator("#chart .curve")).to_have_count(1)
    await go("Month")
    await expect(page.locator("#chart rect.gap")).to_have_count(2)
    await page.get_by_label("Alert when").fill("-16")
    await button(page, "Backtest").click()
    await expect(page.locator("#backtest")).to_contain_text("5 alerts")
    await look(page, "check")
    await button(page, "Save").click()
    await expect(page.locator("#yaml")).to_contain_text("temp > -16")
    await expect(page.locator("#chart .limit")).to_have_text("-16")

    await go("Suggestions")
    await button(page.locator("#suggestions li").last, "Accept").scroll_into_view_if_needed()
    await expect(page.locator("#suggestions figure")).to_have_count(3)
    await look(page, "suggestions")
    await button(page, "Accept").click()
    await expect(page.locator("#toast")).to_contain_text("Accepted")

    await go("Devices")
    await expect(page.locator("#devices li")).to_have_count(4)
    await look(page, "devices")

    await home.ask("job/run", id="bins")
    await go("Jobs")
    await page.get_by_label("Message").fill("Tea")
    await page.get_by_label("When").fill("soonish")
    await button(page, "Add").click()
    await expect(page.locator("#reminder")).to_contain_text("is not a schedule")
    await look(page, "jobs")
    await page.get_by_label("When").fill("in 20m")
    await button(page, "Add").click()
    await expect(page.locator("#jobs")).to_contain_text("next 17:20")
    await button(page, "Sign out").click()
    await expect(page.locator("h1")).to_have_text("Sign in")
    assert page.faults == []


async def test_an_update_leaves_the_focus_and_what_was_typed(site, home, browser):
    await site.start_home()
    page = await open_page(browser, f"{site.url}/jobs")
    await page.get_by_label("Message").press_sequentially("Half a wo")
    await home.ask("job/add", id="aaa", name="Another", message="x", schedule="every 1h")
    await expect(page.locator("#jobs")).to_contain_text("Another")
    await page.keyboard.type("rd")
    await expect(page.get_by_label("Message")).to_have_value("Half a word")


async def test_the_keyboard_stays_with_its_alert_when_another_comes_above_it(site, home, browser):
    await site.start_home()
    await home.publish("z/Back door", {"contact": False})
    page = await open_page(browser, site.url)
    for _ in range(6):  # the four views, the check's link, and the button
        await page.keyboard.press("Tab")
    await home.publish("z/Kitchen sink", {"water_leak": True})
    await expect(page.locator("#alerts li")).to_have_count(2)
    await page.keyboard.press("Enter")
    await expect(page.locator("#alerts li").last).to_contain_text("acknowledged")
    await page.keyboard.press("Enter")
    [leak] = (await home.ask("check/list", id="leak"))["checks"][0]["alerts"]
    assert not leak["acknowledged"]


async def test_it_says_that_it_has_lost_the_bridge_and_finds_it_again(site, home, browser):
    await site.start_home()
    page = await open_page(browser, site.url)
    await home.stop()
    await expect(page.get_by_role("alert")).to_contain_text("has lost the bridge")
    await expect(page.get_by_text("All is well")).to_be_hidden()
    assert (await page.title()).startswith("Lost the bridge")
    await look(page, "lost")
    await home.start()
    await site.report()
    await expect(page.get_by_text("All is well")).to_be_visible()

    await page.route(f"{site.url}/", lambda route: None)  # a bridge that hangs
    await expect(page.get_by_text("All is well")).to_be_hidden()


async def test_a_slow_model_shows_as_work_and_a_refused_sentence_stays_in_its_box(site, home, model, browser):
    may_answer = threading.Event()
    model.always(lambda request: may_answer.wait(PATIENCE) and form("open"))
    await site.start_home(more=f"models: {{main: {model.config()}}}")
    page = await open_page(browser, f"{site.url}/suggestions")
    box = page.get_by_label("Say what")
    await box.fill("the back door opens while I am away")
    await page.keyboard.press("Enter")
    await expect(page.locator("#suggest .reply")).to_contain_text("depends on where people are")
    await expect(box).to_have_value("the back door opens while I am away")

    await box.fill("The back door must not stay open for a quarter of an hour")
    await page.keyboard.press("Enter")
    await expect(page.locator("#suggest .reply[data-seconds]")).to_contain_text("Working on it")
    await look(page, "working")
    await page.reload()  # the work goes on without its client
    may_answer.set()
    await expect(page.locator("#suggestions li").first).to_contain_text("Back door is open, if that lasts 15 minutes")


async def test_it_works_in_a_frame_under_the_path_of_ingress(site, home, browser, monkeypatch):
    async def home_assistant(reader, writer):
        """It frames the page, and passes on what is under the path of ingress, from the Supervisor's address."""
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            if head.split()[1].startswith(f"{INGRESS_PATH}/"):
                length = re.search(r"(?i)content-length: (\d+)", head)
                head = head.replace(INGRESS_PATH, "", 1).replace("\r\n", f"\r\nX-Ingress-Path: {INGRESS_PATH}\r\n", 1)
                answer, request = await asyncio.open_connection("127.0.0.1", site.port, local_addr=("127.0.0.2", 0))
                request.write(head.encode() + await reader.readexactly(int(length[1]) if length else 0))
                writer.write(await answer.read())
                request.close()
            else:
                frame = f'<iframe src="{INGRESS_PATH}/" width="900" height="700"></iframe>'
                writer.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{frame}".encode())
        writer.close()

    monkeypatch.setenv(SUPERVISOR_VARIABLE, "127.0.0.2")
    await site.start_home()
    await home.advance("1h")
    async with await asyncio.start_server(home_assistant, "127.0.0.1", 0) as server:
        page = await open_page(browser, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
        frame = page.frame_locator("iframe")
        await button(frame, "Mute").click()
        await expect(frame.locator("#muted")).to_be_visible()
        await frame.get_by_role("link", name="Freezer").click()
        await expect(frame.locator("#chart .curve")).to_have_count(1)
        assert page.faults == []
        await page.close()
