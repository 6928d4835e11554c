import pytest


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    from tests.render import browsers

    with getattr(browsers, request.param)() as driver:
        yield browsers.Tab(driver, tmp_path_factory.mktemp("pages") / "view.html")


@pytest.fixture
def show(browser):
    """Open some markup as a file. The test fails if a script does, or if anything is fetched."""
    yield browser.open
    assert browser.faults() == []
