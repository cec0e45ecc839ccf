import os
import re
import sys
import time
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.support.database import wait_until
from tests.support.servers import program

_CONTROL = "//main//*[self::a or self::button][text()='{}']"


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium")
    quiet = (
        "disable-quic no-first-run disable-background-networking disable-component-update disable-sync no-proxy-server"
    )
    for flag in f"headless disable-gpu {quiet} {'no-sandbox' * (os.geteuid() == 0)}".split():
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver", "chromium-driver"))) as browser:
        yield browser


def emulate(browser, width, height, scheme):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )


def serve(site):
    """The running `pysqlq web`, and the link that it printed."""
    server = site.launch([sys.executable, "-m", "pysqlq", "web", "--port", "0"]).wait_for_log("dashboard is at")
    return server, re.search(r"http://\S+", server.log)[0]


class Tab:
    """A browser at one dashboard."""

    def __init__(self, browser, server, link):
        self.browser, self.server, self.address = browser, server, link.partition("?")[0]
        emulate(browser, 1280, 1000, "light")
        browser.get_log("browser")
        browser.get(link)

    def close(self):
        self.browser.get("about:blank")

    def open(self, path, *, forget_clicks=False):
        if forget_clicks:
            self.browser.execute_script("sessionStorage.clear()")
        self.browser.get(self.address + path)

    def text(self):
        return self.browser.execute_script("return document.body?.innerText ?? ''")

    def wait_for(self, text):
        wait_until(lambda: text in self.text())

    def refresh(self):
        """Does now what the page does every few seconds."""
        self.browser.execute_async_script("refresh().then(arguments[0])")

    def find(self, label):
        return self.browser.find_element(By.XPATH, _CONTROL.format(label))

    def spot_of(self, label):
        """It takes one script, since the page's own refresh could replace the element between two."""
        middle = """const box = document.evaluate(arguments[0], document).iterateNext().getBoundingClientRect();
                    return [box.x + box.width / 2, box.y + box.height / 2]"""
        return self.browser.execute_script(middle, _CONTROL.format(label))

    def stop_timers(self):
        self.browser.execute_script("for (let id = setTimeout(() => {}); id > 0; id--) clearTimeout(id)")

    def click(self, label, *, is_ignored=False, count=1):
        """As a click that is meant, however soon after the last one it comes. Returns where it was."""
        spot = x, y = self.spot_of(label)
        self.browser.execute_script("window.isOld = true")
        if not is_ignored:
            self.browser.execute_script("if (lastPage) lastPage.at = 0; beforeRefresh = null")
        for number in range(1, count + 1):
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": number}
                self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        if is_ignored:
            assert self.browser.execute_script("return window.isOld && !hasSent")
        else:
            wait_until(lambda: self.browser.execute_script("return !window.isOld && document.readyState == 'complete'"))
        return spot

    def double_click(self, label):
        """The pages' clock stands still meanwhile, as a busy machine can take seconds to deliver the second click."""
        source = f"Date.now = () => {time.time_ns() // 10**6}"
        on_new_pages = self.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
        self.browser.execute_script(source)
        self.click(label, count=2)
        self.browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", on_new_pages)
