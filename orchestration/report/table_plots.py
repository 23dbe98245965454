"""Chooses the measures of each table that can be plotted, and draws them."""

from collections.abc import Collection
from dataclasses import dataclass, field

from orchestration.core.checks import DRIFT
from orchestration.core.project import Check, Project
from orchestration.engines.database import DatabaseError
from orchestration.engines.warehouse import Generation
from orchestration.lineage.masking import hidden_columns
from orchestration.report import measures
from orchestration.report.drift_series import drift_series
from orchestration.report.plot import Plot, draw


@dataclass
class TablePlots:
    plots: list[Plot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why a check is not plotted."""

    def outliers_of(self, check: str) -> Plot | None:
        """Find a plot on which this check's failure can be seen."""
        return next((plot for plot in self.plots if plot.has_outliers and check in plot.checks), None)


def plot_tables(generation: Generation, project: Project, tables: Collection[str]) -> dict[str, TablePlots]:
    """Plot what the checks of these tables measure, in a generation. Restricted columns are left out."""
    ledger = generation.ledger
    evaluated = {(result.model, result.name) for result in ledger.checks if result.model in tables}
    subjects: dict[tuple[str, ...], list[Check]] = {}
    for check in project.checks:
        if check.expectation and (check.model, check.name) in evaluated:
            if check.test in ("no_negative", "ceiling"):
                subjects.setdefault((check.model, "bounds", *check.columns), []).append(check)
            elif check.test in ("row_ratio", "volatility"):
                subjects[check.model, check.name] = [check]
    found: dict[str, TablePlots] = {}
    with generation.read() as database:
        for group in subjects.values():
            check, own = group[0], found.setdefault(group[0].model, TablePlots())
            if hidden_columns(ledger, check.model) & {name.lower() for name in check.columns}:
                own.notes.append(f"{check.name} is not plotted: it reads a classified column.")
                continue
            try:
                table = ledger.tables[check.model]
                if check.test == "row_ratio":
                    series = list(measures.counted(database, table, check))
                elif check.test == "volatility":
                    series = list(measures.totalled(database, table, check))
                else:
                    series = list(measures.bounded(database, table, group))
            except (DatabaseError, ValueError, KeyError):
                own.notes.append(f"{check.name} is not plotted: its arguments are not plain values.")
            else:
                own.plots += [draw(each) for each in series if each.points]
    for result in ledger.checks:
        if result.name == DRIFT and result.model in tables and result.failures:
            own = found.setdefault(result.model, TablePlots())
            for each in drift_series(ledger, result):
                if isinstance(each, str):
                    own.notes.append(each)
                else:
                    own.plots.append(draw(each))
    return {name: found[name] for name in ledger.tables if name in found}
