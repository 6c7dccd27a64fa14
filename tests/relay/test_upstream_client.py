"""The way out, against servers that write their bytes by hand."""

import asyncio
import base64
import contextlib
import itertools
import random
import re
import socket
import ssl
import struct

import h11
import pytest
import uvloop
from hypothesis import given, settings
from hypothesis import strategies as st

from certs import ensure_authority, ensure_server_certificate
from proxy.relay.sockets import ChunkJoiner
from proxy.relay.upstream import Upstream, cause_of

OK = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


class Server:
    """Gives each request the next of `replies`: bytes, or a function of the connection. None hangs up."""

    def __init__(self):
        self.replies, self.heads, self.connections, self.writers = [], [], 0, []

    async def serve(self, reader, writer):
        self.connections += 1
        self.writers.append(writer)
        with contextlib.suppress(asyncio.IncompleteReadError, OSError), contextlib.closing(writer):
            while head := await reader.readuntil(b"\r\n\r\n"):
                self.heads.append(head)
                reply = self.replies.pop(0) if self.replies else OK
                if callable(reply):
                    await reply(reader, writer)
                    continue
                if length := re.search(rb"content-length: (\d+)", head):
                    await reader.readexactly(int(length[1]))
                if reply is None:
                    return
                writer.write(reply)


@contextlib.asynccontextmanager
async def listening(context=None):
    server = Server()
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=context)
    server.place = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    server.url = f"http{'s' * bool(context)}://{server.place}"
    yield server
    listener.close()
    for writer in server.writers:
        writer.transport.abort()


@pytest.fixture
async def server():
    async with listening() as server:
        yield server


@pytest.fixture
async def upstream(tmp_path):
    upstream = Upstream(ensure_authority(tmp_path / "ca", ["127.0.0.1"]).certificate)
    yield upstream
    await upstream.close()


@pytest.fixture
def tls(tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ensure_server_certificate(tmp_path / "ca", ["127.0.0.1"]).key_and_certificate)
    return context


async def fetch(upstream, url, method="GET", headers=(), body=None):
    async with asyncio.timeout(30), await upstream.send(method, url, list(headers), body) as response:
        return response, await response.gather(1 << 30)


def then_hangs_up(data):
    async def reply(reader, writer):
        writer.write(data)
        writer.close()

    return reply


