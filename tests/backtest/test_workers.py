"""Clusters, interruptions, and jobs that cannot fit."""

import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import schurfolio as sf
from schurfolio import forks
from schurfolio.backtest.runner import memory
from schurfolio.backtest.runner.tasks import Task

STRATEGIES = (["nls", "online", "select", "sample:window=9"], ["schur", "min-variance"])


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(cli):
    prices = sf.simulated_market(assets=30, rows=700)
    local = sf.walk_forward(prices, *STRATEGIES, rebalance=5)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--no-nanny",
            "--no-dashboard",
            "--nthreads=1",
            "--host=127.0.0.1",
        ]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)

            def kill_one_midway(done, total):
                if done > total / 4:
                    workers[0].kill()

            remote = sf.walk_forward(
                prices, *STRATEGIES, rebalance=5, scheduler=client, progress=kill_one_midway
            )
            assert workers[0].wait(10) == -signal.SIGKILL
            by_address = cli("run", "-e", "oas", "--scheduler", cluster.scheduler_address)
        finally:
            for worker in workers:
                worker.kill()
    for table in ("returns", "estimates", "events"):
        assert_frame_equal(getattr(remote, table), getattr(local, table), check_exact=True)
    assert by_address[:2] == cli("run", "-e", "oas")[:2]


@pytest.mark.parametrize("replaced", [True, False])
def test_losing_the_only_worker(market, monkeypatch, replaced):
    monkeypatch.setattr("schurfolio.backtest.runner.workers._WORKER_WAIT", 0.5, raising=False)
    options = {
        "processes": False,
        "protocol": "tcp",
        "threads_per_worker": 1,
        "dashboard_address": None,
    }
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", **options) as cluster,
        Client(cluster) as client,
    ):
        doomed, run = [*cluster.workers.values()], Task.run

        def slowly(*arguments):
            time.sleep(0.05 * len(doomed))  # so that tasks are left when it dies
            return run(*arguments)

        def lose_it(done, total):
            if done and doomed:
                client.sync(doomed.pop().close)
                cluster.scale(2 if replaced else 0)

        monkeypatch.setattr(Task, "run", slowly)
        study = partial(sf.walk_forward, market, ["nls", "oas", "sample"], "hrp", window=60)
        if replaced:
            remote = study(scheduler=client, progress=lose_it)
            assert not doomed
            assert_frame_equal(remote.returns, study().returns, check_exact=True)
        else:
            with pytest.raises(sf.SchurfolioError, match="lost its workers"):
                study(scheduler=client, progress=lose_it)


def interrupted(prices, folder, after, **settings):
    def stop(done, total):
        if done > after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sf.walk_forward(
            prices, *STRATEGIES, window=60, checkpoints=folder, progress=stop, **settings
        )


def resumed(prices, folder, strategies=STRATEGIES, **settings):
    counts = []
    settings |= {"checkpoints": folder, "progress": lambda done, _: counts.append(done)}
    return sf.walk_forward(prices, *strategies, window=60, **settings), counts[0] - 1


@pytest.mark.parametrize("book", [sf.Constraints(), sf.Constraints(no_trade_band=0.02)])
def test_a_run_goes_on_from_its_finished_tasks(market, tmp_path, book):
    settings = {"scores": True, "constraints": book}
    interrupted(market, tmp_path, after=40, **settings)
    next(tmp_path.glob("*.npz")).write_bytes(b"cut short")
    result, skipped = resumed(market, tmp_path, **settings)
    assert 17 <= skipped < 40
    whole = sf.walk_forward(market, *STRATEGIES, window=60, **settings)
    for table in ("returns", "estimates", "events", "spectra"):
        assert_frame_equal(getattr(result, table), getattr(whole, table), check_exact=True)


def test_changed_data_or_settings_are_never_served_old_results(market, tmp_path):
    interrupted(market, tmp_path, after=60)
    assert resumed(market * 1.0001, tmp_path)[1] == 0
    assert resumed(market, tmp_path, constraints=sf.Constraints(max_weight=0.3))[1] == 0
    assert (
        resumed(
            market,
            tmp_path,
            (STRATEGIES[0], {"schur": "schur:gamma=0.6", "min-variance": "min-variance"}),
        )[1]
        == 0
    )
    assert resumed(market, tmp_path, ({"nls": "nls:window=50"}, STRATEGIES[1]))[1] == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_command_resumes(cli, how):
    sf.simulated_market(assets=100, rows=1200).to_parquet("p.parquet")
    arguments = ["run", "p.parquet", "-e", "nls", "-a", "schur", "--rebalance", "1", "--no-report"]
    process = subprocess.Popen(
        [sys.executable, "-m", "schurfolio", *arguments, "--out", "o"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not [*Path("o").glob(".unfinished/[!.]*.npz")]:
        time.sleep(0.005)
    process.send_signal(how)
    assert process.wait() in (130, -9)
    code, _, err = cli(*arguments, "--out", "o")
    assert code == 0 and "Resuming" in err and not Path("o/.unfinished").exists()
    cli(*arguments, "--out", "whole")
    assert_frame_equal(
        *(pd.read_csv(f"{folder}/returns.csv") for folder in ("o", "whole")), check_exact=True
    )


def test_a_job_that_cannot_fit_is_refused_with_the_estimate(monkeypatch):
    assert memory.free_memory() > 1e8
    monkeypatch.setattr(memory, "free_memory", lambda: 4e9)
    with pytest.raises(sf.InputError, match=r"needs about 28\.8 GB, and 4\.0 GB is free"):
        sf.walk_forward(
            sf.simulated_market(20_000, 30), "oas", "hrp", window=5, progress=pytest.fail
        )


def test_the_programs_processes_give_what_one_does(tmp_path):
    sf.simulated_market(assets=12, rows=500).to_csv(tmp_path / "p.csv")
    command = [
        sys.executable,
        "-m",
        "schurfolio",
        "run",
        "p.csv",
        "--rebalance",
        "1",
        "-e",
        "oas",
        "-e",
        "ew",
        "-a",
        "hrp",
    ]
    for jobs in "12":
        subprocess.run(
            [*command, "--jobs", jobs, "--out", jobs], cwd=tmp_path, check=True, capture_output=True
        )
    assert (tmp_path / "1/returns.csv").read_bytes() == (tmp_path / "2/returns.csv").read_bytes()
    assert (tmp_path / "2/report.html").read_text().count("<img") > 5


@pytest.mark.skipif(sys.platform != "linux", reason="only there does the program fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_error_in_one_process_ends_the_others(monkeypatch):
    def work(place):
        if place:
            time.sleep(600)
        raise sf.InputError("no good")

    monkeypatch.setattr(forks, "allowed", True)
    with pytest.raises(sf.InputError, match="no good"):
        list(forks.spread(work, 4, 2))
