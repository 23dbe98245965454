"""A contract is often someone else's file, so the script that it names runs only if the user allows it."""

from orchestration.errors import BuildError
from orchestration.transforms.compiler.plan import EXTERNAL_LOGIC, PythonCall


def refuse_external_logic(call: PythonCall, how_to_allow: str) -> None:
    if call.function == EXTERNAL_LOGIC:
        raise BuildError(
            "A contract's `external_logic` would run this script with all of your rights, and that is not allowed.",
            place=call.file,
            fix=f"Read the script. If you trust it, {how_to_allow}.",
        )
