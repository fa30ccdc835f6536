"""The dashboard's addresses."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from clickwatch.values.errors import InputError
from clickwatch.web import edits, history, review
from clickwatch.web.guard import add_headers, guard
from clickwatch.web.stations import Stations

STATIC = Path(__file__).with_name("static")
STATIONS = web.AppKey("stations", Stations)
LARGEST_REQUEST = 16 * 1024
PUSH_S, IDLE_S = 0.1, 1
STORE, START = r"/api/stores/{store:\d{1,4}}", r"{start_us:-?\d{1,18}}"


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
            web.get(STORE + r"/history/{days:\d{1,4}}", _answering(history.history)),
            web.get(STORE + r"/history/{days:\d{1,4}}/" + START, _answering(history.history)),
            web.get(f"{STORE}/day/{START}", _answering(history.day)),
            web.get(f"{STORE}/bin/{START}", _answering(review.five_minutes)),
            web.get(f"{STORE}/gallery", _answering(review.gallery)),
            web.get(f"{STORE}/log", _answering(review.log)),
            web.get(f"{STORE}/clip/{START}/{{label}}", _clip),
            web.post(f"{STORE}/{{topic:{'|'.join(edits.FORMS)}}}", _save),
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


async def _from_store(request: web.Request, job: Callable[..., Any], **more: Any) -> Any:
    """Calls the job off the event loop, with the store's summary and the named parts of the address."""
    parts = {name: text if name in ("label", "topic") else int(text) for name, text in request.match_info.items()}
    caches, store = request.app[STATIONS].caches, int(parts.pop("store"))
    if store >= len(caches):
        raise web.HTTPNotFound(text="no such store")
    try:
        return await asyncio.to_thread(lambda: job(caches[store].summary(), **parts, **more))
    except InputError as error:
        raise web.HTTPBadRequest(text=str(error)) from None


def _answering(job: Callable[..., Any]) -> Handler:
    async def answer(request: web.Request) -> web.StreamResponse:
        return web.json_response(await _from_store(request, job))

    return answer


async def _clip(request: web.Request) -> web.StreamResponse:
    return web.Response(body=await _from_store(request, review.slowed_clip), content_type="audio/wav")


async def _save(request: web.Request) -> web.StreamResponse:
    if request.content_type != "application/json":  # which no other site can send without asking first
        raise web.HTTPUnsupportedMediaType(text="send application/json")
    return web.json_response(await _from_store(request, edits.save, body=await request.read()))
