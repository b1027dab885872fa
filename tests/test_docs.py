"""Every example in the README and the manual, run as written."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

import schurfolio as sf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def prepare(page, internet):
    """How-to pages start from the tutorial's file alone, and the rest from fresh prices."""
    dates = pd.bdate_range(end=internet.now.normalize(), periods=400)
    if page.parent.name == "how-to":
        exec(BLOCK.search((ROOT / "docs/tutorial.md").read_text())[3], {})
    elif page.name != "tutorial.md":
        sf.simulated_market(assets=15, rows=400).set_axis(dates).to_csv("prices.csv")
        Path("holdings.csv").write_text("asset,quantity\nFUEL1,100\n")
    for symbol in ("AAPL", "MSFT", "JPM", "XOM", "GBPUSD=X"):
        internet.stock(symbol, dates=dates)
    internet.stock("TSCO.L", "GBp", "Europe/London", dates)
    for coin in ("BTC", "ETH", "SOL"):
        internet.coin(coin, *((dates[-130], "h") if "hourly" in page.name else ()))


def shell(cli, block):
    """What its commands print. Those of other programs are left out, and test_workers has dask's."""
    printed = ""
    for line in block.replace("\\\n", "").splitlines():
        line, _, file = line.partition(" > ")
        program, *arguments = shlex.split(line, comments=True)
        if program == "schurfolio" and "--scheduler" not in arguments:
            code, out, err = cli(*arguments)
            assert code == 0, f"{line}\n{err}"
            printed += out
            if file:
                Path(file).write_text(out)
    return printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, cli, internet, monkeypatch):
    """A block with a title is a file to write, and one of text is the last command's output."""
    prepare(page, internet)
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    namespace, printed = {}, ""
    for language, title, block in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(block)
        elif language == "python":
            exec(block, namespace)
        elif language == "sh":
            printed = shell(cli, block)
        elif language == "cron":
            shell(cli, re.search(r"schurfolio [^&]*", block)[0])
        elif language == "text":
            assert " ".join(block.split()) in " ".join(printed.split()), printed


def test_the_recipes_do_what_they_say():
    names = {}
    for language, _, block in BLOCK.findall((ROOT / "docs/architecture.md").read_text()):
        exec(block if language == "python" else "", names)
    prices = names["prices"]

    def turnover(result):
        return result.summary["turnover"].item()

    gradual = names["gradual"]
    direct = sf.walk_forward(prices, "nls", "inverse-volatility", constraints=gradual.settings.constraints)  # fmt: skip
    assert 0 < turnover(gradual) < 0.5 * turnover(direct)
    assert gradual.weights(*gradual.strategies[0]).max().max() == pytest.approx(0.1)
    free = sf.walk_forward(prices, "nls", "min-variance", constraints=names["limits"][0])
    assert turnover(names["patient"]) < min(12 * 0.025, 0.9 * turnover(free))
    usual = sf.walk_forward(prices, "nls", "min-variance")
    assert names["dearer"].summary["cost_drag"].item() > 1.5 * usual.summary["cost_drag"].item()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^#)]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
