"""Chromium and Firefox, headless and off the network, driven through WebDriver."""

import shutil
from contextlib import suppress

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

DESK, PHONE = (1280, 800), (375, 667)

# For a test of arithmetic or wording, which no browser changes.
one_browser = pytest.mark.parametrize("browser", ["chromium"], indirect=True)

CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",  # which root cannot have
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-extensions",
    "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
}

# It refuses and notes any fetch, and notes any error in a script.
WATCH = """<!DOCTYPE html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy"
content="default-src 'unsafe-inline' data:"><script>
window.faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
document.currentScript.remove();
</script>"""


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"there is no {names[0]} on PATH")


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("chromium", "chromium-browser"), True
    options.arguments.extend(CHROMIUM_FLAGS)
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("firefox-esr", "firefox"), True
    options.add_argument("--headless")
    options.preferences.update(FIREFOX_PREFERENCES)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def new_tab(start, file, retries=2):
    """Now and then Firefox dies as it takes its first command, before it has seen any page."""
    tab = Tab(start(), file)
    try:
        tab.resize(DESK)
    except Exception:
        with suppress(Exception):
            tab.driver.quit()
        if not retries:
            raise
        return new_tab(start, file, retries - 1)
    return tab


class Tab:
    """What a user does to a page, and sees on it. Elements are named by CSS selectors."""

    def __init__(self, driver, file):
        self.driver, self.file, self.size = driver, file, None

    def open(self, markup, size=DESK):
        assert self.faults() == []
        if size != self.size:
            self.resize(size)
        self.file.write_text(WATCH + markup, encoding="utf-8")
        self.driver.get(self.file.as_uri())
        return self

    def faults(self):
        return self.driver.execute_script("return window.faults?.splice(0) ?? []")

    def resize(self, size):
        self.size, viewport = size, {"width": size[0], "height": size[1]}
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport=viewport)

    def run(self, function, *arguments):
        """What a JavaScript function returns, once the page has drawn its next frame."""
        frame = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        script = f"return {frame}.then(() => (\n{function}\n)(...arguments))"
        return self.driver.execute_script(script, *arguments)

    def each(self, selector, function):
        return self.run(f"(s) => [...document.querySelectorAll(s)].map({function})", selector)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def count(self, selector):
        return len(self.each(selector, "() => 1"))

    def text(self, selector):
        """The words that show in an element."""
        (words,) = self.each(selector, "(e) => e.checkVisibility() ? e.innerText : ''")
        return " ".join(words.split())

    def place(self, selector):
        return self.each(selector, "(e) => e.getBoundingClientRect().toJSON()")[0]

    def middle(self, selector):
        place = self.place(selector)
        return place["x"] + place["width"] / 2, place["y"] + place["height"] / 2

    def drag(self, start, *steps, pointer="mouse"):
        """Press at a point, move by each step in turn, and let go."""
        self.point({pointer: stroke(start, steps)})

    def click(self, selector, *slips, pointer="mouse"):
        self.drag(self.middle(selector), *slips, pointer=pointer)

    def point(self, strokes):
        """Make strokes at the same time. Each key is a kind of pointer, and perhaps a number."""
        sources = [
            {"type": "pointer", "id": name, "parameters": {"pointerType": name.split()[0]}}
            | {"actions": actions}
            for name, actions in strokes.items()
        ]
        self.driver.execute("actions", {"actions": sources})

    def wheel(self, point, distance):
        chain = webdriver.ActionChains(self.driver, 0)
        chain.w3c_actions.wheel_action.scroll(*point, delta_y=distance)
        chain.perform()

    def press(self, keys, shift=False):
        chain = webdriver.ActionChains(self.driver, 0)
        if shift:
            chain.key_down(Keys.SHIFT).send_keys(keys).key_up(Keys.SHIFT).perform()
        else:
            chain.send_keys(keys).perform()


def stroke(start, steps):
    def move(point, origin):
        return {"type": "pointerMove", "x": round(point[0]), "y": round(point[1]), "origin": origin}

    return [
        move(start, "viewport"),
        {"type": "pointerDown", "button": 0},
        *(move(step, "pointer") for step in steps),
        {"type": "pointerUp", "button": 0},
    ]
