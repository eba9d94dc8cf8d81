"""The board's server. It answers only its own page, on this machine."""

import logging
import secrets
import socket
from collections.abc import Callable

from flask import Flask, Response, abort, jsonify, request
from werkzeug.serving import make_server

from plansync.api import Project
from plansync.board.screens import Screens
from plansync.core.errors import PlansyncError, UsageError, explain
from plansync.reports.last_run import about_stopping

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REFUSED = 409


class Server:
    def __init__(self, project: Project, port: int) -> None:
        project.status()  # It refuses a folder that has no plan.
        self._project = project
        self._screens = Screens(project)
        self._token = secrets.token_urlsafe(24)
        try:
            self._socket = socket.create_server((_HOST, port))
        except (OSError, OverflowError) as error:
            cause = explain(error) if isinstance(error, OSError) else error
            raise UsageError(f"Port {port} cannot be used: {cause} Try --port 0.") from error
        self._port = self._socket.getsockname()[1]
        self._host = f"{_HOST}:{self._port}"
        self.address = f"http://{self._host}/{self._token}/"

    def serve(self) -> None:
        """Until Ctrl-C."""
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log would show the token.
        with self._socket:
            listening = self._socket.fileno()
            make_server(_HOST, self._port, self._app(), threaded=True, fd=listening).serve_forever()

    def _app(self) -> Flask:
        home = f"/{self._token}/"
        app = Flask(__name__, static_url_path=f"{home}static")
        app.before_request(self._refuse_strangers)
        app.after_request(_with_our_headers)
        app.add_url_rule(home, view_func=self._page)
        app.add_url_rule(f"{home}version", view_func=self._screens.version)
        app.add_url_rule(f"{home}act", view_func=self._act, methods=["POST"])
        return app

    def _refuse_strangers(self) -> None:
        """Any web site can have a browser send requests to this machine."""
        token = request.path.split("/")[1]
        is_ours = secrets.compare_digest(token.encode(), self._token.encode())
        origin = request.headers.get("Origin", f"http://{self._host}")
        if not (is_ours and request.host == self._host and origin == f"http://{self._host}"):
            abort(403)

    def _page(self) -> str:
        return self._screens.page(request.args)

    def _act(self) -> tuple[Response, int]:
        project = self._project
        task = request.form.get("task", "")
        note = request.form.get("note") or None
        actions: dict[str, Callable[[], str]] = {
            "approve": lambda: str(project.approve(task)),
            "undo": lambda: str(project.undo(task, note=note)),
            "reopen": lambda: project.reopen(task, note=note).message,
            "done": lambda: project.done(task, note=note).message,
            "stop": lambda: about_stopping(project.stop()),
        }
        action = actions.get(request.form.get("action", "")) or abort(400)
        try:
            return jsonify(message=action()), 200
        except PlansyncError as error:
            return jsonify(message=str(error)), _REFUSED


def _with_our_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
