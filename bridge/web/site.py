"""The addresses of the page. A GET shows a view, and a POST does an action.

They all lie in one folder, and every link is relative. So the page works under any path, such as that of ingress.
"""

import re
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from importlib.resources import files

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from bridge.config.settings import WebSettings
from bridge.intake.adapter import Services
from bridge.operations.table import Data, RequestError
from bridge.store.key_value import KeyValueStore
from bridge.util.http_server import Server
from bridge.web.actions import ACTIONS, FormAction
from bridge.web.client import Fields, OperationsClient, Page
from bridge.web.guards import SESSION_LENGTH, Guards, Logins, TooManyTries
from bridge.web.rendering import Renderer
from bridge.web.sentences import Sentences
from bridge.web.views import add, check, devices, jobs, notifications, now

MAX_CONNECTIONS = 32
MAX_A_SECOND = 100
MAX_CLIENT_TIME = timedelta(seconds=15)
MAX_BODY_BYTES = 64 * 1024

View = Callable[[OperationsClient, Fields], Awaitable[Page]]

VIEWS: dict[str, View] = {
    "": now.show,
    "check": check.show,
    "check-chart": check.show_chart,
    "check-backtest": check.show_backtest,
    "check-edit": check.show_form,
    "suggestions": add.show_suggestions,
    "suggestion-chart": add.show_chart,
    "recipes": add.show_recipes,
    "recipe": add.show_recipe,
    "recipe-preview": add.show_preview,
    "devices": devices.show,
    "device": devices.show_one,
    "jobs": jobs.show,
    "job-edit": jobs.show_form,
    "services": check.show_services,
    "notifications": notifications.show,
    "lately": notifications.show_lately,
}
_FILES = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
_CONTENTS = {name: (files("bridge.web") / "static" / name).read_bytes() for name in _FILES}
_STATUSES = {"invalid": 400, "refused": 403, "not_found": 404, "too_many": 429, "unavailable": 503}


class Site:
    def __init__(self, services: Services, sentences: Sentences, settings: WebSettings, supervisor: str | None) -> None:
        self._client = OperationsClient(services, sentences)
        self._logins = None
        if settings.password and not supervisor:  # under ingress, Home Assistant has signed the user in
            self._logins = Logins(services.clock, settings.password, KeyValueStore(services.database, "web"))
        self._renderer = Renderer(services.clock, services.current_config, has_password=self._logins is not None)
        # A browser shares its cookies among all ports of a host.
        self._cookie_name = f"heartbeat2mqtt_{settings.port}"
        self.server = Server(
            clock=services.clock,
            app=Guards(self._app(), settings, ingress=supervisor is not None),
            max_connections=MAX_CONNECTIONS,
            max_a_second=MAX_A_SECOND,
            max_client_time=MAX_CLIENT_TIME,
            max_body_bytes=MAX_BODY_BYTES,
            only_from=supervisor,
        )

    def _app(self) -> Starlette:
        routes = [Route(f"/{name}", partial(_file, name)) for name in _FILES]
        routes += [Route(f"/{name}", partial(self._show, view)) for name, view in VIEWS.items()]
        routes += [Route(f"/{name}", partial(self._act, action), methods=["POST"]) for name, action in ACTIONS.items()]
        if self._logins:
            routes.append(Route("/sign-in", partial(self._sign_in, self._logins), methods=["POST"]))
            routes.append(Route("/sign-out", partial(self._sign_out, self._logins), methods=["POST"]))
            routes.append(Route("/sign-in", lambda request: RedirectResponse("./", 303)))
        app = Starlette(routes=routes)
        app.router.redirect_slashes = False
        return app

    async def _show(self, view: View, request: Request) -> Response:
        if not self._is_signed_in(request):
            wanted = f"{request.scope['path'][1:]}?{request.query_params}".removesuffix("?")
            return await self._sign_in_form(None, 401, wanted)
        try:
            return HTMLResponse(await self._renderer.render(await view(self._client, request.query_params)))
        except RequestError as error:
            return await self._error(request, error)

    async def _act(self, action: FormAction, request: Request) -> Response:
        if not self._is_signed_in(request):
            return await self._sign_in_form(None, 401, action.view)
        form = await _form(request)
        try:
            data = await action.perform(self._client, form)
        except RequestError as error:
            return await self._error(request, error)
        message = " ".join([action.done, *map(self._renderer.sentence, data.get("warnings", ()))])
        view = _own_view(form.get("next") or ("jobs" if data.get("kind") == "job" else action.view))
        if not _wants_json(request):
            return RedirectResponse(view, 303)
        return JSONResponse({"message": message, "view": view, "undo": _undo(action, form, data)})

    async def _error(self, request: Request, error: RequestError) -> Response:
        message, status = self._renderer.sentence(str(error)), _STATUSES.get(error.code, 500)
        if _wants_json(request):
            return JSONResponse({"message": message}, status)
        return HTMLResponse(await self._renderer.render(Page("error", {"message": message})), status)

    def _is_signed_in(self, request: Request) -> bool:
        return self._logins is None or self._logins.is_valid(request.cookies.get(self._cookie_name, ""))

    async def _sign_in(self, logins: Logins, request: Request) -> Response:
        form = await _form(request)
        wanted = form.get("next", "")
        try:
            cookie = logins.sign_in(form.get("password", ""), request.client.host if request.client else "")
        except TooManyTries as error:
            return await self._sign_in_form(str(error), 429, wanted)
        if cookie is None:
            return await self._sign_in_form("That is not the password.", 401, wanted)
        response = RedirectResponse(_own_view(wanted), 303)
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            self._cookie_name, cookie, int(SESSION_LENGTH.total_seconds()), secure=secure, httponly=True
        )
        return response

    async def _sign_out(self, logins: Logins, request: Request) -> Response:
        logins.sign_out(request.cookies.get(self._cookie_name, ""))
        response = RedirectResponse("./", 303)
        response.delete_cookie(self._cookie_name)
        return response

    async def _sign_in_form(self, message: str | None, status: int, wanted: str) -> Response:
        page = Page("sign_in", {"message": message, "next": _own_view(wanted)})
        return HTMLResponse(await self._renderer.render(page), status)


def _own_view(address: str) -> str:
    """Returns the address if it is that of a view, and else that of Now, so that no link can lead elsewhere."""
    found = re.fullmatch(r"([a-z-]+)(\?[!-~]*)?", address)
    return address if found and found[1] in VIEWS else "./"


def _undo(action: FormAction, form: Fields, data: Data) -> Data | None:
    fields = {"id": data.get("id", ""), "kind": data.get("kind", ""), "key": form.get("key", "")}
    return {"action": action.undo, "fields": fields} if action.undo else None


async def _file(name: str, request: Request) -> Response:
    return Response(_CONTENTS[name], media_type=_FILES[name])


async def _form(request: Request) -> Fields:
    return Fields((await request.body()).decode(errors="replace"))


def _wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"
