import pytest

from tests.report.shop import build


@pytest.fixture(scope="session")
def shop(build_once):
    return build_once("report-shop", build)


@pytest.fixture
def open_page(browser):
    """`open_page(path, fragment)` gives a browser's page. It must request nothing, log nothing and raise nothing."""
    page, events = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))

    def open_(path, fragment=""):
        page.goto("about:blank")
        page.goto(path.as_uri() + fragment)
        return page

    yield open_
    page.close()
    assert events == []
