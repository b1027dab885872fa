"""What the pages share: their templates, and how they say what made them."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from schurfolio.analysis.record import written
from schurfolio.data.quality.calendar import show
from schurfolio.errors import listing
from schurfolio.files import without_folders

MOST_ROWS = 40  # of a list that stands whole in a CSV file


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("schurfolio.analysis.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(
        known=pd.notna, day=show, written=written, listing=listing, most_rows=MOST_ROWS
    )
    environment.filters["keywords"] = _keywords
    return environment.get_template(name)


def origin(provenance: Mapping[str, Any], command: str | None) -> dict[str, Any]:
    """A page may be passed on, so it names files and not where they are kept."""
    settings = dict(provenance["settings"])
    settings |= settings.pop("constraints")
    return {
        "provenance": provenance,
        "source": " ".join(map(without_folders, (provenance["data"]["source"] or "").split())),
        "command": shlex.join(map(without_folders, shlex.split(command or ""))),
        "settings": {
            name: _named(value) for name, value in settings.items() if value not in (None, {}, [])
        },
    }


def _named(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() >= {"shape", "sha256"}:
        return f"{' x '.join(map(str, value['shape']))} values with SHA-256 {value['sha256']}"
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_named(item)}" for key, item in value.items())
    return without_folders(value) if isinstance(value, str) else value


def _keywords(message: str) -> str:
    """With what stands in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))
