"""The explorer as its user meets it: in Chromium, at the address that `make lab` prints."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from messages import inbox
from PIL import Image
from playwright.sync_api import expect

import lp
from lp.viz.explorer.views.drawing import WIDTH, View
from notebooks.support.browser import control, lab_tab, run_cell, upload

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def tab(browser, folder):
    """With Jupyter's usual limit on an upload, which `make lab` raises."""
    limit = f"--ServerApp.tornado_settings={{'websocket_max_message_size': {10 * 2**20}}}"
    with lab_tab(browser, folder, limit) as page:
        run_cell(page)
        yield page


def choose(tab, name, option):
    control(tab, name).locator("select").select_option(label=option)


def enter(tab, name, text):
    control(tab, name).locator("input").fill(text)
    tab.keyboard.press("Enter")


def expect_fitted(tab, text):
    expect(tab.locator(".lp-status [aria-busy=false]")).to_contain_text(text)


def position(tab, X, point, offset=(0, 0)):
    scale = tab.locator(".lp-picture").bounding_box()["width"] / WIDTH
    x, y = scale * (View.around(X).pixels(X[point]) + offset)
    return {"x": x, "y": y}


def row_in_hand(tab):
    """Its place in a file with one line of header."""
    return int(tab.locator(".lp-heading b").inner_text().split()[1]) - 2


def test_a_shape_set(tab):
    X, y = lp.datasets.load("Spiral")
    picture = tab.locator(".lp-picture")
    choose(tab, "Data", "Spiral")
    expect_fitted(tab, "9 of 312 rows labelled. Accuracy on the hidden labels: 100.0%")

    picture.hover(position=position(tab, X, 0))
    tooltip = tab.get_by_role("tooltip")
    expect(tooltip).to_have_text(re.compile(rf"Row 0: predicted {y[0]}, confidence \d+%"))
    before = picture.bounding_box()
    picture.click(position=position(tab, X, 0))
    expect_fitted(tab, "10 of 312")
    assert picture.bounding_box() == before
    tab.keyboard.press("z")
    expect_fitted(tab, "9 of 312")

    whole = tab.locator(".lp-dots").inner_html()
    picture.drag_to(
        picture, source_position={"x": 200, "y": 150}, target_position={"x": 350, "y": 300}
    )
    expect(tab.locator(".lp-dots image")).not_to_have_attribute("width", "600.0")
    tab.get_by_role("button", name="All", exact=True).click()
    expect(tab.locator(".lp-dots image")).to_have_attribute("width", "600.0")
    assert tab.locator(".lp-dots").inner_html() == whole

    tab.get_by_role("tab", name="The loop").click()
    tab.get_by_text(re.compile("Step 1 of .* from 9 labels")).wait_for()
    control(tab, "Step").locator(".noUi-handle").press("ArrowRight")
    tab.get_by_text("Step 2 of").wait_for()
    tab.get_by_role("tab", name="Labels").click()
    control(tab, "Labelled %").locator(".widget-readout").fill("20%")
    tab.keyboard.press("Enter")
    expect_fitted(tab, "62 of 312")
    tab.get_by_role("tab", name="The loop").click()
    tab.get_by_text(re.compile("Step 1 of .* from 62 labels")).wait_for()

    tab.get_by_role("tab", name="Speed").click()
    tab.get_by_role("button", name="Run the step").click()
    expect(tab.get_by_role("cell").filter(has_text="×").first).to_be_visible()
    tab.get_by_role("tab", name="Labels").click()

    alpha = control(tab, "α")
    alpha.locator(".noUi-handle").press("End")
    expect(tab.locator(".lp-status")).not_to_contain_text("100.0%")
    choose(tab, "Data", "R15")
    suited = lp.LabelPropagation("rbf").fit(*lp.datasets.load("R15")).bandwidth_
    expect(alpha.locator(".widget-readout")).to_have_text(f"{suited:.3g}")


