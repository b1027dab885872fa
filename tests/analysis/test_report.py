import base64
import io
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import schurfolio as sf
from schurfolio.analysis.report.png import as_png

HOSTILE = "<img src=x onerror=alert(1)><png growth>$\\bad$"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def study(size):
    prices = sf.simulated_market(assets=400 if size == 1 else 12, rows=400).rename(
        columns={"TECH1": HOSTILE}
    )
    estimators, allocators = {
        1: ("oas", "hrp"),
        12: ({HOSTILE: "schur-lw", "oas": "oas", "sample": "sample:window=8"}, ["equal", "hrp", "schur", "min-variance"]),
        200: ("oas:window=" + "/".join(map(str, range(20, 60, 2))), "schur:gamma=" + "/".join(str(g / 10) for g in range(1, 11))),
    }[size]  # fmt: skip
    return sf.walk_forward(prices, estimators, allocators, window=60, scores=size == 12)


@pytest.mark.parametrize("size", [1, 12, 200])
def test_the_page_in_a_browser(browser, tmp_path, size):
    result, path = study(size), tmp_path / "report.html"
    path.write_text(result.report(), encoding="utf-8")
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 900}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: trouble.append(happening))
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("data:", path.as_uri())) or trouble.append(request.url)
        ),
    )
    page.goto(path.as_uri())

    def column(number):
        return page.locator(f"#ranking tbody td:nth-child({number})").all_inner_texts()

    assert page.inner_text(".verdict") == result.verdict and HOSTILE in page.inner_text("body")
    assert len(column(1)) == size
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for descending in (False, True):
        page.click("#ranking th:has-text('Turnover')")
        known = [float(cell[:-1]) for cell in column(8) if cell.endswith("%")]
        assert known == sorted(known, reverse=descending) and column(8)[0].endswith("%")
    assert not trouble
    assert path.stat().st_size < 3e6


def test_each_plot_is_a_figure_and_a_notebook_gets_a_table():
    result = study(12)
    names = "ratios heatmap gamma_curve risk_and_turnover rolling_volatility growth weights forecasts spectrum learned"
    assert all(isinstance(getattr(result.plot, name)(), Figure) for name in names.split())
    curve = result.plot.gamma_curve().axes[0].lines
    assert result.summary.loc[("oas", "hrp"), "volatility"] in [
        line.get_ydata()[0] for line in curve
    ]
    assert "<table" in result._repr_html_() and "<img src" not in result._repr_html_()


def test_an_embedded_figure_has_the_pixels_that_matplotlib_saves():
    plot, saved = study(12).plot, io.BytesIO()
    plot.growth().savefig(saved, format="png", dpi=150)
    embedded = io.BytesIO(base64.b64decode(as_png(plot.growth())))
    np.testing.assert_array_equal(Image.open(embedded), Image.open(saved))


def test_a_run_in_which_nothing_answers_still_has_a_report(market):
    result = sf.walk_forward(
        market, "sample:window=3", "min-variance", window=60, constraints=sf.Constraints(False)
    )
    assert "No strategy can be ranked" in result.report()


def test_a_saved_run_comes_back_whole(tmp_path):
    result = study(12)
    result.save(tmp_path, report=False)
    loaded = sf.load_result(tmp_path)
    for name in (
        "summary",
        "by_year",
        "returns",
        "rebalances",
        "estimates",
        "spectra",
        "scores",
        "findings",
        "exclusions",
    ):
        pd.testing.assert_frame_equal(
            getattr(loaded, name),
            getattr(result, name),
            check_dtype=False,
            check_index_type=False,
            check_freq=False,
        )
    for strategy in result.strategies:
        pd.testing.assert_frame_equal(
            loaded.weights(*strategy),
            result.weights(*strategy),
            check_index_type=False,
            check_freq=False,
        )
    assert (loaded.settings, loaded.verdict) == (result.settings, result.verdict)


def test_the_report_command(cli, market):
    market.to_csv("p.csv")
    _, first, _ = cli("run", "p.csv", "-e", "oas", "--window", 60, "--out", "o", "--no-report")
    code, again, _ = cli("report", "o")
    assert (code, again) == (0, first)
    assert "schurfolio run p.csv -e oas" in Path("o/report.html").read_text()
    assert "It is the baseline" in cli("report", "o", "--baseline", "oas | min-variance")[1]
    Path("o/returns.csv").write_text("edited")
    code, _, err = cli("report", "o")
    assert code == 2 and "returns.csv was changed or damaged" in err
    assert "no saved run" in cli("report", "nowhere")[2]


def test_zones_and_numeric_names_survive_saving(market, tmp_path):
    prices = market.set_axis(range(7200, 7212), axis=1).tz_localize("Europe/Berlin")
    book = sf.Constraints(groups={7200: 10, 7201: 10}, group_bounds={10: (0, 0.1)})
    result = sf.walk_forward(prices, "oas", "hrp", window=60, constraints=book, keep=[7203])
    result.save(tmp_path, report=False)
    loaded = sf.load_result(tmp_path)
    assert loaded.returns.index.astype(str).tolist() == result.returns.index.astype(str).tolist()
    assert loaded.weights("oas", "hrp")["7205"].tolist() == pytest.approx(
        result.weights("oas", "hrp")[7205].tolist(), rel=1e-12
    )
    assert "7200" in loaded.report()


def test_the_gamma_curve_takes_any_linkage(market):
    allocators = ["schur:gamma=0.2/0.5/1,linkage=single", "hrp", "schur:gamma=auto", "min-variance"]
    result = sf.walk_forward(market, "oas", allocators, window=60)
    curves = {
        tuple(line.get_xdata()): line.get_ydata()
        for line in result.plot.gamma_curve().axes[0].lines
    }
    assert curves.keys() == {(0.2, 0.5, 1), (0, 1)}
    assert (
        curves[0.2, 0.5, 1][0]
        == result.summary["volatility"]["oas", "schur:gamma=0.2,linkage=single"]
    )


def test_the_report_names_files_and_not_their_folders(cli, market, tmp_path):
    folder = tmp_path / "very secret"
    folder.mkdir()
    market.to_csv(folder / "p.csv")
    (folder / "c.csv").write_text("asset,cost_bps\nFUEL1,2\n")
    flags = ("-e", "oas", "-a", "schur:gamma=0.5/1", "--window", 60, f"--costs={folder}/c.csv")
    assert cli("run", folder / "p.csv", *flags, "--out", folder / "o")[0] == 0
    page = re.sub(r'base64,[^"]*', "", (folder / "o" / "report.html").read_text())
    assert (
        "schurfolio run p.csv -e oas -a schur:gamma=0.5/1 --window 60 --costs=c.csv --out o" in page
    )
    assert "secret" not in page and tmp_path.name not in page
