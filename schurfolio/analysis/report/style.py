"""This module gives all figures one look."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from schurfolio.analysis.record import Strategy, joined

# Okabe and Ito's colour-blind safe set without its yellow, then Paul Tol's muted one.
COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    "#332288",
    "#999933",
    "#882255",
    "#44AA99",
)
# Strategies and estimators share no colour, so that none means two things in a report.
STRATEGY_COLOURS = (*COLOURS[:6], "#000000")
_ESTIMATOR_COLOURS = (
    "#332288", "#CC6677", "#999933", "#44AA99", "#882255",
    "#DDCC77", "#117733", "#AA4499", "#6699CC", "#661100",
)  # fmt: skip
GREY, PALE_GREY = "#8a9099", "#e3e6ea"
_MARKS_PER_LINE = 8
_MARKERS = "osD^vPX*<>"
_RC: dict[Any, Any] = {
    "font.size": 9, "axes.titlesize": 10, "axes.titlelocation": "left", "axes.edgecolor": GREY,
    "axes.spines.top": False, "axes.spines.right": False, "axes.grid": True, "axes.axisbelow": True,
    "grid.color": "#eceef1", "lines.linewidth": 1.3, "lines.markersize": 5, "legend.frameon": False,
    "legend.fontsize": 8, "xtick.color": "#444a52", "ytick.color": "#444a52",
    "date.converter": "concise", "text.parse_math": False,  # a $ in a name is not mathematics
}  # fmt: skip
_Function = TypeVar("_Function", bound=Callable[..., Any])


def styled(function: _Function) -> _Function:
    """Make a function draw with our matplotlib settings, and leave the user's own alone."""

    @functools.wraps(function)
    def draw(*arguments: Any, **options: Any) -> Any:
        with matplotlib.rc_context(_RC):
            return function(*arguments, **options)

    return draw  # type: ignore[return-value]


class _ShownFigure(Figure):
    """A notebook shows this figure as a picture. It shows a plain one only once pyplot has run."""

    @styled
    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def canvas(height: float, width: float = 10, **grid: Any) -> tuple[Figure, Any]:
    """Return a new figure, sized in inches, and its axes. `grid` goes to `subplots`."""
    figure = _ShownFigure((width, height), layout="constrained")
    return figure, figure.subplots(**grid)


def percent(axis: Any) -> None:
    """Show an axis's ticks as percentages."""
    axis.set_major_formatter(PercentFormatter(1))


def plain_log(axis: Any, form: str = "{x:g}") -> None:
    """Give a log axis tick labels that need no mathematical text."""
    low, high = axis.get_view_interval()
    steps = (
        (1.0,) if high > 100 * low else (1.0, 2.0, 5.0) if high > 5 * low else (1, 1.5, 2, 3, 5, 7)
    )
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(form)
    axis.set_minor_formatter("")


def money(amount: float) -> str:
    """Abbreviate an amount, as in "2.5M"."""
    units = ((1e9, "B"), (1e6, "M"), (1e3, "k"))
    size, unit = next((pair for pair in units if abs(amount) >= pair[0]), (1, ""))
    return f"{amount / size:g}{unit}"


def legend(
    axes: Axes, handles: Sequence[Any], labels: Sequence[object], below: bool = False
) -> None:
    """Add a legend outside the axes, on the right or `below`."""
    names = ["\n".join(short(line, 60) for line in str(label).split("\n")) for label in labels]
    figure: Any = axes.get_figure()
    if below:
        figure.legend(
            handles,
            names,
            loc="outside lower center",
            ncols=int(np.clip(figure.get_figwidth() * 13 // max(map(len, names), default=1), 1, 3)),
        )
    else:
        figure.legend(handles, names, loc="outside right upper")


def short(label: object, most: int = 44) -> str:
    """Return a label as text, cut in the middle to at most `most` characters."""
    text = joined(label) if isinstance(label, tuple) else str(label)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def marker(place: int) -> str:
    """Return the shape that marks the line at this `place` in a figure."""
    return _MARKERS[place % len(_MARKERS)]


def marks(place: int, lines: int, points: int) -> dict[str, Any]:
    """Return the style that marks a line in a shape of its own, at a few of its `points`.

    The `lines` of a figure take turns by their `place`, so each shows even where they coincide.
    """
    step = max(points // _MARKS_PER_LINE, min(lines, points), 1)
    return {
        "marker": marker(place),
        "markevery": slice(step * (2 * place + 1) // (2 * lines), None, step),
        "markersize": 6.5,
        "markeredgecolor": "white",
        "markeredgewidth": 0.5,
    }


class Palette:
    """A palette gives each estimator one colour, and each allocator one marker."""

    def __init__(self, strategies: Sequence[Strategy], best_first: Sequence[Strategy]) -> None:
        self.estimators = [*dict.fromkeys(estimator for estimator, *_ in strategies)]
        self.allocators = [*dict.fromkeys(allocator for _, allocator, *_ in strategies)]
        # With more estimators than colours, the best ones get them.
        ranked = [*dict.fromkeys(estimator for estimator, *_ in best_first)][
            : len(_ESTIMATOR_COLOURS)
        ]
        self.coloured = [estimator for estimator in self.estimators if estimator in ranked]
        self.marked = [*dict.fromkeys(allocator for _, allocator, *_ in best_first)]

    def colour(self, estimator: str) -> str:
        """Return an estimator's colour, or grey if it has none.

        In a sweep, the label may be followed by the settings that the estimate was made under.
        """
        estimator = estimator if estimator in self.estimators else estimator.partition(" | ")[0]
        return dict(zip(self.coloured, _ESTIMATOR_COLOURS, strict=False)).get(estimator, GREY)

    def marker(self, allocator: str) -> str:
        """Return an allocator's marker, or a dot if the shapes have run out."""
        place = self.marked.index(allocator)
        return _MARKERS[place] if place < len(_MARKERS) else "."
