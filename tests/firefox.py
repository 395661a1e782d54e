"""A stock Firefox with the few calls of Playwright's page that the shared tests use.

Playwright itself drives only its own build of Firefox.
"""

import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.problems = driver, downloads, []
        self.goto = driver.get
        driver.script.add_javascript_error_handler(self.problems.append)

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(
            f"return (\n{function.rstrip().rstrip(';')}\n)(arguments[0])", argument
        )

    def set_viewport_size(self, size):
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def fill(self, selector, text):
        box = self.driver.find_element("css selector", selector)
        box.clear()
        box.send_keys(text)

    @contextmanager
    def expect_download(self):
        from selenium.webdriver.support.wait import WebDriverWait

        def finished(_):
            new = {*self.downloads.iterdir()} - before
            return len(new) == 1 and (path := new.pop()).suffix != ".part" and path.stat().st_size and path

        before, download = {*self.downloads.iterdir()}, SimpleNamespace()
        yield download
        path = WebDriverWait(self.driver, 20, 0.05, [FileNotFoundError]).until(finished)
        download.value = SimpleNamespace(path=lambda: path)


@contextmanager
def open_page(downloads):
    program, driver = shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("there is no Firefox with geckodriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("browser.download.folderList", 2)  # the folder that is named next
    options.set_preference("browser.download.dir", str(downloads))
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield Page(browser, downloads)
