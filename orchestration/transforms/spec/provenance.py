"""OLC's `lineage` block: the columns that say where each row came from."""

from pydantic import Field

from orchestration.transforms.spec.base import Ignored, Keys, Name, Names


class Provenance(Keys):
    enabled: bool = False
    capture_source_path: bool = True
    source_column_name: Name = "_lakelogic_source"
    capture_timestamp: bool = True
    timestamp_column_name: Name = "_lakelogic_processed_at"
    capture_run_id: bool = True
    run_id_column_name: Name = "_lakelogic_run_id"
    capture_contract_name: bool = True
    contract_name_column_name: Name = "_lakelogic_contract_name"
    capture_domain: bool = True
    domain_column_name: Name = "_lakelogic_domain"
    capture_system: bool = True
    system_column_name: Name = "_lakelogic_system"
    capture_created_at: bool = True
    created_at_column_name: Name = "_lakelogic_created_at"
    capture_created_by: bool = True
    created_by_column_name: Name = "_lakelogic_created_by"
    created_by_override: str | None = None
    preserve_upstream: Names = Field(default_factory=list)
    upstream_prefix: Name = "_upstream"
    run_id_source: Ignored = None

    @property
    def columns(self) -> dict[str, str]:
        """The name of the column for each thing that is captured."""
        names = {
            "source_path": self.source_column_name,
            "timestamp": self.timestamp_column_name,
            "run_id": self.run_id_column_name,
            "contract_name": self.contract_name_column_name,
            "domain": self.domain_column_name,
            "system": self.system_column_name,
            "created_at": self.created_at_column_name,
            "created_by": self.created_by_column_name,
        }
        return {key: name for key, name in names.items() if self.enabled and getattr(self, f"capture_{key}")}

    @property
    def preserved(self) -> dict[str, str]:
        """The new name of each upstream column that is kept."""
        return {name: f"{self.upstream_prefix}_{name.lstrip('_')}" for name in self.preserve_upstream}
