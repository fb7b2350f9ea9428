"""Requests to other servers. Each, a redirected one too, goes only to a host that an admin has allowed."""

import socket
from collections.abc import Callable
from importlib.metadata import version
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated

import httpx
from pydantic import AfterValidator, Field
from sqlalchemy import select

from app.runtime.problems import Refusal
from app.store import Store
from app.store.tables import AllowedHost

Resolver = Callable[[str, int], list[str]]

PORTS = {"http": 80, "https": 443}
REPLY_SECONDS = 120
CONNECT_SECONDS = 10
MOST_REDIRECTS = 5


def _plain_url(text: str) -> str:
    """Return the URL in its usual form, if it is http or https and holds no password."""
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise ValueError(str(error)) from None
    if url.scheme not in PORTS or not url.host or url.userinfo:
        raise ValueError("give an http or https URL, with no user or password in it")
    return str(url)


Url = Annotated[str, Field(max_length=2000), AfterValidator(_plain_url)]


def resolve(host: str, port: int) -> list[str]:
    """Return a host's addresses."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def client(store: Store, url: str, token: str | None = None, resolver: Resolver = resolve) -> httpx.Client:
    """Return a client of the server at `url`, which alone gets the token. It refuses hosts that are not allowed."""
    return httpx.Client(
        base_url=url,
        transport=_Guard(store, httpx.URL(url), token, resolver),
        headers={"User-Agent": f"Roya/{version('roya')}"},
        timeout=httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
        follow_redirects=True,
        max_redirects=MOST_REDIRECTS,
        trust_env=False,  # a proxy would resolve names itself
    )


def require_allowed(store: Store, url: httpx.URL | str) -> None:
    """Refuse a URL whose host and port no admin has allowed."""
    scheme, host, port = _origin(httpx.URL(url))
    with store.transaction() as session:
        ports = session.scalars(select(AllowedHost.port).filter_by(host=host)).all()
    if scheme not in PORTS or not (port in ports or (None in ports and port in PORTS.values())):
        raise Refusal(
            422,
            "host_not_allowed",
            "{host}:{port} is not an allowed host. An admin can POST it to /v1/allowed-hosts.",
            host=host[:260],
            port=port,
        )


def is_reachable(host: str, address: IPv4Address | IPv6Address) -> bool:
    """Return whether a host may lead to that address: a private one, but not this machine or a link-local one.

    >>> [is_reachable(host, ip_address("127.0.0.1")) for host in ("lims.example", "localhost", "127.0.0.1")]
    [False, True, True]
    """
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback:
        return host in ("localhost", str(address))
    return not (address.is_link_local or address.is_multicast or address.is_unspecified or address.is_reserved)


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.raw_host.decode().lower(), url.port or PORTS.get(url.scheme, 0)


class _Guard(httpx.BaseTransport):
    """It connects to the address that it checked, so a name cannot be turned elsewhere in between."""

    def __init__(self, store: Store, home: httpx.URL, token: str | None, resolver: Resolver) -> None:
        self.store = store
        self.home = _origin(home)
        self.token = token
        self.resolver = resolver
        self.pools: dict[str, httpx.HTTPTransport] = {}  # by name, since a certificate is checked once a connection

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        """Return the reply from an allowed host. The request goes to the very addresses that were checked."""
        require_allowed(self.store, request.url)
        origin = _origin(request.url)
        _, host, port = origin
        try:
            addresses = self.resolver(host, port)
        except (OSError, UnicodeError):
            raise httpx.ConnectError(f"The name {host} is not known") from None
        if not all(is_reachable(host, ip_address(address)) for address in addresses):
            raise Refusal(
                422,
                "host_not_allowed",
                "{host} leads to a loopback or link-local address, which is not allowed.",
                host=host,
            )
        headers = request.headers.copy()
        if self.token and origin == self.home:
            headers["Authorization"] = f"Bearer {self.token}"
        pool = self.pools.get(host) or self.pools.setdefault(host, httpx.HTTPTransport())
        extensions = {**request.extensions, "sni_hostname": host}
        failure = httpx.ConnectError(f"{host} has no address")
        for address in addresses:
            url = request.url.copy_with(host=address)
            try:
                return pool.handle_request(
                    httpx.Request(request.method, url, headers=headers, stream=request.stream, extensions=extensions)
                )
            except httpx.ConnectError as error:
                failure = error
        raise failure

    def close(self) -> None:
        for pool in self.pools.values():
            pool.close()
