import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.support.database import wait_until
from tests.web.browser import chromium, emulate, serve

pytestmark = pytest.mark.slow


def test_the_dashboard_in_a_real_browser(site, db, client, jobs):
    with client.batch("long" * 100) as batch:
        batch.add(client.job("later", wait=999))
    server, link = serve(site)
    address = link.partition("?")[0]
    with chromium() as browser:
        browser.get(link)
        assert browser.current_url == address

        def text():
            return browser.execute_script("return document.body?.innerText ?? ''")

        backgrounds = set()
        for width, scheme in ((1280, "light"), (360, "dark")):
            emulate(browser, width, 800, scheme)
            lists = ("", "jobs", "batches", "failures", "processes", "recurring", "limits")
            for path in (*lists, f"jobs/{jobs['failed']}", f"batches/{batch.id}"):
                browser.get(address + path)
                assert browser.title.endswith("pysqlq")
                assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            backgrounds.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color"))
        assert len(backgrounds) == 2
        assert browser.get_log("browser") == []  # nothing was blocked or failed to load

        browser.get(f"{address}jobs/{jobs['failed']}")
        wait_until(
            lambda: (
                ActionChains(browser).send_keys(Keys.TAB).perform() or browser.switch_to.active_element.text == "Retry"
            )
        )
        ActionChains(browser).send_keys(Keys.ENTER).perform()
        wait_until(lambda: "Retried 1 job" in text())

        browser.get(f"{address}jobs?state=ready")
        browser.find_element(By.PARTIAL_LINK_TEXT, "Discard all").click()
        wait_until(lambda: browser.find_elements(By.CSS_SELECTOR, "button.danger"))[0].click()
        wait_until(lambda: "Discarded 2 jobs" in text())

        browser.get(address)
        db.enqueue(queue="brand new")
        wait_until(lambda: "brand new" in text())
        server.stop()
        wait_until(lambda: "out of date" in text())
