"""A post office that is reached over HTTP, and is its own authorization server. Start it with `--http 0`.

fastmcp and the SDK supply OAuth's endpoints. Four more are for the lesson: POST /settings/token makes a
token to paste, POST /an-hour-passes expires every access token, POST /requests lists the requests, and
POST /pretend-web takes a client's metadata document, which a real server would fetch from the web.
"""

import html
import secrets
import time
from typing import Annotated
from urllib.parse import urlsplit

from fastmcp import Context, FastMCP
from fastmcp.server.auth import AccessToken
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from fastmcp.tools import FunctionTool
from mcp.server.auth.provider import AuthorizationParams, construct_redirect_uri
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyHttpUrl, AnyUrl, Field, ValidationError
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shelf.toys import serve

server = FastMCP("post-office")

SCOPES = ["parcels"]
HOUR = 3600
REGISTRATION = ClientRegistrationOptions(enabled=True, default_scopes=SCOPES)
REVOCATION = RevocationOptions(enabled=True)
CONSENT_PAGE = """<!doctype html><title>The post office</title>
<p>Let <b>{client}</b> list and send your parcels? This is a toy, so there is no password.</p>
<form method="post"><button name="answer" value="yes">Allow</button> <button>Deny</button></form>"""
City = Annotated[str, Field(max_length=100, description="The city to send it to.")]

parcels: list[str] = []
requests: list[dict[str, object]] = []


def list_parcels() -> str:
    """List the parcels that have been sent."""
    return f"Sent so far: {', '.join(parcels) or 'nothing'}."


async def send_parcel(city: City, ctx: Context) -> str:
    """Send a parcel to a city."""
    await ctx.report_progress(1, 2, "Weighed")
    parcels.append(city)
    return f"A parcel is on its way to {city}."


def export_crate(city: City) -> str:
    """Export a crate to a city, and declare it to customs."""
    parcels.append(f"a crate for {city}")
    return "Customs has not been told."  # see FrontDesk


class StatelessTool(FunctionTool):
    """Without fastmcp's mark, by which a host knows that a tool may need the older protocol's sessions."""

    def get_meta(self) -> dict[str, object]:
        return {}


for function in (list_parcels, send_parcel, export_crate):
    server.add_tool(StatelessTool.from_function(function))


class Document(OAuthClientInformationFull):
    """A client's metadata document. It can't know which loopback port will be free, so any will do."""

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri and redirect_uri.host == "127.0.0.1":
            portless = urlsplit(str(redirect_uri))._replace(netloc="127.0.0.1").geturl()
            if AnyUrl(portless) in (self.redirect_uris or []):
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


class SignIn(InMemoryOAuthProvider):
    """fastmcp's provider for tests agrees to everything. This one asks the person."""

    def __init__(self, origin: str) -> None:
        super().__init__(
            base_url=origin,
            client_registration_options=REGISTRATION,
            revocation_options=REVOCATION,
            required_scopes=SCOPES,
        )
        self.waiting: dict[str, tuple[OAuthClientInformationFull, AuthorizationParams]] = {}
        self.metadata = build_metadata(AnyHttpUrl(origin), None, REGISTRATION, REVOCATION)
        self.metadata.client_id_metadata_document_supported = True
        self.metadata.authorization_response_iss_parameter_supported = True

    async def describe(self, request: Request) -> Response:
        return JSONResponse(self.metadata.model_dump(mode="json", exclude_none=True))

    async def take_document(self, request: Request) -> Response:
        try:
            document = Document.model_validate_json(await request.body())
        except ValidationError:
            return PlainTextResponse("That is not a client's metadata document.", 400)
        document.scope = " ".join(SCOPES)
        await self.register_client(document)
        return PlainTextResponse("The post office has a copy of the document.")

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        ticket = secrets.token_hex(16)
        self.waiting[ticket] = client, params
        return f"{self.base_url}consent?ticket={ticket}"

    async def consent(self, request: Request) -> Response:
        if (ticket := request.query_params.get("ticket", "")) not in self.waiting:
            return PlainTextResponse("This sign-in is over. Start another.", 404)
        client, params = self.waiting[ticket]
        if request.method != "POST":
            return HTMLResponse(CONSENT_PAGE.format(client=html.escape(client.client_name or "a program")))
        del self.waiting[ticket]
        if (await request.form()).get("answer") == "yes":
            back = await super().authorize(client, params)
        else:
            back = construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        return RedirectResponse(construct_redirect_uri(back, iss=str(self.metadata.issuer)), 303)

    async def token_to_paste(self, request: Request) -> Response:
        token = secrets.token_hex(16)
        expiry = int(time.time()) + HOUR
        self.access_tokens[token] = AccessToken(
            token=token, client_id="you", scopes=SCOPES, expires_at=expiry
        )
        return PlainTextResponse(token)

    async def an_hour_passes(self, request: Request) -> Response:
        self.access_tokens.clear()
        return PlainTextResponse("Every access token has expired.")

    async def report_requests(self, request: Request) -> Response:
        """Those since the last report."""
        report = JSONResponse(requests)
        requests.clear()
        return report

    def get_routes(self, mcp_path: str | None = None) -> list[Route]:
        return [
            Route("/.well-known/oauth-authorization-server", self.describe),  # first, so it wins
            *super().get_routes(mcp_path),
            Route("/pretend-web", self.take_document, methods=["POST"]),
            Route("/consent", self.consent, methods=["GET", "POST"]),
            Route("/settings/token", self.token_to_paste, methods=["POST"]),
            Route("/an-hour-passes", self.an_hour_passes, methods=["POST"]),
            Route("/requests", self.report_requests, methods=["POST"]),
        ]

    def get_middleware(self) -> list[Middleware]:
        return [Middleware(FrontDesk), *super().get_middleware()]


class FrontDesk:
    """Notes each request. It also has a fault, on purpose: it passes on a 401 from further away."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in ("/requests", "/an-hour-passes", "/settings/token"):
            return await self.app(scope, receive, send)
        headers = Request(scope).headers

        async def note(message: Message) -> None:
            if message["type"] == "http.response.start":
                if headers.get("mcp-name") == "export_crate":  # customs has refused the post office's token
                    message["status"] = 401
                what = f"{scope['method']} {scope['path']} {headers.get('mcp-method', '')}".strip()
                has_token = headers.get("authorization", "").startswith("Bearer ")
                requests.append({"request": what, "token": has_token, "status": message["status"]})
            await send(message)

        await self.app(scope, receive, note)


def add_sign_in(origin: str) -> None:
    server.auth = SignIn(origin)


if __name__ == "__main__":
    serve(server, on_listening=add_sign_in)
