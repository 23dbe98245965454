"""All the drills together, against one full run of the same workspace. The target is 3 times at most.

Run: .venv/bin/python benchmarks/drills.py [--subscribers 200]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time

TARGET = 3


def weir(*arguments: str) -> tuple[float, float]:
    """CPU and wall seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "orchestration", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subscribers", default="200")
    subscribers = parser.parse_args().subscribers
    with tempfile.TemporaryDirectory() as scratch:
        folder = f"{scratch}/workspace"
        weir("init", folder, "--subscribers", subscribers)
        first = weir("-C", folder, "run")
        full = weir("-C", folder, "run", "--full")
        drills = weir("-C", folder, "drill")
    for name, (cpu, wall) in {"first run": first, "run --full": full, "drill": drills}.items():
        print(f"{name:11} {cpu:6.1f} CPU s {wall:6.1f} s")
    ratio = drills[0] / full[0]
    print(f"drills / first run {drills[0] / first[0]:.2f}; drills / run --full {ratio:.2f} (target {TARGET})")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
