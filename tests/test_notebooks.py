from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient

import schurfolio as sf

FOLDER = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_without_real_prices(path, monkeypatch, tmp_path):
    monkeypatch.setenv("SCHURFOLIO_QUICK", "1")
    monkeypatch.setenv("SCHURFOLIO_PANELS", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": FOLDER}}).execute()
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.outputs for cell in code)
    shown = [output.get("data", {}) for cell in code for output in cell.outputs]
    assert all("image/png" in data for data in shown if "<Figure" in data.get("text/plain", ""))


def test_a_notebook_shows_progress_and_then_clears_it():
    work = "sf.walk_forward(prices, 'oas', 'equal', window=60, jobs=2%s);"
    sources = [
        "import schurfolio as sf, schurfolio.notebook as notebook\nprices = sf.simulated_market(90, 200)\nnotebook.PATIENCE = 0",
        work % "",
        work % ", progress=lambda done, total: None",
        "sf.target_weights(prices, 'oas', 'equal', window=60, allow_stale=True);",
    ]  # fmt: skip
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    shown = []

    class Watching(NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "display_data":
                shown.append((index, message["content"]["data"]["text/plain"].partition(":")[0]))
            return super().process_message(message, cell, index)

    Watching(notebook, resources={"metadata": {"path": FOLDER.parent}}).execute()
    assert shown == [(1, "Estimating"), (3, "Replaying")]
    assert notebook.cells[1].outputs[0].data["text/html"] == ""


def test_python_shows_no_progress_elsewhere(market, capsys, monkeypatch):
    monkeypatch.setattr("schurfolio.notebook.PATIENCE", 0)
    sf.walk_forward(market, "oas", "equal")
    assert tuple(capsys.readouterr()) == ("", "")


def test_displays_are_short_and_keep_names_as_text(market):
    name = "<img src=x>$a$"
    prices, limits = market.rename(columns={"BANK1": name}), sf.Constraints(max_weight=0.9)
    result = sf.walk_forward(prices, "oas", {name: "equal"}, constraints=limits, vary={"cost_bps": range(45)})  # fmt: skip
    targets = sf.target_weights(prices, "oas", "equal", constraints=limits, allow_stale=True)
    for shown, rows in ((result, 40), (targets, 11)):
        page = BeautifulSoup(shown._repr_html_(), "html.parser").select_one(".mathjax_ignore")
        assert name in page.text and not page.img and len(page.select("tbody tr")) == rows
        assert "max_weight=0.9 had no effect" in page.text
