"""Who may use the dashboard: its own page. Writing always needs the token, and reading does beyond this machine."""

import secrets
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from clickwatch.publish.sockets import is_loopback

COOKIE_S = 365 * 86_400
NEEDS_TOKEN = "open the address, with its token, that `clickwatch dashboard` printed"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def guard(token: str, private: bool) -> Middleware:
    """A `private` dashboard needs the token for reading too."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            address, origin = urlsplit(f"//{request.host}"), urlsplit(request.headers.get("Origin", ""))
            cookie = f"clickwatch-{address.port}"  # browsers share cookies between the ports of a host
        except ValueError:
            raise web.HTTPBadRequest(text="the Host or Origin is not an address") from None
        # Another site can point a name of its own at this machine, but has no token to go with it.
        if not private and not is_loopback(address.hostname or ""):
            raise web.HTTPForbidden(text="open the dashboard as 127.0.0.1 or localhost, or give it a token")
        foreign = "Origin" in request.headers and origin.netloc != address.netloc
        if foreign or (request.path != "/" and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")):
            raise web.HTTPForbidden(text="other sites may not use the dashboard")
        if request.path == "/" and _is(request.query.get("token", ""), token):
            response = web.Response(status=303, headers={"Location": "./"})
            response.set_cookie(cookie, token, max_age=COOKIE_S, httponly=True, samesite="Lax")
            return response
        if (private or request.method not in ("GET", "HEAD")) and not _is(request.cookies.get(cookie, ""), token):
            raise web.HTTPForbidden(text=NEEDS_TOKEN)
        return await handler(request)

    return check


def _is(given: str, token: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, token)
