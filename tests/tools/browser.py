"""Headless Chromium, and a picture of a report: python tests/tools/browser.py REPORT.json PICTURE.png"""

from __future__ import annotations

import argparse
import base64
import json
import os
import shutil
import tempfile
from pathlib import Path

from ansible_collections.slipway.kube.plugins.plugin_utils._page.page import render
from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars"
)


def chromium() -> WebDriver:
    # Given both paths, Selenium downloads nothing.
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        raise RuntimeError("Install Debian's chromium and chromium-driver, as tests/tools/setup.sh does.")
    options = Options()
    options.binary_location = program
    for flag in _FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return WebDriver(options=options, service=Service(driver))


def show(browser: WebDriver, url: str, width: int = 1280, dark: bool = False, scripts: bool = True) -> None:
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
    browser.get(url)


def screenshot(browser: WebDriver, most: int, top: int = 0) -> bytes:
    width, height = browser.execute_script("return [innerWidth, document.body.offsetHeight]")
    clip = {"x": 0, "y": top, "width": width, "height": min(height - top, most), "scale": 1}
    answer = browser.execute_cdp_cmd("Page.captureScreenshot", {"clip": clip, "captureBeyondViewport": True})
    return base64.b64decode(answer["data"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--width", type=int, default=1200)
    parser.add_argument("--height", type=int, default=1600, help="a longer page is cut here")
    parser.add_argument("--dark", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = Path(folder, "report.html")
        page.write_text(render(json.loads(arguments.report.read_bytes())), encoding="utf-8")
        show(browser, page.as_uri(), arguments.width, arguments.dark)
        arguments.picture.write_bytes(screenshot(browser, arguments.height))


if __name__ == "__main__":
    main()
