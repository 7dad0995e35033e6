"""The report's page in real Chromium. It needs no lab."""

import json

import pytest
import reports
from ansible_collections.slipway.kube.plugins.plugin_utils._page.page import render
from browser import chromium, screenshot, show
from selenium.webdriver import Keys

REPORTS = {"three": reports.sample(3), "fleet": reports.sample(200), "hostile": reports.hostile()}
FLEET = REPORTS["fleet"]["clusters"]

_CONTRAST = """
const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
  .map(part => part <= .04045 ? part / 12.92 : ((part + .055) / 1.055) ** 2.4)
  .reduce((sum, part, index) => sum + part * [.2126, .7152, .0722][index], .05);
const style = selector => [...document.querySelectorAll(selector)].map(each => getComputedStyle(each));
const inks = [...new Set(style("body *").map(each => each.color))].map(light);
const grounds = style("body, .box").map(each => light(each.backgroundColor));
return [Math.min(...inks.flatMap(ink => grounds.map(ground => Math.max(ink / ground, ground / ink)))), grounds[0]];
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        driver.get("about:blank")
        yield driver


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. No test may leave a line in the console, or a request for anything but the page."""
    path = tmp_path / "report.html"

    def open_page(name, **options):
        path.write_text(render(REPORTS[name]), encoding="utf-8")
        show(browser, path.as_uri(), **options)

    browser.get_log("performance")
    yield open_page
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith("data:")} == {path.as_uri()}


def find(browser, selector):
    return browser.find_element("css selector", selector)


def seen(browser, selector):
    script = (
        "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.textContent)"
    )
    return browser.execute_script(script, selector)


def listed(browser):
    return seen(browser, ".cluster > summary > :first-child b")


@pytest.mark.parametrize("name", REPORTS)
def test_nothing_overflows_with_the_folds_open(browser, visit, name):
    visit(name)
    folds = ".more, .wave, .cluster:nth-of-type(-n+12)"
    browser.execute_script("for (const fold of document.querySelectorAll(arguments[0])) fold.open = true", folds)
    for width in (320, 800, 1080, 1920):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        assert browser.execute_script("return document.documentElement.scrollWidth") == width


def test_hostile_text_stays_text(browser, visit):
    visit("hostile")
    assert sorted(listed(browser)) == [each["name"] for each in REPORTS["hostile"]["clusters"]]
    assert browser.execute_script("return [document.images.length, document.scripts.length]") == [0, 1]
    assert browser.title.startswith("</pre></title>")
    find(browser, "input").send_keys("<img (")
    assert find(browser, "output").text == "Showing 0 of 3"


def test_the_policy_stops_a_script_that_got_in(browser, visit):
    visit("three")
    browser.execute_script(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = 1'}))"
    )
    assert browser.title != "1"
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_the_failures_of_a_fleet_are_on_the_first_screen(browser, visit):
    visit("fleet")
    failed = sorted(each["name"] for each in FLEET if each["outcome"] == "failed")
    cards = browser.find_elements("css selector", ".card")[: len(failed)]
    assert sorted(find(card, "a").text for card in cards) == failed == sorted(listed(browser)[: len(failed)])
    assert all("was not evicted" in card.text and card.rect["y"] + card.rect["height"] < 800 for card in cards)


def test_filters(browser, visit):
    visit("fleet")
    before = seen(browser, "[data-of]")
    find(browser, "button[value=held]").click()
    held = {each["name"] for each in FLEET if each["outcome"] == "held"}
    assert set(listed(browser)) == held
    find(browser, "input").send_keys("FRA")
    assert set(listed(browser)) == {name for name in held if "fra" in name}
    find(browser, "button[value=held]").click()

    # By a node's name, in every section, and out of the folds.
    cluster = [each for each in FLEET if each["outcome"] == "done"][-1]
    find(browser, "input").send_keys(Keys.CONTROL, "a", Keys.NULL, cluster["batches"][0]["nodes"][0])
    assert listed(browser) == [cluster["name"]]
    assert seen(browser, "#versions .chip") == seen(browser, "#timeline .chip") == [f"✓ {cluster['name']}"]
    assert find(browser, "output").text == "Showing 1 of 200"

    find(browser, "input").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE)
    assert seen(browser, "[data-of]") == before


def test_without_scripts_a_link_opens_its_cluster(browser, visit):
    visit("three", scripts=False)
    assert not find(browser, "input").is_displayed()
    assert not seen(browser, "dd")
    find(browser, ".card a").click()
    assert "was not evicted" in find(browser, ".cluster[open] .inside").text


def test_the_keyboard_opens_a_row(browser, visit):
    visit("three")
    find(browser, ".cluster summary").send_keys(Keys.ENTER)
    assert "Batches" in seen(browser, "dt")


def test_batches_are_drawn_in_order_and_to_scale(browser, visit):
    visit("three")
    blocks = [each.rect for each in browser.find_elements("css selector", ".lane[data-of='0'] rect")][1:]
    assert len(blocks) == len(REPORTS["three"]["clusters"][0]["batches"])
    assert all(0 < left["width"] <= right["x"] - left["x"] + 2 for left, right in zip(blocks, blocks[1:]))


@pytest.mark.parametrize("dark", [False, True])
def test_all_text_has_enough_contrast(browser, visit, dark):
    visit("fleet", dark=dark)
    contrast, ground = browser.execute_script(_CONTRAST)
    assert contrast >= 4.5
    assert (ground < 0.5) == dark


def test_a_picture_can_be_taken(browser, visit):
    visit("three")
    assert screenshot(browser, 600).startswith(b"\x89PNG")
