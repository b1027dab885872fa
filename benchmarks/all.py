"""Every speed figure in docs/performance.md. Without prices, on simulated ones.

Usage: python benchmarks/all.py [PRICES [BROAD_PRICES]]
"""

import subprocess
import sys
from pathlib import Path

for name in (
    "peers",
    "constraints",
    "optimisers",
    "sweeps",
    "whole_shares",
    "estimators",
    "allocators",
    "loading",
    "commands",
    "scale",
    "signal_report",
):
    print(f"\n## {name}\n", flush=True)
    subprocess.run(
        [sys.executable, Path(__file__).with_name(f"{name}.py"), *sys.argv[1:]], check=True
    )
