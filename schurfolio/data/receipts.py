"""Receipts tell the files that schurfolio wrote from the user's own, which it never replaces.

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
    """Raise an `InputError` unless the path is free, or holds our own unchanged `kind` of file.

    An empty file counts as free. For a path with no receipt, as on a new machine, `looks_ours`
    decides.
    """
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if path.is_file() and _content_receipt(path, kind).exists():
        return
    with suppress(ValueError, LookupError, TypeError, OSError):
        if not _path_receipt(path).exists() and looks_ours(path):
            return
    raise InputError(
        f"{path} holds something else, or was changed since schurfolio wrote it. "
        "Choose another name, or move it."
    )


def require_page(path: Path, kind: str) -> None:
    """Refuse a page's path that has the wrong ending, or would replace someone else's file."""
    if path.suffix.lower() != ".html":
        raise InputError(f"Cannot write {path}. End its name in .html.")
    require_replaceable(path, kind, lambda _: False)


@contextmanager
def remembering(path: Path, kind: str) -> Iterator[Path]:
    """Replace a file as `replacing` does, and keep receipts for its path and its contents."""
    with replacing(path) as draft:
        yield draft
        with suppress(OSError):  # write the file even if the cache is read-only
            for receipt in (_content_receipt(draft, kind), _path_receipt(path)):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()


def _content_receipt(path: Path, kind: str) -> Path:
    return cache_folder() / "written" / ("" if kind == "prices" else kind) / digest(path)


def _path_receipt(path: Path) -> Path:
    return cache_folder() / "written" / f"at-{hashlib.sha256(bytes(path.resolve())).hexdigest()}"
