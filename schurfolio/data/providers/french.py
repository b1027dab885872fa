"""Tables of returns are downloaded here from Ken French's data library."""

import io
import re
import zipfile
from pathlib import Path

from schurfolio.data.providers.base import brief, with_retries
from schurfolio.data.quotes import Quotes
from schurfolio.data.readers import ReadOptions, read_text_prices, text
from schurfolio.errors import InputError, ProviderError
from schurfolio.files import replacing

LIBRARY = "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp"


def load_french(name: str, folder: Path, offline: bool) -> Quotes:
    """Return the first table of the named file, with its returns compounded into prices.

    Each release revises history, so a download replaces the cached file whole.
    """
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(
            f"{name!r} is no name in Ken French's library. Try 49_Industry_Portfolios."
        )
    path = folder / "french" / f"{name}_CSV.zip"
    if offline and not path.exists():
        raise InputError(f"french:{name} is not cached. Run once without `offline`.")
    content = text.load(path) if offline else with_retries(lambda: _download(path))
    with text.about(f"french:{name}"):
        return read_text_prices(str(content), name, ReadOptions(percent=True))


def _download(path: Path) -> str:
    """Download the zip file that `path` names, cache it there, and return its text."""
    import requests

    try:
        reply = requests.get(f"{LIBRARY}/{path.name}", timeout=60)
        if reply.status_code == 404:
            raise InputError(f"Ken French's library has no {path.name}. Check the name.")
        reply.raise_for_status()
        with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
            content = text.decode(archive.read(archive.namelist()[0]))
    except (requests.RequestException, zipfile.BadZipFile) as error:
        raise ProviderError(f"Cannot download {path.name}: {brief(error)}") from error
    with replacing(path) as draft:
        draft.write_bytes(reply.content)
    return content
