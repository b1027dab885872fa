"""Every example in the README and the manual, run as written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import schurfolio as sf

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, internet):
    dates = pd.bdate_range(end=internet.now.normalize(), periods=400)
    sf.simulated_market(assets=15, rows=400).set_axis(dates).to_csv("prices.csv")
    Path("holdings.csv").write_text("asset,quantity\nFUEL1,100\n")
    for symbol in ("AAPL", "MSFT", "JPM", "XOM", "GBPUSD=X"):
        internet.stock(symbol, dates=dates)
    internet.stock("TSCO.L", "GBp", "Europe/London", dates), internet.coin("BTC")

    namespace = {}
    for language, block in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(block, namespace)
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            if program == "schurfolio" and "--scheduler" not in arguments:  # see test_workers
                code, _, err = cli(*arguments)
                assert code == 0, f"{line}\n{err}"


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^#)]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
