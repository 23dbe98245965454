"""dbt's selection flags, and the nodes and checks that they choose."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Selection:
    select: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    selector: str | None = None

    @property
    def arguments(self) -> list[str]:
        """As dbt and weir take them."""
        flags = {
            "--select": self.select,
            "--exclude": self.exclude,
            "--selector": filter(None, [self.selector]),
        }
        return [word for flag, values in flags.items() for value in values for word in (flag, value)]


@dataclass
class Chosen:
    nodes: set[str]
    excluded: set[str] = field(default_factory=set)
    """Nodes that `--exclude` names. They are left alone, even if a chosen node reads them."""
    excluded_checks: set[str] = field(default_factory=set)
    """By unique id: checks on chosen nodes that dbt would not run."""
