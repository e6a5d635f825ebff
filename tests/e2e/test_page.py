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

from bridge.checkins.definition import check_for
from bridge.config.settings import SUPERVISOR_VARIABLE
from tests.support.brokers import PATIENCE, free_port
from tests.support.page import DEVICES, Site
from tests.support.words import reading
from tests.support.zigbee import LEAK, device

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
    more = f"checkins: {{key: k3y-of_the-Test, port: {free_port()}}}\nchannels: {{default: {{}}, partner: {{}}}}"
    await site.start_home("password: open sesame", more)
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

    await go("Edit")
    await page.get_by_label("Name").fill("Chest freezer")
    await look(page, "edit")
    await button(page, "Save").click()
    await expect(page.locator("h1")).to_contain_text("Chest freezer")
    await expect(page.locator("#toast")).to_contain_text("Saved")

    await go("Add")
    await expect(page.locator("#suggestions figure").first).to_be_visible()
    await look(page, "suggestions")
    await button(page, "Accept").click()
    await expect(page.locator("#toast")).to_contain_text("Accepted")

    await go("Pick a recipe, and fill in its form")
    await page.get_by_label("Search").fill("bedtime")
    await expect(page.get_by_role("link", name="Too high")).to_be_hidden()
    await look(page, "recipes")
    await go("Open at bedtime")
    await page.get_by_label("Back door").check()
    await button(page, "Backtest").click()
    await expect(page.locator("#backtest")).to_contain_text("it would have had")
    await expect(page.locator("#backtest .verdict")).to_be_in_viewport()
    await look(page, "recipe")
    await page.get_by_label("From", exact=True).fill("23:00")
    await expect(page.locator("#backtest")).to_contain_text("out of date")
    await button(page, "Add").click()
    await go("Open at bedtime")
    await expect(page.locator("#about")).to_contain_text("between 23:00 and 06:00")
    await page.get_by_text("Remove…").click()
    await button(page, "Yes, for good").click()
    await expect(page.locator("#toast")).to_contain_text("Removed")

    await go("Devices")
    await expect(page.locator("#devices li")).to_have_count(4)
    await look(page, "devices")
    await go("Back door")
    await page.get_by_label("contact").select_option("leak")
    await button(page.locator("#sensors li").last, "Set").click()
    await expect(page.locator("#sensors")).to_contain_text("set by you")
    await look(page, "device")

    await home.ask("job/run", id="bins")
    await go("Reminders")
    await page.get_by_label("Message").fill("Give the child 5 ml of syrup")
    await page.get_by_label("Time", exact=True).fill("08:00")
    await button(page, "Add").click()
    await expect(page.locator("#reminder")).to_contain_text("is in the past")
    await page.get_by_label("When").select_option("weekly")
    await page.get_by_label("Sat").uncheck()
    await page.get_by_label("Sun").uncheck()
    await look(page, "new-reminder")
    await button(page, "Add").click()
    await expect(page.locator("#jobs")).to_contain_text("Every weekday at 08:00")
    await look(page, "jobs")
    await go("Edit")
    await page.get_by_label("Time", exact=True).fill("09:15")
    await button(page, "Save").click()
    await expect(page.locator("#jobs")).to_contain_text("Every weekday at 09:15")

    await home.ask("check/add", **check_for("backup"))
    await home.publish("heartbeat2mqtt/checkin/backup", "1,204 files")
    await home.advance("5m")
    await go("Services")
    await page.get_by_text("Its address").click()
    await button(page, "Copy").click()
    await expect(page.locator("#toast")).to_have_text("Copied.")
    await look(page, "services")
    await go("Notifications")
    await button(page, "Send a test").click()
    await expect(page.locator("#toast")).to_contain_text("on its way")
    await look(page, "notifications")
    await go("Lately")
    await expect(page.locator("#events")).to_contain_text("acknowledged by the page")
    await look(page, "lately")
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
    for _ in range(9):  # the seven views, the check's link, and the button
        await page.keyboard.press("Tab")
    await home.publish("z/Kitchen sink", {"water_leak": True})
    await expect(page.locator("#alerts li")).to_have_count(2)
    await page.keyboard.press("Enter")
    await expect(page.locator("#alerts li").last).to_contain_text("acknowledged")
    await page.keyboard.press("Enter")
    [leak] = (await home.ask("check/list", id="leak"))["checks"][0]["alerts"]
    assert not leak["acknowledged"]


