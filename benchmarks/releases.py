"""Whole commands, beside those of another release. Each side is a process, and they take turns.

Usage: python benchmarks/releases.py OTHER_CHECKOUT PRICES [BROAD_PRICES] [--only TEXT]

`git worktree add ../0.2.0 9265abb` makes the checkout of 0.2.0.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import schurfolio as sf

EVERYDAY = {
    "run with its report, 100 assets": ("run 100.parquet --out out", 3),
    "run with its report, 400 assets": ("run 400.parquet --out out", 2),
    "weights, 400 assets": ("weights 400.parquet --allow-stale --out out/w.csv", 5),
    "daily run, 100 assets": ("run 100.parquet --rebalance daily", 1),
}
SHORT = {"run, the demo": ("run", 5), "check": ("check 400.parquet", 5), "list": ("list", 5)}
FIRST = {"first run": ("run", 1), "first weights": ("weights 100.parquet --allow-stale", 1)}
BROAD = {"broad run": ("run broad.parquet -e ledoit-wolf -e schur-lw -e nls", 1)}


def measure(
    checkout: Path, command: str, folder: Path, kernels: Path | None
) -> tuple[float, float]:
    """Seconds, and the largest process in GB. A child of ours would inherit our peak."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    changes = {"PYTHONPATH": str(checkout), "SCHURFOLIO_CACHE": str(folder / "cache")}
    changes |= {"NUMBA_CACHE_DIR": str(kernels)} if kernels else {}
    began = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "schurfolio", *command.split()],
        cwd=folder, env=os.environ | changes, capture_output=True, text=True, check=True,
    )  # fmt: skip
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 2**20


def main(given: argparse.Namespace, folder: Path) -> None:
    checkouts, prices = (
        (Path(__file__).parents[1], given.other.resolve()),
        sf.load_prices(given.prices),
    )
    prices.to_parquet(folder / "400.parquet")
    prices.iloc[:, ::4].to_parquet(folder / "100.parquet")
    prices[-300:].to_parquet(folder / "short.parquet")
    if given.broad:
        shutil.copy(given.broad, folder / "broad.parquet")
    for checkout in checkouts:  # so that both have compiled
        compileall.compile_dir(checkout / "schurfolio", quiet=1)  # as an install does
        measure(checkout, "run short.parquet --window 200 --out out", folder, None)
    print("| job | ours, s | other, s | ratio | ours, GB | other, GB |\n|---|---|---|---|---|---|")
    ratios, jobs = {}, EVERYDAY | SHORT | FIRST | (BROAD if given.broad else {})
    for job, (command, rounds) in jobs.items():
        if given.only not in job:
            continue
        trials = [
            [
                measure(
                    each,
                    command,
                    folder,
                    Path(tempfile.mkdtemp(dir=folder)) if job in FIRST else None,
                )
                for each in checkouts
            ]
            for _ in range(rounds)
        ]
        (ours, our_peak), (theirs, their_peak) = np.min(trials, axis=0)
        ratios[job] = theirs / ours
        print(
            f"| {job} | {ours:.2f} | {theirs:.2f} | {ratios[job]:.2f} | {our_peak:.2f} "
            f"| {their_peak:.2f} |",
            flush=True,
        )
    if EVERYDAY.keys() <= ratios.keys():
        mean = np.exp(np.mean([np.log(ratios[job]) for job in EVERYDAY]))
        print(f"\nGeometric mean of the first four: {mean:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("other", type=Path)
    parser.add_argument("prices")
    parser.add_argument("broad", nargs="?")
    parser.add_argument("--only", default="")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
