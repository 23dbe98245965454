from typing import Any


def run(frame: Any, factor: int) -> Any:
    return frame.assign(amount=frame["amount"] * factor)
