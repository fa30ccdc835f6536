import shutil

import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, chromium
from made_deployment import make_deployment

PATIENCE_MS = 120_000  # a loaded machine may also be compiling the daemon's kernels


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Far from UTC. Any error in the page, or breach of its content security policy, fails the test."""
    with browser.new_context(timezone_id="Pacific/Auckland") as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        yield page
    assert not errors


@pytest.fixture(scope="session")
def made_week(tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    return folder, make_deployment(folder, days=7)


@pytest.fixture
def week(made_week, tmp_path):
    """A store that the test may change."""
    return shutil.copytree(made_week[0], tmp_path / "week")


@pytest.fixture
def truth(made_week):
    return made_week[1]
