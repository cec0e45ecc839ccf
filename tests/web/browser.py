import os
import re
import sys
from contextlib import contextmanager

from selenium import webdriver

from tests.support.servers import program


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
