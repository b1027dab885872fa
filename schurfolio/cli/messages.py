"""The library's messages name Python keywords, which the command line rewrites as flags."""

import re

from schurfolio.errors import plain

_KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")
# The keywords whose flags are not just their names with hyphens.
_FLAGS = {"`long_only=False`": "--long-short"} | {
    f"{name}s": name for name in ("confirm_price", "estimator", "allocator")
}


def for_terminal(message: str) -> str:
    """Rewrite each keyword in backticks as its flag, and escape any control characters.

    For example, `as_of='2024'` becomes --as-of 2024.
    """

    def flag(found: re.Match[str]) -> str:
        name = _FLAGS.get(found[1], found[1]).replace("_", "-")
        value = re.sub(r"^True$|[]['()]|(?<=,) ", "", found[2] or "")
        if (found[2] or "").startswith("("):  # a range, written MIN:MAX on the command line
            value = value.replace(",", ":").replace("None", "")
        return _FLAGS.get(found[0], f"--{name} {value}".strip())

    return plain(_KEYWORD.sub(flag, message))
