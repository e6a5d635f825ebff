"""The addresses of the page. A GET shows a view, and a POST does an action.

They all lie in one folder, and every link is relative. So the page works under any path, such as that of ingress.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from bridge.config.current import CurrentConfig
from bridge.config.web import WebSettings
from bridge.operations.table import Operations, RequestError
from bridge.web.actions import ACTIONS, FormAction
from bridge.web.client import Fields, OperationsClient
from bridge.web.guards import Guards
from bridge.web.logins import SESSION_LENGTH, Logins, TooManyTries
from bridge.web.rendering import Page, Renderer
from bridge.web.server import Server
from bridge.web.views import check, devices, jobs, now, suggestions
from cron.clock import Clock

View = Callable[[OperationsClient, Fields], Awaitable[Page]]

VIEWS: dict[str, View] = {
    "": now.show,
    "check": check.show,
    "check-chart": check.show_chart,
    "check-backtest": check.show_backtest,
    "suggestions": suggestions.show,
    "suggestion-chart": suggestions.show_chart,
    "devices": devices.show,
    "jobs": jobs.show,
}
_FILES = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
_CONTENTS = {name: (files("bridge.web") / "static" / name).read_bytes() for name in _FILES}
_STATUSES = {"invalid": 400, "refused": 403, "not_found": 404, "too_many": 429, "unavailable": 503}


def build_server(
    clock: Clock,
    current_config: CurrentConfig,
    operations: Operations,
    settings: WebSettings,
    session_key: str,
    supervisor: str | None,
) -> Server:
    """Under ingress, Home Assistant has signed the user in."""
    logins = Logins(clock, settings.password, session_key) if settings.password and not supervisor else None
    renderer = Renderer(clock, current_config, has_password=logins is not None)
    # A browser shares its cookies among all ports of a host.
    site = Site(
        OperationsClient(clock, current_config, operations), renderer, logins, f"heartbeat2mqtt_{settings.port}"
    )
    return Server(clock, Guards(site.app(), settings, ingress=supervisor is not None), supervisor)


class Site:
    def __init__(self, client: OperationsClient, renderer: Renderer, logins: Logins | None, cookie_name: str) -> None:
        self._client = client
        self._renderer = renderer
        self._logins = logins
        self._cookie_name = cookie_name

    def app(self) -> Starlette:
        routes = [Route(f"/{name}", partial(_file, name)) for name in _FILES]
        routes += [Route(f"/{name}", partial(self._show, view)) for name, view in VIEWS.items()]
        routes += [Route(f"/{name}", partial(self._act, action), methods=["POST"]) for name, action in ACTIONS.items()]
        if self._logins:
            routes.append(Route("/sign-in", partial(self._sign_in, self._logins), methods=["POST"]))
            routes.append(Route("/sign-out", self._sign_out, methods=["POST"]))
        app = Starlette(routes=routes)
        app.router.redirect_slashes = False
        return app

    async def _show(self, view: View, request: Request) -> Response:
        if not self._is_signed_in(request):
            return await self._sign_in_form(None, 401)
        try:
            return HTMLResponse(await self._renderer.render(await view(self._client, request.query_params)))
        except RequestError as error:
            return await self._error(request, error)

    async def _act(self, action: FormAction, request: Request) -> Response:
        if not self._is_signed_in(request):
            return await self._sign_in_form(None, 401)
        try:
            data = await action.perform(self._client, await _form(request))
        except RequestError as error:
            return await self._error(request, error)
        message = " ".join([action.done, *map(self._renderer.sentence, data.get("warnings", ()))])
        return JSONResponse({"message": message}) if _wants_json(request) else RedirectResponse(action.view, 303)

    async def _error(self, request: Request, error: RequestError) -> Response:
        message, status = self._renderer.sentence(str(error)), _STATUSES.get(error.code, 500)
        if _wants_json(request):
            return JSONResponse({"message": message}, status)
        return HTMLResponse(await self._renderer.render(Page("error", {"message": message})), status)

    def _is_signed_in(self, request: Request) -> bool:
        return self._logins is None or self._logins.is_valid(request.cookies.get(self._cookie_name, ""))

    async def _sign_in(self, logins: Logins, request: Request) -> Response:
        form = await _form(request)
        try:
            cookie = logins.sign_in(form.get("password", ""), request.client.host if request.client else "")
        except TooManyTries as error:
            return await self._sign_in_form(str(error), 429)
        if cookie is None:
            return await self._sign_in_form("That is not the password.", 401)
        response = RedirectResponse("./", 303)
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            self._cookie_name, cookie, int(SESSION_LENGTH.total_seconds()), secure=secure, httponly=True
        )
        return response

    async def _sign_out(self, request: Request) -> Response:
        response = RedirectResponse("./", 303)
        response.delete_cookie(self._cookie_name)
        return response

    async def _sign_in_form(self, message: str | None, status: int) -> Response:
        return HTMLResponse(await self._renderer.render(Page("sign_in", {"message": message})), status)


async def _file(name: str, request: Request) -> Response:
    return Response(_CONTENTS[name], media_type=_FILES[name])


async def _form(request: Request) -> Fields:
    return dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))


def _wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"
