"""This module loads the HTML templates, and describes what made a page."""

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

MOST_ROWS = 40  # the rows shown of a long table, which a CSV file holds in full


def template(name: str) -> jinja2.Template:
    """Load a template, with HTML escaping and the functions that all pages use."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("schurfolio.analysis.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(
        known=pd.notna, day=show, written=written, listing=listing, most_rows=MOST_ROWS
    )
    environment.filters["keywords"] = _backticks_to_code
    return environment.get_template(name)


def origin(provenance: Mapping[str, Any], command: str | None) -> dict[str, Any]:
    """Return the source, command and settings that a page shows for reproducing it.

    A page may be passed on, so files are named without their folders.
    """
    settings = dict(provenance["settings"])
    settings |= settings.pop("constraints")
    return {
        "provenance": provenance,
        "source": " ".join(map(without_folders, (provenance["data"]["source"] or "").split())),
        "command": shlex.join(map(without_folders, shlex.split(command or ""))),
        "settings": {
            name: _display_value(value)
            for name, value in settings.items()
            if value not in (None, {}, [])
        },
    }


def _display_value(value: Any) -> Any:
    """Return a setting's value for display: a table by its hash, and a file by its name."""
    if isinstance(value, dict) and value.keys() >= {"shape", "sha256"}:
        return f"{' x '.join(map(str, value['shape']))} values with SHA-256 {value['sha256']}"
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_display_value(item)}" for key, item in value.items())
    return without_folders(value) if isinstance(value, str) else value


def _backticks_to_code(message: str) -> str:
    """Escape a message for HTML, and set what stands in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))
