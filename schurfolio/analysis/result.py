"""A run's result: its tables, with their plots, report and files."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from schurfolio.analysis import storage
from schurfolio.analysis.saved import SavedRecord
from schurfolio.analysis.tables import Tables
from schurfolio.settings.study import Settings
from schurfolio.strategies import Constraints

if TYPE_CHECKING:
    from schurfolio.analysis.report.plots import Plots


class Result(Tables):
    """What `walk_forward` gives, and `load_result` gives back."""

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
        tables = {
            "summary": self.summary.reset_index(),
            "by_year": self.by_year.reset_index(),
            "returns": self.returns.set_axis(
                [*map(" | ".join, self.strategies)], axis=1
            ).reset_index(),
            "rebalances": self.rebalances.reset_index(),
            "events": self.events,
            "audit": self.findings,
            "estimates": self.estimates.reset_index(),
            "spectra": self.spectra.reset_index(),
        } | ({"scores": self.scores.reset_index()} if self.settings.scores else {})
        about = {"command": self.command, "baseline": self.baseline}
        storage.save(Path(folder), self._record, tables, about, self.report() if report else None)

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
    saved["members"] = saved["members"] and pd.DataFrame(saved["members"])
    result = Result(record, Settings(**saved), baseline or record.baseline)
    result.command = record.command
    return result
