"""No kernel outlives the source that it was compiled from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import schurfolio

# A kernel of one file that holds code from another.
PROGRAM = "import numpy as np; from schurfolio.estimators.risk.dense import DenseRisk; print(DenseRisk(np.ones((2, 2)), np.arange(2)).variance(np.ones(2)))"


@pytest.fixture
def installed(tmp_path):
    package = tmp_path / "schurfolio"
    shutil.copytree(
        Path(schurfolio.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    return package


def run(package, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=package.parent,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return float(done.stdout), "Compiling" in done.stderr


def test_a_change_to_any_file_recompiles_the_kernels_that_call_it(installed):
    assert [run(installed), run(installed)] == [(4, True), (4, False)]
    linalg = installed / "numerics" / "linalg.py"
    linalg.write_text(
        linalg.read_text().replace("total += a[i] * b[i]", "total += 2 * a[i] * b[i]")
    )
    assert run(installed) == (6, True)
    assert len([*installed.glob("__pycache__/kernels-*")]) == 1


def test_kernels_run_where_nothing_can_be_written(installed):
    for folder in [installed, *filter(Path.is_dir, installed.rglob("*"))]:
        (folder / "__pycache__").touch()  # a file in the way stops even root
    nowhere = str(installed / "__pycache__" / "home")
    assert run(installed, HOME=nowhere, XDG_CACHE_HOME=nowhere) == (4, True)
