"""The way out: an HTTP/1.1 client made for relaying, on the parser that the server uses too.

A general client builds URLs, header maps and stream objects that a relay only takes apart again, which took a
fifth of a request's time here. This one writes the bytes that it is given, and changes nothing in a reply.
"""

from proxy.relay.upstream.client import Begun, Body, Upstream
from proxy.relay.upstream.dialling import CONNECT_SECONDS, proxy_for
from proxy.relay.upstream.failures import cause_of, explain
from proxy.relay.upstream.response import Response

__all__ = ["CONNECT_SECONDS", "Begun", "Body", "Response", "Upstream", "cause_of", "explain", "proxy_for"]
