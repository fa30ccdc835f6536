"""The addresses that read a store, and add to it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, ValidationError, validate_call

from clickwatch.results.summary import SummaryCache
from clickwatch.values.errors import InputError
from clickwatch.web import edits, evidence, history, review
from clickwatch.web.answers import refusal

STORE = r"/api/stores/{store:\d{1,4}}"
ITEM = "{kind}/{start_us}/{which}"


def store_routes(caches: Sequence[SummaryCache]) -> list[web.RouteDef]:
    async def from_store(request: web.Request, job: Callable[..., Any], **more: Any) -> Any:
        """Calls the job off the event loop, with the store's summary and the named parts of the address."""
        parts = {**request.query, **request.match_info, **more}
        if (store := int(parts.pop("store"))) >= len(caches):
            raise web.HTTPNotFound(text="no such store")
        try:
            return await asyncio.to_thread(lambda: job(caches[store].summary(), **parts))
        except ValidationError as error:
            raise web.HTTPBadRequest(text=str(refusal(error))) from None
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    def get(path: str, job: Callable[..., Any], respond: Callable = _json) -> web.RouteDef:
        checked = _checking(job)

        async def answer(request: web.Request) -> web.StreamResponse:
            return respond(request, await from_store(request, checked))

        return web.get(f"{STORE}/{path}", answer)

    async def post(request: web.Request) -> web.StreamResponse:
        if request.content_type != "application/json":  # which no other site can send without asking first
            raise web.HTTPUnsupportedMediaType(text="send application/json")
        return web.json_response(await from_store(request, save, body=await request.read()))

    save = _checking(edits.save)
    return [
        get("history/{days}", history.history),
        get("history/{days}/{start_us}", history.history),
        get("day/{start_us}", history.day),
        get("bin/{start_us}", review.five_minutes),
        get("gallery", review.gallery),
        get("log", review.log),
        get("queue", review.queue),
        get("checks", review.checks),
        get(f"item/{ITEM}", evidence.item),
        get(f"sound/{ITEM}", evidence.sound, _wav),
        web.post(f"{STORE}/{{topic:{'|'.join(edits.FORMS)}}}", post),
    ]


def _checking(job: Callable[..., Any]) -> Callable[..., Any]:
    """Turns the texts of an address into the types that the job declares."""
    return validate_call(job, config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[call-overload]


def _json(_request: web.Request, answer: Any) -> web.Response:
    return web.json_response(answer)


def _wav(request: web.Request, body: bytes) -> web.Response:
    """Browsers seek only in audio that they can ask for in parts."""
    headers = {"Accept-Ranges": "bytes", "Content-Type": "audio/wav"}
    if "Range" not in request.headers:
        return web.Response(body=body, headers=headers)
    try:
        wanted = range(len(body))[request.http_range]
    except ValueError:
        wanted = range(0)
    if not wanted:
        raise web.HTTPRequestRangeNotSatisfiable(headers={"Content-Range": f"bytes */{len(body)}"})
    headers["Content-Range"] = f"bytes {wanted[0]}-{wanted[-1]}/{len(body)}"
    return web.Response(status=206, body=body[wanted.start : wanted.stop], headers=headers)
