"""A dbt target of type `trino`: where its server is, and how to log in as dbt does."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from orchestration.errors import WeirError, did_you_mean
from orchestration.project.profile import DbtTarget

_STAGING = ("staging_catalog", "staging_location")
_SECRET = re.compile(r"password|token|secret|headers|private_key|credential")
_SHORTEST_SECRET = 4


def server_settings(target: DbtTarget) -> dict[str, Any]:
    """The fields of a `client.Server`."""
    own = target.get("weir", {})
    for key in own if isinstance(own, dict) else [own]:
        if not isinstance(own, dict) or key not in _STAGING:
            raise WeirError(
                f"The target '{target.name}' has '{key}' under `weir`, which is no setting.",
                place=target.place,
                fix=did_you_mean(str(key), _STAGING),
            )
    location = own.get("staging_location")
    if location and not re.match(r"\w+:/", location):
        location = (target.workspace.root / Path(location).expanduser()).resolve().as_uri()
    elif location and "?" in location:
        raise WeirError(
            f"The target '{target.name}' has options in its `staging_location`, which Trino cannot read.",
            place=target.place,
            fix="Remove them from the `?` on, and set them in the environment, such as AWS_ENDPOINT_URL.",
        )
    profile = target.adapter.describe(target)
    return {
        "address": f"{target.require('host')}:{target.require('port')}",
        "catalog": profile.catalog,
        "schema": profile.schema,
        "place": target.place,
        "login": partial(_login, target),
        "scrub": partial(scrub, target),
        "staging_catalog": own.get("staging_catalog"),
        "staging_location": location,
    }


def scrub(target: DbtTarget, text: str) -> str:
    """A text, less the target's secrets and the password of any URI."""
    secrets = [value for name, value in os.environ.items() if name.startswith("DBT_ENV_SECRET_")]
    secrets += [text for key in target.keys if _SECRET.search(key) for text in _texts(target.get(key))]
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "*****") if len(secret) >= _SHORTEST_SECRET else text
    return re.sub(r"(?<=://)[^/\s]+:[^/\s]+@", "*****@", text)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)


def _login(target: DbtTarget) -> dict[str, Any]:
    """By dbt-trino's own reading of the target, so that each of its methods works."""
    from dbt.adapters.trino.connections import TrinoCredentialsFactory

    settings = {key: target.value(key) for key in target.keys if key not in ("type", "threads", "weir")}
    try:
        settings = TrinoCredentialsFactory.translate_aliases(settings | {"port": int(settings["port"])})
        TrinoCredentialsFactory.validate(settings)
        credentials = TrinoCredentialsFactory.from_dict(settings)
        auth = credentials.trino_auth()
    except Exception as error:  # each method has its own, some of them for a package that is missing
        raise WeirError(
            scrub(target, f"The target '{target.name}' is not valid: {getattr(error, 'message', error)}"),
            place=target.place,
            fix="Correct it there; dbt-trino's reference lists each method's keys.",
        ) from None
    return {
        "host": credentials.host,
        "port": credentials.port,
        "user": getattr(credentials, "impersonation_user", None) or credentials.user,
        "catalog": credentials.database,
        "http_scheme": credentials.http_scheme.value,
        "auth": auth,
        "verify": True if credentials.cert is None else credentials.cert,
        "roles": credentials.roles,
        "client_tags": credentials.client_tags,
        "http_headers": credentials.http_headers,
        "session_properties": credentials.session_properties,
        "max_attempts": credentials.retries,
        "source": "weir",
    }