def tunnel_to(far):
    async def pipe(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def tunnels(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*far.place.split(":"))
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    return tunnels


async def test_a_request_has_the_headers_that_it_was_given_and_no_others(server, upstream):
    headers = [(b"x-b", b"caf\xe9"), (b"x-a", b"1"), (b"x-b", b"")]
    await fetch(
        upstream, f"{server.url}/a%2Fb/../c d?q=%zz&é", "POST", headers, [b"{", b"", memoryview(b"}")]
    )
    assert server.heads == [
        b"POST /a%2Fb/../c%20d?q=%zz&%C3%A9 HTTP/1.1\r\nhost: "
        + server.place.encode()
        + b"\r\nx-b: caf\xe9\r\nx-a: 1\r\nx-b: \r\ncontent-length: 2\r\n\r\n"
    ]


@pytest.mark.parametrize("value", [b"key\r\nx-more: 1", b"key\n", b"key\r"])
async def test_a_header_with_a_line_break_is_never_sent(server, upstream, value):
    with pytest.raises(OSError, match="line break"):
        await fetch(upstream, server.url, headers=[(b"authorization", value)])
    assert not server.heads


async def test_a_login_in_the_url_gives_way_to_the_clients_own(server, upstream):
    await fetch(upstream, f"http://ann:p%40ss@{server.place}/")
    await fetch(upstream, f"http://ann:p%40ss@{server.place}/", headers=[(b"authorization", b"Bearer k")])
    assert [re.findall(rb"authorization: (.*)\r", head) for head in server.heads] == [
        [b"Basic " + base64.b64encode(b"ann:p@ss")],
        [b"Bearer k"],
    ]


@pytest.mark.parametrize(
    ("reply", "status", "body", "reused"),
    [
        (OK, 200, b"ok", True),
        (CHUNKED + b"1;note\r\no\r\n1 \r\nk\r\n0\r\nx-sum: 1\r\n\r\n", 200, b"ok", True),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nx-sum: 1\r\n\r\n" + OK, 200, b"ok", True),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nContent-Length: 2\r\n\r\nok", 200, b"ok", True),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 2, 2\r\n\r\nok", 200, b"ok", True),
        (CHUNKED + b"1\r\na\r\n6\r\n1\r\nb\r\n\r\n01\r\nc\r\n0\r\n\r\n", 200, b"a1\r\nb\r\nc", True),
        (b"HTTP/1.1 204 No Content\r\n\r\n", 204, b"", True),
        (b"HTTP/1.1 304 Not Modified\r\ncontent-length: 9\r\n\r\n", 304, b"", True),
        (b"HTTP/1.1 200 OK\ncontent-length: 2\n\nok", 200, b"ok", True),
        (b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok", 200, b"ok", False),
        (b"HTTP/1.0 200 OK\r\ncontent-length: 2\r\n\r\nok", 200, b"ok", False),
    ],
)
async def test_a_reply_reads_the_same_however_it_is_cut_up(server, upstream, reply, status, body, reused):
    for seed in range(6):
        cuts = sorted(random.Random(seed).sample(range(1, len(reply)), 3 * seed))

        async def in_pieces(reader, writer, cuts=cuts):
            for start, end in zip([0, *cuts], [*cuts, len(reply)], strict=True):
                writer.write(reply[start:end])
                await asyncio.sleep(0.001)

        server.replies.append(in_pieces)
        response, read = await fetch(upstream, server.url)
        assert (response.status, read, response.ended, response.header(b"x-sum")) == (status, body, True, "")
    assert server.connections == (1 if reused else 6)


async def test_a_reply_with_a_length_is_known_to_have_ended_with_its_last_bytes(server, upstream):
    for _ in range(2):
        async with await upstream.send("GET", server.url, []) as response:
            assert (await response.read(), response.ended) == (b"ok", True)
    assert server.connections == 1


async def test_a_length_beside_chunks_is_not_passed_on(server, upstream):
    server.replies.append(CHUNKED[:-2] + b"content-length: 1\r\n\r\n2\r\nok\r\n0\r\n\r\n")
    response, body = await fetch(upstream, server.url)
    assert (body, response.header(b"content-length")) == (b"ok", "")


async def test_chunks_that_arrive_together_are_read_together(server, upstream):
    server.replies.append(CHUNKED + b"4\r\nword\r\n" * 200 + b"0\r\n\r\n")
    async with await upstream.send("GET", server.url, []) as response:
        assert (await response.read(), response.ended) == (b"word" * 200, True)


def events_in(reads):
    """What h11 makes of a reply after each read: the body so far, and whether it has ended."""
    connection, body, ended = h11.Connection(h11.CLIENT), b"", False
    connection.send(h11.Request(method="GET", target="/", headers=[("host", "a")]))
    for data in reads:
        connection.receive_data(data)
        while not ended and (event := connection.next_event()) is not h11.NEED_DATA:
            body += event.data if isinstance(event, h11.Data) else b""
            ended = isinstance(event, h11.EndOfMessage)
        yield body, ended


LIKE_FRAMING = st.lists(st.sampled_from([b"1\r\na\r\n", b"0\r\n\r\n", b"\r\n", b"2", b"x"]), min_size=1)


@given(st.lists(LIKE_FRAMING.map(b"".join)), st.sets(st.integers(1, 300)), st.booleans())
@settings(deadline=None, max_examples=300)
def test_joining_chunks_changes_and_delays_no_byte(chunks, cuts, chunked):
    body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    head = CHUNKED if chunked else b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % len(body)
    edges = [0, *sorted(len(head) + cut - 4 for cut in cuts), None]
    reads = [part for start, end in itertools.pairwise(edges) if (part := (head + body)[start:end])]
    joiner = ChunkJoiner()
    joined = (joiner.join(data, first=not index) for index, data in enumerate(reads))
    for seen, (so_far, ended) in zip(events_in(joined), events_in(reads), strict=True):
        assert seen == (so_far, ended)
        assert ended or not joiner.saw_end


async def test_the_reply_to_head_ends_with_its_headers(server, upstream):
    server.replies.append(OK.removesuffix(b"ok"))
    response, body = await fetch(upstream, server.url, "HEAD")
    assert (response.header(b"content-length"), body) == ("2", b"")
    assert (await fetch(upstream, server.url))[1] == b"ok"


async def test_a_reply_with_no_length_ends_with_its_connection(server, upstream):
    server.replies.append(then_hangs_up(b"HTTP/1.1 200 OK\r\n\r\nall of it"))
    response, body = await fetch(upstream, server.url)
    assert (body, response.ended, response.delimited) == (b"all of it", True, False)


@pytest.mark.parametrize(
    "reply",
    [
        CHUNKED + b"4\r\nhalf\r\n",
        CHUNKED + b"4\r\nhalf\r\nzz\r\n",
        OK.replace(b"2\r\n\r\nok", b"9\r\n\r\nhalf"),
    ],
)
async def test_a_break_is_raised_after_all_that_came_before_it(server, upstream, reply):
    server.replies.append(then_hangs_up(reply))
    async with await upstream.send("GET", server.url, []) as response:
        assert await response.read() == b"half"
        for _ in range(2):
            with pytest.raises(OSError):
                await response.read()
        assert not response.ended


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"SSH-2.0-OpenSSH\r\n\r\n", "not valid HTTP"),
        (b"HTTP/1.1 101 Switching\r\nupgrade: h2c\r\nconnection: upgrade\r\n\r\n", "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\nok", "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\nx-endless: " + b"a" * (1 << 20), "not valid HTTP"),
        (None, "closed the connection"),
    ],
    ids=["another protocol", "an upgrade", "two lengths", "an endless header", "nothing"],
)
async def test_what_is_no_reply_is_refused_with_its_cause(server, upstream, reply, cause):
    server.replies.append(reply)
    with pytest.raises(OSError) as raised:
        await fetch(upstream, server.url, "POST", body=[b"{}"])
    assert cause in cause_of(raised.value)


