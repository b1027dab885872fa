"""A run's result: its tables, with their plots, report and files."""

import ast
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from schurfolio.analysis.columns import essential
from schurfolio.analysis.judgement import Judgement
from schurfolio.analysis.record import joined
from schurfolio.analysis.storage import writing as storage
from schurfolio.analysis.storage.reading import SavedRecord
from schurfolio.analysis.verdict import remarks, verdict
from schurfolio.config.constraints import Constraints
from schurfolio.config.settings import Settings

if TYPE_CHECKING:
    from schurfolio.analysis.report.plots import Plots


class Result(Judgement):
    """What `walk_forward` gives, and `load_result` gives back."""

    @property
    def verdict(self) -> str:
        """What won, whether that is more than luck, and what it costs to trade."""
        return verdict(self)

    @property
    def remarks(self) -> list[str]:
        """What a sweep shows beyond the `verdict`: of hindsight, timing and capacity."""
        return remarks(self)

    @property
    def plot(self) -> "Plots":
        """Each of its methods gives one of the report's figures."""
        from schurfolio.analysis.report.plots import Plots  # matplotlib is slow to import

        return Plots(self)

    def report(self) -> str:
        """One self-contained HTML page."""
        from schurfolio.analysis.report.page import render

        return render(self)

    def save(self, folder: str | PathLike[str], report: bool = True) -> None:
        """Write the run's files. An earlier run there is replaced; any other file is left alone.

        Parameters
        ----------
        folder
            Made if it is not there.
        report
            Write report.html too.

        Raises
        ------
        InputError
            If that would replace a file that schurfolio did not write, or that was edited.
        NoAnswerError
            If no strategy is ranked, and the earlier run has one that is.
        """
        dated = {"returns": self.returns} | self._record.references
        tables = {
            name: table.set_axis([*map(joined, self.strategies)], axis=1).reset_index()
            for name, table in dated.items()
        } | {
            "summary": self.summary.reset_index(),
            "by_year": self.by_year.reset_index(),
            "rebalances": self.rebalances.reset_index(),
            "events": self.events,
            "audit": self.findings,
            "estimates": self.estimates.reset_index(),
            "spectra": self.spectra.reset_index(),
        }
        if (equal := self._record.equal_returns) is not None:
            tables["equal"] = equal.reset_index()
        tables |= {"scores": self.scores.reset_index()} if self.settings.scores else {}
        tables |= {"periods": self.periods().reset_index()} if self.settings.periods else {}
        about = {"command": self.command, "baseline": self.baseline}
        storage.save(Path(folder), self._record, tables, about, self.report() if report else None)

    def __repr__(self) -> str:
        shown = ["rank", *essential(self)]
        return "\n\n".join([self.verdict, str(self.summary[shown]), *self.remarks, *self.notes])

    def _repr_html_(self) -> str:
        from schurfolio.analysis.report.page import render_brief

        return render_brief(self)


def load_result(folder: str | PathLike[str], baseline: Any = None) -> Result:
    """A saved run, compared with its own baseline or with another.

    Parameters
    ----------
    folder
        As `Result.save` or `schurfolio run --out` wrote it, in any released format.
    baseline
        The strategy to test the others against, as in "nls | hrp".
    """
    record = SavedRecord(Path(folder))
    saved = dict(record.provenance["settings"])
    # JSON turned the keys into text, so the groups' labels must follow them.
    groups = saved["constraints"]["groups"]
    groups = {key: of if isinstance(of, list | None) else str(of) for key, of in groups.items()}
    saved["constraints"] = Constraints(**saved["constraints"] | {"groups": groups})
    if "views" in saved:
        saved["views"] = {_subject(text): view for text, view in saved["views"].items()}
    saved["members"] = saved["members"] and pd.DataFrame(saved["members"])
    # A table is recorded only by its hash. What the statistics need of it is in the run's files.
    for name in ("costs", "cash_rate", "financing_rate"):
        if isinstance(saved.get(name), dict) and "sha256" in saved[name]:
            del saved[name]
    result = Result(record, Settings(**saved), baseline or record.baseline)
    result.command = record.command
    return result


def _subject(text: str) -> Any:
    """What a view is of. JSON wrote a pair of assets as text."""
    with suppress(ValueError, SyntaxError):
        if text.startswith("(") and isinstance(pair := ast.literal_eval(text), tuple):
            return pair
    return text
