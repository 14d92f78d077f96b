"""Read the API key, and protect a server that has no key from cross-origin requests."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from cosy.errors import CosyError, quoted

KEY_VARIABLE = "COSY_API_KEY"
HOSTS_VARIABLE = "COSY_ALLOWED_HOSTS"

_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::[0-9]*)?")


def read_key() -> str | None:
    """Return the environment's key, provided that every client can send it in a header."""
    key = os.environ.get(KEY_VARIABLE, "")
    # The messages give a position and never the character, because they end up in logs.
    if invalid := re.search(r"[^ -~]", key):
        raise CosyError(
            f"Character {invalid.start() + 1} of {KEY_VARIABLE} is a line break or is otherwise "
            "not printable ASCII, so not every client can send the key. Use only ASCII letters, "
            "digits and punctuation."
        )
    if key != key.strip():
        raise CosyError(f"{KEY_VARIABLE} begins or ends with a space, which HTTP drops. Remove it.")
    return key or None


def read_allowed_hosts() -> frozenset[str]:
    names = set()
    for entry in os.environ.get(HOSTS_VARIABLE, "").replace(",", " ").split():
        if not (name := _host_name(entry)):
            raise CosyError(
                f"{HOSTS_VARIABLE} holds {quoted(entry)}, which is not a host name. List whole "
                "names in ASCII, with no scheme or wildcard, as in 'a.example.com,b.example.com'."
            )
        names.add(name)
    return frozenset(names)


@dataclass(frozen=True)
class Hosts:
    """These are the values of `Host` that a server with no key answers.

    A web site can point its own name at this machine (DNS rebinding), and the browser then
    lets its pages read the answers. So a name that somebody could register has to be listed.
    """

    listed: frozenset[str] = frozenset()
    bound: str = "localhost"  # the value of --host
    loopback_only: bool = True

    def allow(self, host: str) -> bool:
        if not (name := _host_name(host)):
            return False
        if name in (self.bound.lower(), *self.listed) or name.rpartition(".")[2] == "localhost":
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or not self.loopback_only
        except ValueError:
            # Containers call each other by names with no dot, which no web site can have.
            return "." not in name and not self.loopback_only


@dataclass
class SameOriginOnly:
    """This middleware answers 403 to any request that another site's page could have sent."""

    app: ASGIApp
    hosts: Hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and (reason := self._refusal(Headers(scope=scope))):
            app = JSONResponse({"detail": reason}, 403)
        await app(scope, receive, send)

    def _refusal(self, headers: Mapping[str, str]) -> str | None:
        fix = f"start the server with {KEY_VARIABLE}, or with that name in {HOSTS_VARIABLE}"
        # Every browser sends a host, but some load balancers' probes do not.
        if "host" in headers and not self.hosts.allow(headers["host"]):
            return f"The Host {quoted(headers['host'])} is not allowed. To use it, {fix}."
        if self._is_cross_origin(headers):
            return (
                "The request came from a page of another origin. If that is the name of a proxy "
                f"in front of this server, {fix}."
            )
        return None

    def _is_cross_origin(self, headers: Mapping[str, str]) -> bool:
        site = headers.get("sec-fetch-site")
        if site == "same-origin":  # The browser knows, even where a proxy has changed the host.
            return False
        if "origin" not in headers:
            is_link = headers.get("sec-fetch-dest") == "document"
            return site in ("cross-site", "same-site") and not is_link
        origin = headers["origin"].partition("://")[2]
        return origin != headers.get("host") and _host_name(origin) not in self.hosts.listed


def _host_name(host: str) -> str | None:
    """Return the name or address in `host[:port]`, or None if it has another form."""
    match = _HOST_AND_PORT.fullmatch(host.lower())
    return (match[1] or match[2]) if match else None
