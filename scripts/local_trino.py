"""A Trino coordinator and one worker on loopback, over Iceberg tables in a folder. `make trino` runs this.

It needs only Python and one of micromamba, mamba or conda. Everything goes under .cache/trino/.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

PACKAGE = "trino-server=434"
HOME = Path(os.environ.get("WEIR_TRINO_HOME") or Path(__file__).resolve().parents[1] / ".cache" / "trino")
PORT = int(os.environ.get("WEIR_TRINO_PORT", "18480"))
FOLDER = HOME / str(PORT)
"""One cluster's settings, logs and data."""
NODES = {"coordinator": PORT, "worker": PORT + 1}
HEAP_GB = {"coordinator": 2, "worker": int(os.environ.get("WEIR_TRINO_WORKER_GB", "4"))}
_SERVER = HOME / "env" / "opt" / "trino-server"
_PLUGINS = ("iceberg", "hive", "geospatial")
_START_SECONDS = 300

_JVM = """\
-XX:+UseG1GC
-XX:+ExitOnOutOfMemoryError
-XX:ReservedCodeCacheSize=256M
-Djdk.attach.allowAttachSelf=true
-Djava.net.preferIPv4Stack=true
-Dfile.encoding=UTF-8
-Duser.timezone=UTC
"""


def install() -> None:
    if not _SERVER.is_dir():
        tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if tool is None:
            sys.exit("Trino comes from conda-forge. Install micromamba, mamba or conda, and run this again.")
        print(f"Installing {PACKAGE} from conda-forge (1 GB)", flush=True)
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run([tool, "create", "-q", "-y", "-p", HOME / "env", *channel, PACKAGE], check=True)
    (HOME / "plugins").mkdir(exist_ok=True)
    for name in _PLUGINS:
        if not (link := HOME / "plugins" / name).is_symlink():
            link.symlink_to(os.path.relpath(_SERVER / "plugin" / name, link.parent))


def configure(node: str) -> None:
    config: dict[str, Any] = {
        "coordinator": str(node == "coordinator").lower(),
        "http-server.http.port": NODES[node],
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{PORT}",
        "plugin.dir": HOME / "plugins",
        "query.max-memory-per-node": f"{(HEAP_GB[node] - 1) * 1024}MB",
        "memory.heap-headroom-per-node": "512MB",
        "spill-enabled": "true",
        "spiller-spill-path": FOLDER / node / "spill",
        "aggregation-operator-unspill-memory-limit": "256MB",
        # By default a query waits five minutes for a worker that has died.
        "query.remote-task.max-error-duration": "10s",
    }
    if node == "coordinator":
        config |= {"node-scheduler.include-coordinator": "false", "query.max-history": 50}
        config |= {"query.min-expire-age": "1m", "query-manager.required-workers-max-wait": "10s"}
    files: dict[str, dict[str, Any]] = {
        "node.properties": {
            "node.environment": "local",
            "node.id": node,
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
        },
        "config.properties": config,
        "catalog/iceberg.properties": {
            "connector.name": "iceberg",
            # Each period is a partition, and by default one query may write only 100.
            "iceberg.max-partitions-per-writer": 2000,
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "hive.metastore.catalog.dir": (FOLDER / "data" / "iceberg").as_uri(),
        },
        "catalog/hive.properties": {
            "connector.name": "hive",
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": (FOLDER / "data" / "hive").as_uri(),
            "hive.timestamp-precision": "MICROSECONDS",
            "hive.security": "allow-all",
        },
    }
    etc = FOLDER / node / "etc"
    (etc / "catalog").mkdir(parents=True, exist_ok=True)
    options = [f"-Xmx{HEAP_GB[node]}G", *os.environ.get("WEIR_TRINO_JVM", "").split()]
    (etc / "jvm.config").write_text(_JVM + "\n".join(options))
    for name, settings in files.items():
        (etc / name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


def launch(node: str, command: str) -> None:
    launcher: list[str | Path] = [sys.executable, _SERVER / "bin" / "launcher.py", command]
    folders: list[str | Path] = ["--etc-dir", FOLDER / node / "etc", "--data-dir", FOLDER / node / "run"]
    path = f"{HOME / 'env' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        [*launcher, *folders], env=os.environ | {"PATH": path}, stdout=subprocess.DEVNULL, check=True
    )


def answers() -> bool:
    """Whether the worker can run a query, which is later than when its port opens."""
    request: str | urllib.request.Request | None = urllib.request.Request(
        f"http://127.0.0.1:{PORT}/v1/statement",
        b"select count(*) from system.runtime.nodes where state = 'active' and not coordinator",
        {"X-Trino-User": "weir"},
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for port in NODES.values():
            with direct.open(f"http://127.0.0.1:{port}/v1/info", timeout=10) as reply:
                if json.load(reply)["starting"]:
                    return False
        while request:
            with direct.open(request, timeout=30) as reply:
                page = json.load(reply)
            if page.get("data") == [[1]]:
                return True
            request = page.get("nextUri")
    except OSError:
        pass
    return False


def start(nodes: list[str]) -> None:
    install()
    for name in ("iceberg", "hive", "staging"):
        (FOLDER / "data" / name).mkdir(parents=True, exist_ok=True)
    for node in nodes:
        configure(node)
        launch(node, "start")
    deadline = time.monotonic() + _START_SECONDS
    while not answers():
        if time.monotonic() > deadline:
            sys.exit(f"Trino did not start. Its logs are in {FOLDER}/*/run/var/log/.")
        time.sleep(1)
    print(f"Trino is at 127.0.0.1:{PORT}. Next: weir run --target trino")


def stop(nodes: list[str]) -> None:
    for node in nodes:
        if (FOLDER / node / "run").is_dir():
            # Every commit is on disk by now, and a worker asked politely takes minutes to drain.
            launch(node, "kill")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["start", "stop"])
    parser.add_argument("--node", choices=list(NODES), help="Only this one.")
    parser.add_argument("--empty", action="store_true", help="First stop it, and delete all of its data.")
    arguments = parser.parse_args()
    if arguments.empty:
        stop(list(NODES))
        shutil.rmtree(FOLDER, ignore_errors=True)
    {"start": start, "stop": stop}[arguments.command]([arguments.node] if arguments.node else list(NODES))


if __name__ == "__main__":
    main()
