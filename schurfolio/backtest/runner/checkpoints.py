"""Checkpoints keep finished tasks on disk, so that an interrupted run can resume."""

import hashlib
import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from schurfolio.backtest.decided import Decisions, Delay
from schurfolio.backtest.model.aligned import AlignedModel
from schurfolio.backtest.recording.provenance import provenance, to_jsonable
from schurfolio.backtest.runner.tasks import Output, Studies, Task
from schurfolio.backtest.study import Study
from schurfolio.files import save_arrays, to_json
from schurfolio.numerics.compiled import source_digest

_SUFFIX = ".task.npz"


class Checkpoints:
    """Saves and loads tasks' outputs, in files named by a hash of the code, data and settings.

    Third-party code can change without changing the hash, so a task that uses any is always run.
    So is one in whole shares, whose rules for orders are not saved.
    """

    def __init__(self, folder: Path, studies: Studies) -> None:
        self._folder, self._studies = folder, studies
        study = next(iter(studies.values()))
        self._study = hashlib.sha256((source_digest() + to_json(provenance(study))).encode())
        if study.market.traded is not None:
            self._study.update(np.nan_to_num(study.market.traded).tobytes())
        self._study_hashes = {
            variant: self._hash_study(variant_study) for variant, variant_study in studies.items()
        }

    @staticmethod
    def _hash_study(study: Study) -> bytes:
        """Return a hash of a study's settings, and of the values that were read from its files."""
        digest = hashlib.sha256(to_json(to_jsonable(study.settings)).encode())
        if benchmark := study.benchmark:
            digest.update(benchmark.market.fingerprint().encode())
        digest.update(study.funding.flows.tobytes() + repr(study.funding.capital).encode())
        for table in study.tables:
            digest.update(table.values.tobytes() + table.arrivals.tobytes())
        return digest.digest()

    def _path(self, task: Task) -> Path | None:
        is_rounded = any(
            self._studies[variant].settings.whole_shares for variant, _ in task.policies
        )
        if is_rounded or not task.is_ours(self._studies):
            return None
        digest = self._study.copy()
        # A factor model goes by what was read from its files, which can change under one name.
        given = task.estimator
        estimator = given.fingerprint if isinstance(given, AlignedModel) else given
        digest.update(to_json(to_jsonable([estimator, task.policies, task.rows])).encode())
        for variant, _ in task.policies:
            digest.update(self._study_hashes[variant])
        return self._folder / f"{digest.hexdigest()[:32]}{_SUFFIX}"

    def load(self, task: Task) -> Output | None:
        path = self._path(task)
        # A file that is missing or damaged only means that the task runs again.
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            if path:
                with np.load(path) as file:
                    return _unpack(dict(file))
        return None

    def save(self, task: Task, output: Output) -> None:
        if path := self._path(task):
            save_arrays(path, _pack(output), durable=False)


def clear_checkpoints(folder: Path) -> None:
    """Delete the checkpoints in a `folder`, and the folder too if that leaves it empty."""
    for path in folder.glob(f"*{_SUFFIX}"):  # this also matches drafts left by a killed run
        path.unlink()
    with suppress(OSError):
        folder.rmdir()


def _pack(output: Output) -> dict[str, Any]:
    decided, notes = output
    last = dict(notes[-1])
    arrays = {name: last.pop(name, None) for name in ("covariance", "specific")}
    for name in ("targets", "forecasts", "untouched"):
        arrays |= {
            f"{name}{place}": getattr(decisions, name) for place, decisions in enumerate(decided)
        }
    own = [
        ([*each.failures.items()], to_jsonable(each.learned), each.delays, each.is_mix)
        for each in decided
    ]
    about = json.dumps([own, [*notes[:-1], last]])
    return arrays | {"about": about}


def _unpack(arrays: dict[str, Any]) -> Output:
    own, notes = json.loads(arrays["about"].item())
    if "covariance" in arrays:
        notes[-1] |= {name: arrays[name] for name in ("covariance", "specific")}
    decided = []
    for at, (failures, learned, delays, is_mix) in enumerate(own):
        decisions = Decisions(
            arrays[f"targets{at}"], arrays[f"forecasts{at}"], dict(failures),
            arrays.get(f"untouched{at}"), is_mix=is_mix,
            learned={name: np.array(values) for name, values in learned.items()},
            delays=[Delay(*delay) for delay in delays],
        )  # fmt: skip
        decided.append(decisions)
    return decided, notes
