"""Names that live in `config`."""

from orchestration.config.text_files import MAX_BYTES, depends_on, files_read, read_text
from orchestration.config.yaml import Place, parse_yaml

__all__ = ["MAX_BYTES", "Place", "depends_on", "files_read", "parse_yaml", "read_text"]