@pytest.mark.parametrize("later", [False, True])
async def test_a_reply_that_nobody_asked_for_reaches_nobody(server, upstream, later):
    stray = OK.replace(b"ok", b"no")
    server.replies.append(OK if later else OK + stray)
    assert (await fetch(upstream, server.url))[1] == b"ok"
    if later:
        server.writers[0].write(stray)
    assert ((await fetch(upstream, server.url))[1], server.connections) == (b"ok", 2)


async def test_a_reply_that_is_left_unread_takes_its_connection_with_it(server, upstream):
    server.replies.append(CHUNKED + b"3\r\nann\r\n")
    await (await upstream.send("GET", server.url, [])).aclose()
    assert ((await fetch(upstream, server.url))[1], server.connections) == (b"ok", 2)


async def test_only_a_harmless_request_is_sent_again_when_a_spare_connection_fails(server, upstream):
    server.replies += [OK, None, OK, None]
    await fetch(upstream, server.url)
    assert (await fetch(upstream, server.url))[1] == b"ok"
    with pytest.raises(OSError):
        await fetch(upstream, server.url, "POST", body=[b"{}"])
    assert [head.split()[0] for head in server.heads] == [b"GET", b"GET", b"GET", b"POST"]


@pytest.mark.parametrize("hangs_up", [False, True])
async def test_a_refusal_is_read_while_the_body_is_still_going_out(server, upstream, hangs_up):
    async def refuses(reader, writer):
        writer.write(b"HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n")
        if hangs_up:
            writer.close()
        await writer.wait_closed()

    server.replies.append(refuses)
    response, _ = await fetch(upstream, server.url, "POST", body=[bytes(64 << 20)])
    assert response.status == 413
    assert ((await fetch(upstream, server.url))[1], server.connections) == (b"ok", 2)


@pytest.mark.parametrize("secure", [False, True])
async def test_large_bodies_pass_whole_in_both_directions_on_one_connection(upstream, tls, secure):
    sent = random.Random(1).randbytes(5 << 20)

    async def echoes(reader, writer):
        body = await reader.readexactly(len(sent))
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))

    async with listening(tls if secure else None) as server:
        server.replies += [echoes, echoes]
        for _ in range(2):
            async with await upstream.send("POST", server.url, [], [sent[:7], sent[7:]]) as response:
                await asyncio.sleep(0.05)  # so that the upstream has to wait for the reader
                assert await response.gather(1 << 30) == sent
        assert server.connections == 1


async def test_a_stream_whose_source_fails_is_not_ended_as_if_it_were_whole(server, upstream):
    received = asyncio.get_running_loop().create_future()

    async def reads(reader, writer):
        received.set_result(await reader.read())

    async def source():
        yield b"half"
        await asyncio.sleep(0)  # as a client's upload does, before it breaks off
        raise RuntimeError

    server.replies.append(reads)
    with pytest.raises(OSError, match="cut short"):
        await fetch(upstream, server.url, "POST", body=source())
    assert await received == b"4\r\nhalf\r\n"


