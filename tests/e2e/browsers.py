"""Headless browsers, and a visitor who uses a page in them."""

import os
import re

import pytest

from harness import absent, need_program

try:
    from selenium import webdriver
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait
except ImportError:
    webdriver = Keys = None

SELECTED = "tr[aria-selected=true] td"
DESKTOP = 1280, 720
PHONE = 390, 750

CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-sync", "--disable-background-networking",
                  "--disable-component-update"]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "devtools.console.stdout.content": True,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
}
# Firefox's toolbars keep its window wider than a phone.
FIREFOX_STYLE = ":root { min-width: 0 !important; } #navigator-toolbox { display: none; }"

READABLE = """
    const isShown = (text, at) => {
        const range = new Range();
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        const box = range.getBoundingClientRect();
        const found = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return box.width > 0 && found === text.parentElement;
    };
    return [...document.querySelectorAll(arguments[0])].filter((element) => {
        const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (walker.nextNode()) {
            const text = walker.currentNode;
            const ends = [text.data.search(/\\S/), text.data.trimEnd().length - 1];
            if (ends[0] >= 0 && !ends.every((at) => isShown(text, at))) return false;
        }
        return true;
    }).map((element) => element.textContent);"""


class Chromium:
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = need_program("chromium")
        for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.add_argument(f"--user-data-dir={folder}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = webdriver.chrome.service.Service(need_program("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def new_messages(self):
        return self.driver.get_log("browser")


class Firefox:
    def __init__(self, folder):
        (folder / "chrome").mkdir()
        (folder / "chrome" / "userChrome.css").write_text(FIREFOX_STYLE)
        options = webdriver.FirefoxOptions()
        options.binary_location = need_program("firefox-esr")
        for flag in "--headless", "--profile", str(folder):
            options.add_argument(flag)
        for name, value in FIREFOX_PREFERENCES.items():
            options.set_preference(name, value)
        self.log = folder / "geckodriver.log"
        service = webdriver.firefox.service.Service(
            need_program("geckodriver"), log_path=self.log, env={**os.environ, "HOME": str(folder)})
        self.driver = webdriver.Firefox(service=service, options=options)

    def resize(self, width, height):
        frame = self.driver.execute_script(
            "return [outerWidth - innerWidth, outerHeight - innerHeight]")
        self.driver.set_window_size(width + frame[0], height + frame[1])

    def new_messages(self):
        """The log has Firefox's own messages too, but only a page's name a file."""
        messages = re.findall(r"^JavaScript \w+: file:.*", self.log.read_text(), re.MULTILINE)
        self.log.write_text("")
        return messages


class Visitor:
    def __init__(self, browser):
        self.browser = browser
        self.driver = browser.driver

    def resize(self, size):
        if self.script("return [innerWidth, innerHeight]") != list(size):
            self.browser.resize(*size)
            self.wait_until(lambda: self.script("return [innerWidth, innerHeight]") == list(size))
            self.settle()

    def load(self, url):
        # Between two addresses with the same fragment, Firefox's driver does not wait for the load.
        if "#" in url and "#" in self.driver.current_url:
            self.driver.get("about:blank")
        self.driver.get(url)
        self.settle()

    def open(self, path, address=""):
        self.load(path.as_uri() + address)

    def reopen(self):
        """Loads the address afresh, as someone would who was sent it."""
        self.load(self.driver.current_url)

    def travel(self, steps):
        """Goes back or forward in the history."""
        self.driver.execute_async_script("""
            addEventListener('hashchange', () => arguments[1](), {once: true});
            history.go(arguments[0]);""", steps)
        self.settle()

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def readable(self, selector):
        """The texts that are on the screen from their first letter to their last."""
        return self.script(READABLE, selector)

    def background(self):
        return self.find("body").value_of_css_property("background-color")

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()))")

    def wait_until(self, condition):
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: condition())

    def wait_for(self, view):
        self.wait_until(lambda: self.texts(f"main[data-view={view}]"))
        self.settle()

    def click(self, selector, text):
        self.find_all(selector)[self.texts(selector).index(text)].click()
        self.settle()

    def follow(self, link, view):
        self.driver.find_element("link text", link).click()
        self.wait_for(view)

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def views(self):
        """Goes to each view in turn."""
        for tab in self.find_all("nav a"):
            view = tab.get_attribute("data-view")
            tab.click()
            self.wait_for(view)
            yield view

    def tour(self):
        """The text of every view."""
        texts = {}
        for view in self.views():
            texts[view] = self.text("main")
            assert not self.texts("body img, main script, main b:not(.interval b)")
            assert "NaN" not in texts[view] and "undefined" not in texts[view]
        return texts


@pytest.fixture(scope="session",
                params=["chromium", pytest.param("firefox", marks=pytest.mark.full)])
def browser(request, tmp_path_factory):
    if not webdriver:
        absent("python3-selenium is not installed")
    kind = {"chromium": Chromium, "firefox": Firefox}[request.param]
    started = kind(tmp_path_factory.mktemp(request.param))
    with started.driver:
        yield started


@pytest.fixture
def visitor(browser):
    """Any message on the console fails the test."""
    made = Visitor(browser)
    made.resize(DESKTOP)
    yield made
    assert browser.new_messages() == []
