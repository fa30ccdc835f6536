"""The dashboard's addresses."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from clickwatch.values.errors import InputError
from clickwatch.web.guard import add_headers, guard
from clickwatch.web.stations import Stations
from clickwatch.web.store_routes import store_routes

STATIC = Path(__file__).with_name("static")
STATIONS = web.AppKey("stations", Stations)
LARGEST_REQUEST = 16 * 1024
PUSH_S, IDLE_S = 0.1, 1
START = r"{start_us:-?\d{1,18}}"


def application(stations: Stations, token: str, private: bool) -> web.Application:
    app = web.Application(middlewares=[guard(token, private)], client_max_size=LARGEST_REQUEST)
    app[STATIONS] = stations
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", STATIC),
            web.get("/api/live", _live),
            web.get(r"/api/stations/{station:\d{1,4}}/sound/" + START, _sound),
            *store_routes(stations.caches),
        ]
    )
    return app


async def _page(_request: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


async def _live(request: web.Request) -> web.StreamResponse:
    """Each page is sent what it lacks when it can take it, so a slow one holds up nothing and queues nothing."""
    stations, socket = request.app[STATIONS], web.WebSocketResponse(max_msg_size=LARGEST_REQUEST, compress=False)
    await socket.prepare(request)
    sent: dict[str, int] = {}
    changes, sent_at = None, 0.0
    with suppress(ConnectionError):
        while not socket.closed:
            if stations.changes != changes or time.monotonic() - sent_at > IDLE_S:
                changes, sent_at = stations.changes, time.monotonic()
                await socket.send_json({"stations": stations.view(sent)})
            with suppress(TimeoutError):
                await socket.receive(PUSH_S)
    return socket


async def _sound(request: web.Request) -> web.StreamResponse:
    feeds, station = request.app[STATIONS].feeds, int(request.match_info["station"])
    if station >= len(feeds):
        raise web.HTTPNotFound(text="no such station")
    try:
        return web.json_response(await asyncio.to_thread(feeds[station].sound, int(request.match_info["start_us"])))
    except InputError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None
