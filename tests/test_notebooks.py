from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_without_real_prices(path, monkeypatch, tmp_path):
    monkeypatch.setenv("SCHURFOLIO_QUICK", "1")
    monkeypatch.setenv("SCHURFOLIO_PANELS", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": FOLDER}}).execute()
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