def test_from_an_upload_with_no_labels_to_a_download(tab, folder):
    table, truth = inbox()
    table.to_csv(file := folder / "inbox.csv", index=False)
    upload(tab, file)
    expect_fitted(tab, "0 of 150 rows labelled")
    enter(tab, "or a new one", "team")
    expect(tab.locator(".lp-cells")).to_contain_text("team")

    keys = {"R&D": "r", "<b>Sales": "b"}
    unseen = set(keys)
    for count in range(1, 13):
        row = row_in_hand(tab)
        expect(tab.locator(".lp-cells")).to_contain_text(table.message[row])
        if truth[row] in unseen:
            unseen.remove(truth[row])
            enter(tab, "New class", truth[row])
        elif count % 4:
            tab.keyboard.press(keys[truth[row]])
        else:
            tab.get_by_role("button", name=f"{truth[row]} [").click()
        expect_fitted(tab, f"{count} of 150")
    expect_fitted(tab, "Estimate: about")
    expect(tab.locator(".lp-notes")).to_contain_text("Not used: 'id'")

    run_cell(tab)
    expect_fitted(tab, "12 of 150")
    tab.get_by_role("button", name="Save table").click()
    tab.get_by_text("Saved the table").wait_for()
    saved = pd.read_csv(folder / "notebooks/inbox-labelled.csv")
    assert saved.team.count() == 12
    assert (saved.predicted_label == truth).mean() > 0.95

    tab.get_by_role("button", name="Download").click()
    files = {}
    for suffix in ("csv", "npz"):
        with tab.expect_download() as download:
            tab.get_by_role("link", name=f"inbox-labelled.{suffix}").click()
        files[suffix] = download.value.path()
    assert pd.read_csv(files["csv"]).equals(saved)
    assert (lp.load(files["npz"]).predict(table) == truth).mean() > 0.95


def test_an_upload_over_the_limit_says_so_and_the_next_one_works(tab, folder):
    (large := folder / "large.csv").write_text("x,y,label\n" + "1.25,2.5,a\n" * 1_100_000)
    upload(tab, large)
    expect(tab.get_by_role("alert").filter(has_text="large.csv")).to_contain_text("10 MB")
    tab.wait_for_timeout(3000)  # for the browser to connect again
    (small := folder / "small.csv").write_text("x,y,label\n1,2,a\n3,<b>4,b\n5,6,\n")
    upload(tab, small)
    expect(tab.get_by_role("alert").filter(has_text="small.csv")).to_contain_text(
        "row 3, column 'y': '<b>4'"
    )
    choose(tab, "Column", "y")
    choose(tab, "Read as", "left out")
    tab.get_by_role("tab", name="Labels").click()
    expect_fitted(tab, "2 of 3 rows")


def contrast(locator):
    """Between the lightest and the darkest pixel, as WCAG defines it."""
    colors = np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB")) / 255
    linear = np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return luminance.max() / luminance.min()


def test_a_narrow_window_in_the_dark_theme(tab):
    X, _ = lp.datasets.load("Jain")
    choose(tab, "Data", "Jain")
    expect_fitted(tab, "11 of 373")
    for item in ("Settings", "Theme", "JupyterLab Dark"):
        tab.get_by_text(item, exact=True).last.click()
    tab.locator("body[data-jp-theme-light=false]").wait_for(state="attached")
    tab.locator("#jupyterlab-splash").wait_for(state="detached")
    tab.keyboard.press("Control+b")  # closes the file browser
    tab.set_viewport_size({"width": 520, "height": 800})
    tab.wait_for_function("document.querySelector('.lp-picture').offsetWidth < 450")

    for part in (".lp-status", ".lp-heading", ".lp-cells td", ".lp-notes"):
        assert contrast(tab.locator(part).first) > 4.5
    too_wide = "parts => parts.filter(it => it.scrollWidth > it.clientWidth + 1).length"
    assert tab.locator(".lp-explorer, .lp-row, .lp-right").evaluate_all(too_wide) == 0
    picture = tab.locator(".lp-picture")
    picture.click(position=position(tab, X, 0))
    expect_fitted(tab, "12 of 373")
    picture.click(position=position(tab, X, 0, offset=(4, 3)))
    expect_fitted(tab, "11 of 373")
