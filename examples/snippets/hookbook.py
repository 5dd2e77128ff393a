import json
import os
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

from standardwebhooks.webhooks import Webhook


def verify_notice(body: bytes, headers: dict[str, str]) -> Any:
    """Raises unless Hookbook signed these exact bytes."""
    return Webhook(os.environ["NOTICE_SECRET"]).verify(body, headers)


def read(path: str, timeout: float = 5) -> Any:
    """Raises if Hookbook refuses, or is silent for `timeout` seconds."""
    headers = {"Authorization": f"Bearer {os.environ['HOOKBOOK_API_KEY']}"}
    request = Request(f"{os.environ['HOOKBOOK_URL']}/api/{path}", headers=headers)
    with urlopen(request, timeout=timeout) as reply:
        return json.load(reply)


def access(user_id: str, timeout: float = 3) -> Any:
    """Returns what the user may do: their `plan`, its `features`, and what is `pastDue`."""
    return read(f"access?reference={quote(user_id, safe='')}", timeout)


def is_entitled(user_id: str) -> bool:
    """Tells whether the user has a live subscription. It knows nothing of purchases, grants or grace."""
    return bool(read(f"references?id={quote(user_id, safe='')}")["entitled"])
