"""The table of types, under the name by which drills import it."""

from orchestration.sql.type_names import common, family, is_integer

__all__ = ["common", "family", "is_integer"]
