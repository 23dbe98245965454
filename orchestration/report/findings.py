"""What the checks said of one generation or candidate, with its plots."""

from dataclasses import dataclass, field

from orchestration.core.ledger import Ledger
from orchestration.core.project import Project
from orchestration.engines.warehouse import Generation
from orchestration.report.grid import Grid, GridRow, build_grids
from orchestration.report.table_plots import TablePlots, plot_tables


@dataclass
class Findings:
    label: str
    """What the page calls it, such as `Generation 3`."""
    ledger: Ledger = field(default_factory=Ledger)
    grids: dict[str, Grid] = field(default_factory=dict)
    plots: dict[str, TablePlots] = field(default_factory=dict)

    @classmethod
    def of(
        cls, label: str, generation: Generation, project: Project | None, *, failing_only: bool = False
    ) -> "Findings":
        """Without a project there are no plots, as their bands come from the checks' arguments."""
        grids = build_grids(generation.ledger)
        if failing_only:
            grids = {name: grid for name, grid in grids.items() if not grid.is_clear}
        plots = plot_tables(generation, project, grids) if project else {}
        return cls(label, generation.ledger, grids, plots)

    def having(self, state: str) -> list[GridRow]:
        return [row for grid in self.grids.values() for row in grid.having(state)]
