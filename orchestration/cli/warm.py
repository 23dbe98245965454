"""The warm parent that `weir serve` starts. It is here, above the server, as its workers run the command line."""

import socket
import sys

from orchestration.server.warm.parent import serve_forks
from orchestration.server.warm.preload import preload

if __name__ == "__main__":
    loaded = preload("orchestration.cli.main", "orchestration.cli.change_review")
    from orchestration.cli.main import main

    serve_forks(socket.socket(fileno=int(sys.argv[1])), loaded, main)
