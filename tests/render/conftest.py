import pytest


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    from tests.render import browsers

    start, file = getattr(browsers, request.param), tmp_path_factory.mktemp("pages") / "view.html"
    tab = browsers.new_tab(start, file)
    with tab.driver:
        yield tab


@pytest.fixture
def show(browser):
    """Open some markup as a file. The test fails if a script does, or if anything is fetched."""
    yield browser.open
    assert browser.faults() == []
