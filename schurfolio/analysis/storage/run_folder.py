"""This module knows which files in a folder are a run's, and replaces all of them or none.

A new run is drafted whole in a hidden folder, and one rename of that commits it. The earlier run's
files then go, and the new ones move in, each with its manifest last. If that is cut short, the next
save or load finishes it, so no reader ever meets files of two runs together.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from schurfolio.errors import InputError, listing
from schurfolio.files import digest, flush, to_json

FORMAT, FORMAT_VERSION = "schurfolio-run", 3
MANIFEST, REPORT, BOOKS = "run.json", "report.html", "books.npz"
OUR_FILE = r"(weights/)?\w[\w.=+-]*\.csv|books\.npz"
_DRAFT, _SAVED, _LOCK = ".schurfolio-draft", ".schurfolio-saved", ".schurfolio-lock"


def manifest_hash(manifest: Mapping[str, Any]) -> str:
    """Return a hash of the manifest's content, which does not depend on the file's layout."""
    return hashlib.sha256(to_json(manifest).encode()).hexdigest()


def sealed_report(page: str) -> bytes:
    """Return the page with its own hash appended, so that an edit can be detected.

    The manifest holds no hash of the report, because the report can be rewritten by itself.
    """
    content = page.encode()
    return content + f"<!-- {hashlib.sha256(content).hexdigest()} -->".encode()


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Return the manifest of the run in a folder, or None if it is missing or was edited."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest.pop("sha256") == manifest_hash(manifest) and manifest["format"] == FORMAT:
            return manifest
    return None


def check(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse if writing `names` would replace anything but an earlier run's unedited files.

    `inputs` are the files that the run reads, which it must not replace either.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    recover(folder)
    _require_ours(folder, names)
    replaced = {(folder / name).resolve() for name in _earlier_files(folder)}
    if clashes := [path for path in inputs if path.resolve() in replaced]:
        raise InputError(
            f"{clashes[0]} is read by this run, and saving in {folder} would replace it. "
            "Choose another folder."
        )


def check_report(folder: Path) -> None:
    """Refuse if the folder's report is someone else's, or was edited."""
    if (folder / REPORT).exists() and not _is_our_report(folder):
        raise _clash(folder, [REPORT])


@contextmanager
def drafting(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a folder to write a run in. It replaces the earlier run if the block succeeds."""
    check(folder, names)
    with _locked(folder):
        draft = folder / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        (draft / "weights").mkdir(parents=True)
        try:
            yield draft
            for name in _files_in(draft):
                flush(draft / name)
            _require_ours(folder, _files_in(draft))
            draft.replace(folder / _SAVED)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _move_in(folder)


def recover(folder: Path) -> None:
    """Complete a save that was cut short after its commit, or discard one cut short before."""
    if any((folder / name).exists() for name in (_SAVED, _DRAFT, _LOCK)):
        with _locked(folder):
            shutil.rmtree(folder / _DRAFT, ignore_errors=True)
            _move_in(folder)


def _move_in(folder: Path) -> None:
    """Replace the earlier run's files with those of the committed draft, if there is one."""
    saved = folder / _SAVED
    if (saved / MANIFEST).exists():
        names = _files_in(saved)
        _require_ours(folder, names)
        for name in _earlier_files(folder):
            (folder / name).unlink(missing_ok=True)
        (folder / "weights").mkdir(exist_ok=True)
        for name in sorted(names, key=lambda name: name == MANIFEST):
            (saved / name).replace(folder / name)
    for emptied in (saved / "weights", saved):
        with suppress(FileNotFoundError):
            emptied.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            with suppress(OSError):
                (folder / _LOCK).unlink()


def _files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _earlier_files(folder: Path) -> dict[str, str | None]:
    """Return the earlier run's files in the order of their removal, with any listed hashes."""
    if not (manifest := read_manifest(folder)):
        return {}
    listed = {name: sha for name, sha in manifest["files"].items() if re.fullmatch(OUR_FILE, name)}
    return listed | {REPORT: None, MANIFEST: None}


def _require_ours(folder: Path, names: Iterable[str]) -> None:
    """Refuse if an existing file in `names`, or of the earlier run, is foreign or edited."""
    earlier = _earlier_files(folder)

    def is_ours(name: str) -> bool:
        if name == REPORT:
            return _is_our_report(folder)
        return name in earlier and (name == MANIFEST or earlier[name] == digest(folder / name))

    present = (name for name in dict.fromkeys([*names, *earlier]) if (folder / name).exists())
    if foreign := [name for name in present if not is_ours(name)]:
        raise _clash(folder, foreign)


def _is_our_report(folder: Path) -> bool:
    """Return whether schurfolio wrote the report and, if it has a hash, it is unedited."""
    content = (folder / REPORT).read_bytes()
    if sealed := re.search(rb"<!-- ([0-9a-f]{64}) -->", content):
        return content == sealed_report(content[: sealed.start()].decode(errors="replace"))
    manifest = read_manifest(folder)  # format 1 had no hash in the report
    signed = b'"generator" content="schurfolio"' in content[:500]
    return bool(signed and manifest and manifest["format_version"] == 1)


def _clash(folder: Path, names: list[str]) -> InputError:
    return InputError(
        f"{folder} holds {listing(names)}, which schurfolio did not write, or which changed since. "
        "Choose another folder, or move them."
    )