@pytest.mark.parametrize("screen", SCREENS)
async def test_a_double_tap_is_one_action_and_that_can_be_undone(site, home, browser, screen):
    async def answered():
        [check] = (await home.ask("check/list", id="leak"))["checks"]
        return sum(bool(alert["acknowledged"] or alert["snoozed_until"]) for alert in check["alerts"])

    await site.start_home()
    await home.publish("z/bridge/devices", [*DEVICES, device(9, "Bathroom tub", LEAK)], retain=True)
    await home.until(lambda: len(list(home.features.devices.inventory)) > len(DEVICES))
    for name in ("Kitchen sink", "Bathroom tub"):
        await home.publish(f"z/{name}", {"water_leak": True})
    page = await open_page(browser, site.url)
    await page.set_viewport_size(SCREENS[screen])
    # The second tap comes right after the view has changed, however long that takes here.
    await button(page, "Acknowledge").evaluate(
        """button => new MutationObserver((_, observer) => {
            if (!document.body.textContent.includes("Take back")) return;
            observer.disconnect();
            const other = document.querySelector("#alerts button");
            const tap = new MouseEvent("click", {detail: 1, cancelable: true});
            window.second = [other.textContent, other.dispatchEvent(tap)];
        }).observe(document.body, {subtree: true, childList: true})"""
    )
    await button(page, "Acknowledge").click()
    await expect(button(page, "Take back")).to_be_visible()
    assert (await page.evaluate("window.second"), await answered()) == (["Acknowledge", False], 1)
    await button(page, "Undo").click()
    await expect(button(page, "Take back")).to_be_hidden()
    assert await answered() == 0


async def test_a_reminder_is_added_by_keyboard_after_a_wrong_password_and_a_reload(site, home, browser):
    await site.start(web="password: open sesame")
    page = await open_page(browser, f"{site.url}/jobs")
    await page.get_by_label("Password").fill("a guess")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("That is not the password")).to_be_visible()
    await page.wait_for_url("**/jobs")
    await page.reload()
    await expect(page.get_by_text("That is not the password")).to_be_hidden()
    await page.get_by_label("Password").fill("open sesame")
    await page.keyboard.press("Enter")
    await page.get_by_label("Message").press_sequentially("Descale")
    for key in ("Tab", "S", "Tab", "9", "0", "Enter"):  # "Some time after it was done"
        await page.keyboard.press(key)
    await expect(page.locator("#jobs")).to_contain_text("90 days after it was last done")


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


async def test_a_slow_model_shows_as_work_and_a_refused_sentence_is_kept(site, home, model, browser):
    may_answer = threading.Event()
    model.always(reading("open"))
    await site.start_home(more=f"models: {{main: {model.config()}}}")
    page = await open_page(browser, f"{site.url}/suggestions")
    box = page.get_by_label("say what")
    await box.fill("the back door opens while I am away")
    await page.keyboard.press("Enter")
    await expect(page.locator("#sentences")).to_contain_text("whether someone is at home")
    await expect(page.get_by_label("The sentence")).to_have_value("the back door opens while I am away")

    model.always(lambda request: may_answer.wait(PATIENCE) and reading("open")(request))
    await box.fill("The back door must not stay open for a quarter of an hour")
    await page.keyboard.press("Enter")
    await expect(page.locator("#sentences")).to_contain_text("Working on it")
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
