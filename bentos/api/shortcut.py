"""Takes `POST /v1/tasks` straight to its handler.

BentoML's router and then FastAPI's each search every route, which costs more than all the rest
of accepting a task. The route stays declared, for the OpenAPI document and for other methods.
"""

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from shokado.bentos.api.errors import handle_error
from shokado.bentos.api.routes.tasks import submit


class SubmitDirectly:
    """Goes inside `CheckAccess`, which names the caller."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] != "/v1/tasks":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response: Response = await submit(request, scope["caller"])
        except Exception as error:
            response = await handle_error(request, error)
        await response(scope, receive, send)