async def test_plain_http_is_asked_of_the_machines_proxy_with_its_login(server, upstream, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://ann:pass@{server.place}")
    monkeypatch.setenv("no_proxy", "")
    await fetch(upstream, "http://127.0.0.1:1/v1/models?a=b")
    assert server.heads == [
        b"GET http://127.0.0.1:1/v1/models?a=b HTTP/1.1\r\nhost: 127.0.0.1:1\r\n"
        b"Proxy-Authorization: Basic %b\r\n\r\n" % base64.b64encode(b"ann:pass")
    ]


@pytest.mark.parametrize("secure_proxy", [False, True])
async def test_a_tunnel_is_kept_and_its_login_goes_no_further(upstream, tls, monkeypatch, secure_proxy):
    async with listening(tls) as far, listening(tls if secure_proxy else None) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//ann:pass@"))
        monkeypatch.setenv("no_proxy", "")
        proxy.replies += [b"HTTP/1.1 407 Who\r\ncontent-length: 2\r\n\r\nno", tunnel_to(far)]
        with pytest.raises(OSError, match="answered 407"):
            await fetch(upstream, far.url)
        assert [(await fetch(upstream, far.url))[1] for _ in range(2)] == [b"ok", b"ok"]
    assert (len(proxy.heads), far.connections) == (2, 1)
    assert proxy.heads[1].startswith(b"CONNECT %b " % far.place.encode())
    assert b"Proxy-Authorization" in proxy.heads[1] and b"authorization" not in b"".join(far.heads).lower()


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
@pytest.mark.parametrize("way", ["direct", "tunnel", "secure tunnel"])
async def test_a_slow_reader_gets_the_end_of_a_reply_whose_upstream_has_hung_up(
    upstream, tls, monkeypatch, caplog, run, way
):
    async def ends_while_unread(reader, writer):
        writer.write(
            b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 301000\r\n\r\n" + bytes(300_000)
        )
        await asyncio.sleep(0.05)
        writer.write(bytes(1000))
        writer.transport.abort()

    async def reads_late():
        async with await upstream.send("GET", far.url, []) as response:
            await asyncio.sleep(0.2)
            return await asyncio.wait_for(response.gather(1 << 30), 30)

    async with listening(tls) as far, listening(tls if way == "secure tunnel" else None) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "*" if way == "direct" else "")
        far.replies.append(ends_while_unread)
        proxy.replies.append(tunnel_to(far))
        assert len(await asyncio.to_thread(run, reads_late())) == 301_000
    assert not caplog.records


@pytest.mark.parametrize("reset", [False, True])
@pytest.mark.parametrize("turns", range(4))
async def test_a_spare_connection_that_has_just_been_closed_costs_no_request(server, upstream, reset, turns):
    await fetch(upstream, server.url)
    far_end = server.writers[0].get_extra_info("socket")
    if reset:
        far_end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        server.writers[0].transport.abort()
    else:
        far_end.shutdown(socket.SHUT_RDWR)
    for _ in range(reset + turns):  # the loop has yet to notice, or to say so
        await asyncio.sleep(0)
    assert (await fetch(upstream, server.url, "POST", body=[b"{}"]))[1] == b"ok"
    assert [head.split()[0] for head in server.heads] == [b"GET", b"POST"]


@pytest.mark.parametrize("answer", [b"\5\xff", b""], ids=["refuses", "is silent"])
async def test_no_connection_is_left_open_to_a_socks_proxy_that_leads_nowhere(upstream, monkeypatch, answer):
    greeted, closed = asyncio.Event(), asyncio.Event()

    async def socks(reader, writer):
        await reader.readexactly(3)
        writer.write(answer)
        greeted.set()
        with contextlib.suppress(OSError), contextlib.closing(writer):
            await reader.read()
        closed.set()

    listener = await asyncio.start_server(socks, "127.0.0.1", 0)
    place = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    monkeypatch.setenv("ALL_PROXY", f"socks5://{place}")
    asking = asyncio.create_task(fetch(upstream, f"http://{place}/"))
    await greeted.wait()
    if not answer:
        asking.cancel()
    with pytest.raises(OSError if answer else asyncio.CancelledError):
        await asking
    await asyncio.wait_for(closed.wait(), 10)
    listener.close()
