"""Each command's wall time and peak memory, and the report's time and size.

Usage: python benchmarks/commands.py [PRICES]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import prices_from_arguments

import schurfolio as sf

STUDY = "-e ledoit-wolf -e schur-lw -e nls -e online -a hrp -a schur:gamma=0.5/0.9 -a min-variance"
COMMANDS = [
    "--help", "run", "check p.parquet", "weights p.parquet --allow-stale --cash 1e6 --orders o.csv",
    f"run p.parquet {STUDY} --out out", "report out",
]  # fmt: skip


def main(folder: Path) -> None:
    prices = prices_from_arguments()
    prices.to_parquet(folder / "p.parquet")
    result = sf.walk_forward(prices, allocators=["hrp", "schur:gamma=0.5/0.9", "min-variance"])
    began = time.perf_counter()
    size = len(result.report().encode())
    print(f"Report on 20 strategies: {time.perf_counter() - began:.1f} s, {size / 1e6:.1f} MB")
    for command in COMMANDS:
        began = time.perf_counter()
        # GNU time starts small; a child of this process would inherit its peak.
        timed = ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "schurfolio", *command.split()]
        done = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=True)
        peak = int(done.stderr.split()[-1]) / 2**20
        print(
            f"{time.perf_counter() - began:5.2f} s  {peak:.2f} GB  schurfolio {command}", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
