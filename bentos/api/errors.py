"""Refusals as HTTP responses: RFC 9457, or a vendor's own shape on its routes."""

import asyncio
import contextlib
import logging

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from shokado.bentos.api.metrics import count_refusal
from shokado.bentos.api.vendors import Vendor, vendor_error, vendor_of
from shokado.functions.runtime.runners import shortage
from shokado.specs.refusals import Code, Refusal

RETRY_AFTER_S = 2
_CODE_OF_STATUS: dict[int, Code] = {404: "not_found", 405: "wrong_method"}
log = logging.getLogger("shokado")


def refusal_response(refusal: Refusal, path: str, vendor: Vendor | None = None) -> JSONResponse:
    count_refusal(refusal.code)
    wait_s = RETRY_AFTER_S if refusal.retry_after_s is None else refusal.retry_after_s
    headers = {"Retry-After": str(wait_s)} if refusal.retryable else {}
    if refusal.code == "unauthorized":
        headers["WWW-Authenticate"] = "Bearer"
    if vendor := vendor or vendor_of(path):
        return JSONResponse(vendor_error(vendor, refusal), refusal.status, headers)
    return JSONResponse(refusal.to_problem(), refusal.status, headers, "application/problem+json")


def to_refusal(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return Refusal("bad_request", f"The request is not valid: {faults}.", "Correct it.")
    if isinstance(error, ClientDisconnect):
        return Refusal("cancelled", "The upload stopped part of the way.", "Send it again.")
    if refusal := shortage(error):
        return refusal
    log.error("A request failed", exc_info=error)
    return Refusal(
        "internal",
        f"The server failed with {type(error).__name__}.",
        "Please report it; the server's log has the details.",
    )


def handle_errors(app: FastAPI) -> None:
    kinds = (Refusal, RequestValidationError, HTTPException, ClientDisconnect, OSError, Exception)
    for kind in kinds:
        app.add_exception_handler(kind, handle_error)


async def handle_error(request: Request, error: Exception) -> JSONResponse:
    for upload in request.scope.pop("uploads", ()):
        # Where a store is down, retention deletes it later.
        with contextlib.suppress(Refusal, OSError):
            await asyncio.to_thread(upload.take_back)
    if isinstance(error, HTTPException):
        code = _CODE_OF_STATUS.get(error.status_code, "bad_request")
        refusal = Refusal(code, f"{error.detail}.", "See /openapi.json for the routes.")
        response = refusal_response(refusal, request.scope["path"])
        response.headers.update(error.headers or {})
        return response
    return refusal_response(to_refusal(error), request.scope["path"])
