import shutil

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium.new_context(offline=True, viewport={"width": 1400, "height": 900})
        chromium.close()


@pytest.fixture(scope="package")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Open some markup as a file. The test fails if a script does, or if anything is fetched."""
    file, faults, requests = tmp_path / "view.html", [], []
    listeners = {"pageerror": lambda e: faults.append(e), "request": lambda r: requests.append(r)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def opened(markup):
        head = "" if markup.startswith("<!DOCTYPE") else '<!DOCTYPE html><meta charset="utf-8">'
        file.write_text(head + markup, encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
    own = {file.as_uri()} if file.exists() else set()  # a skipped test opens nothing
    assert {request.url for request in requests} == own
