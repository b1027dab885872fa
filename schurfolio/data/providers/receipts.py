"""Telling the files that schurfolio wrote from the user's own, so as never to replace those.

A plain table has no room for a mark, so the cache's folder remembers its path and its hash.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from schurfolio.data.providers.cache import cache_folder
from schurfolio.errors import InputError
from schurfolio.files import digest, replacing


def require_replaceable(path: Path, kind: str, looks_ours: Callable[[Path], bool]) -> None:
    """Refuse unless the path is free, or holds a file of this `kind` that we wrote, unchanged.

    `looks_ours` decides for a path that is not remembered, as on a fresh machine.
    """
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if path.is_file() and _of_content(path, kind).exists():
        return
    with suppress(ValueError, LookupError, TypeError, OSError):
        if not _of_path(path).exists() and looks_ours(path):
            return
    raise InputError(
        f"{path} holds something else, or was changed since schurfolio wrote it. "
        "Choose another name, or move it."
    )


@contextmanager
def remembering(path: Path, kind: str) -> Iterator[Path]:
    """`replacing`, which also records the file's path and hash."""
    with replacing(path) as draft:
        yield draft
        with suppress(OSError):  # a read-only cache must not cost the user the file
            for receipt in (_of_content(draft, kind), _of_path(path)):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()


def _of_content(path: Path, kind: str) -> Path:
    return cache_folder() / "written" / ("" if kind == "prices" else kind) / digest(path)


def _of_path(path: Path) -> Path:
    return cache_folder() / "written" / f"at-{hashlib.sha256(bytes(path.resolve())).hexdigest()}"
