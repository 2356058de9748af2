"""The certificates and proxies that HTTP clients take from the environment, and never name when they fail."""

import os
import ssl
from collections.abc import Iterable
from functools import cache

from council_graph.errors import CouncilInputError

_PROXY_VARIABLES = ("https_proxy", "http_proxy", "all_proxy")
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
# Reading a system's bundle takes tens of milliseconds.
_load_certificates = cache(ssl.create_default_context)


def check_environment() -> None:
    """No client can be built with one of these wrong, even for a server that needs neither."""
    if path := os.environ.get("SSL_CERT_FILE"):
        try:
            _load_certificates(cafile=path)
        except OSError as error:
            raise CouncilInputError(
                f"SSL_CERT_FILE names {path}, where no certificates can be read ({error.strerror}). "
                "Correct it or unset it."
            ) from None
    for variable in _proxy_variables():
        scheme, given, _ = os.environ[variable].partition("://")
        if given and scheme.lower() not in _PROXY_SCHEMES:
            raise CouncilInputError(
                f"{variable} names a kind of proxy that cannot be used. "
                f"Start it with one of {', '.join(f'{scheme}://' for scheme in _PROXY_SCHEMES)}, or unset it."
            )


def untrusted(errors: Iterable[BaseException]) -> bool:
    return any(isinstance(error, ssl.SSLCertVerificationError) for error in errors)


def proxy_hint() -> str:
    """By name only, since a proxy's address may hold a password."""
    variables = " and ".join(_proxy_variables())
    return variables and f" Check the proxy in {variables} too, or list the server in NO_PROXY."


def _proxy_variables() -> list[str]:
    if "*" in (os.environ.get("no_proxy"), os.environ.get("NO_PROXY")):
        return []
    return [name for name, value in os.environ.items() if value and name.lower() in _PROXY_VARIABLES]
