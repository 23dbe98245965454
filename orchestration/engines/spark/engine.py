"""Spark, behind the interface of `engines/cluster.py`. pyspark is imported only when a session is opened."""

import sys
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from orchestration.engines.cluster import Cluster, ClusterEngine
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.engines.translation import Translation


class _Spark(ClusterEngine):
    name = "spark"
    title = "Spark"

    def translation(self) -> "Translation":
        from orchestration.engines.spark.translate.translation import SparkTranslation

        return SparkTranslation()

    def connect(self, address: str | None) -> AbstractContextManager[Cluster]:
        if find_spec("pyspark") is None:
            raise WeirError(
                "The Spark engine is not installed.",
                fix="Run `pip install 'dagster-weir[spark]'`, or `make install-all` in a checkout.",
            )
        from orchestration.engines.spark.cluster import opened
        from orchestration.engines.spark.starting import session_at

        return opened(lambda: session_at(address))

    def owns(self, frame: object) -> bool:
        module = sys.modules.get("pyspark.sql")
        return module is not None and isinstance(frame, module.DataFrame)

    def beside(self, frame: Any) -> AbstractContextManager[Cluster]:
        from orchestration.engines.spark.cluster import opened

        return opened(lambda: frame.sparkSession)


SPARK = _Spark()
