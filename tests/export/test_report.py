"""The page, in headless Chromium. $SOLVSITE_3DMOL is the path of `3Dmol-min.js` from npm's `3dmol` package."""

import os
import shutil

import numpy as np
import pytest
from made_up import AWKWARD_CHAIN, AWKWARD_NAME, AWKWARD_TITLE

from solvsite.export import render
from solvsite.export.report import VIEWER_URL

FLAGS = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
SOFTWARE_WEBGL = "--disable-gpu --use-angle=swiftshader --enable-unsafe-swiftshader"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*FLAGS.split(), *SOFTWARE_WEBGL.split()])


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a result's page. Its one request is answered from disk or refused, and a script error fails the test."""
    page, problems = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: problems.append(error))

    def open_page(result, *, online):
        library = online and (os.environ.get("SOLVSITE_3DMOL") or pytest.skip("set SOLVSITE_3DMOL"))

        def answer(route):
            if route.request.url != VIEWER_URL:
                problems.append(route.request.url)
            elif online:
                return route.fulfill(path=library, headers={"Access-Control-Allow-Origin": "*"})
            return route.abort()

        page.route(lambda url: not url.startswith("file:"), answer)
        (tmp_path / "report.html").write_text(render(result, "html")[".html"], encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_page
    page.close()
    assert not problems


def column(page, name):
    number = page.locator("th").all_inner_texts().index(name) + 1
    return page.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def centre(page):
    return -np.array(page.evaluate("viewer.getView()")[:3])


def test_offline_the_table_sorts_and_filters_and_the_plots_follow(open_report, annotated):
    page = open_report(annotated, online=False)
    assert page.is_visible("#offline") and "1 delete, 1 possible ion" in page.inner_text("#overview")
    assert column(page, "water") == annotated.labels.tolist()
    for order in (1, -1):
        page.click("th:has(button:text-is('b'))")
        assert column(page, "b")[80:] == [""] * 3
        assert [float(b) for b in column(page, "b")[:80]] == pytest.approx(
            np.sort(annotated.structure.waters.b)[::order], abs=0.051
        )
    assert page.locator("#scatter circle").count() == 80 and page.locator("#histogram rect").count() > 15
    page.uncheck("input[value=keep]")
    assert len(column(page, "water")) == 6 and page.locator("#scatter circle").count() == 3
    page.locator("#scatter circle", has_text="HOH 202").click()
    assert page.inner_text("#chosen").startswith("HOH 202: possible ion")


def test_the_view_centres_on_the_water_that_is_clicked(open_report, predicted):
    page = open_report(predicted, online=True)
    assert page.is_visible("#viewer canvas") and page.evaluate("protein.selectedAtoms({}).length") == 1551
    page.click("tbody tr:nth-child(5)")
    np.testing.assert_allclose(centre(page), predicted.xyz[4], atol=0.01)
    page.keyboard.press("ArrowDown")
    np.testing.assert_allclose(centre(page), predicted.xyz[5], atol=0.01)
    page.evaluate("document.querySelector('#chosen').textContent = ''")
    page.click("#viewer canvas")
    assert page.inner_text("#chosen").startswith("HOH 206")


def test_awkward_text_stays_text(open_report, awkward):
    page = open_report(awkward, online=True)
    page.click("tbody tr")
    assert page.inner_text("h1") == f"{AWKWARD_NAME} {AWKWARD_TITLE}" and page.locator("#injected, i").count() == 0
    assert page.inner_text("#chosen").startswith(f"{AWKWARD_CHAIN}/HOH 201: delete")
    assert page.evaluate("protein.selectedAtoms({}).length") == 1551
