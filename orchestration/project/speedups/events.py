"""Fills in the header of each of dbt's events directly. dbt writes it as JSON, and has protobuf parse that."""

from typing import Any

from dbt_common.events import base_types, event_manager


def install() -> None:
    event_manager.msg_from_base_event = _message


def _message(event: Any, level: Any = None) -> Any:
    name = type(event).__name__
    message = getattr(event.PROTO_TYPES_MODULE, f"{name}Msg")()
    info = message.info
    try:
        info.msg = event.message()
        info.extra.update(base_types.get_global_metadata_vars())
    except (TypeError, ValueError):  # not text, or not Unicode
        return base_types.msg_from_base_event(event, level)
    info.name, info.code, info.level = name, event.code(), (level or event.level_tag()).value
    info.invocation_id = base_types.get_invocation_id()
    info.pid, info.thread = base_types.get_pid(), base_types.get_thread_name()
    info.ts.GetCurrentTime()
    message.data.CopyFrom(event.pb_msg)
    return message
