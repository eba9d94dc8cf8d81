"""Session data in the report's own schema. Fields that the schema does not have are kept."""

from typing import Any

from plansync.errors import InvalidInput
from plansync.feedback.session import Call, Exchange, Problem, Session
from plansync.results.fields import MAX_NUMBER

NAME = "session data"

_MOST_REPORTED = 20
_KINDS: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "a number": (int, float),
    "a list": (list,),
    "a mapping": (dict,),
}


class _Reader:
    def __init__(self, session: Session) -> None:
        self.session, self.problems = session, list[str]()

    def take(self, fields: dict[str, Any], where: str, name: str, kind: str) -> Any:
        """Remove a field from `fields`. It may be null or absent."""
        value = fields.pop(name, None)
        if kind == "text" and type(value) in (
            int,
            float,
            bool,
        ):  # In YAML, a prompt may be `1` or `true`.
            return str(value).lower()
        if value is None or (
            type(value) in _KINDS[kind] and not (kind == "a number" and not 0 <= value < MAX_NUMBER)
        ):
            return value
        self.problems.append(f"{where}{name} must be {kind}")
        return None

    def text(self, fields: dict[str, Any], where: str, name: str) -> Any:
        return self.session.scrubber.data(self.take(fields, where, name, "text"))

    def rest(self, fields: dict[str, Any]) -> Any:
        return self.session.scrubber.data(fields) or None

    def items(
        self, fields: dict[str, Any], where: str, name: str
    ) -> list[tuple[dict[str, Any], str]]:
        given = self.take(fields, where, name, "a list") or []
        given = [
            {"message": item} if isinstance(item, str) and name == "errors" else item
            for item in given
        ]
        self.problems += [
            f"{where}{name}[{n}] must be a mapping"
            for n, item in enumerate(given)
            if not isinstance(item, dict)
        ]
        return [
            (item, f"{where}{name}[{n}].") for n, item in enumerate(given) if isinstance(item, dict)
        ]

    def exchange(self, fields: dict[str, Any], where: str) -> Exchange:
        if "user_prompt" not in fields:
            self.problems.append(f"{where}user_prompt is missing")
        pack, reply = self.session.pack, self.take(fields, where, "assistant_response", "text")
        calls = [self.call(*item) for item in self.items(fields, where, "tool_calls")]
        last_call = "unanswered" if not calls else "failed call" if calls[-1].error else "call"
        return Exchange(
            pack(self.take(fields, where, "user_prompt", "text")),
            self.text(fields, where, "timestamp"),
            [pack(reply)] if reply else [],
            calls,
            self.take(fields, where, "input_tokens_estimate", "a number"),
            self.take(fields, where, "output_tokens_estimate", "a number"),
            self.take(fields, where, "exchange_duration_ms", "a number"),
            "reply" if reply else last_call,
            self.rest(fields),
        )

    def call(self, fields: dict[str, Any], where: str) -> Call:
        name, parameters = self.text(fields, where, "name") or "", fields.pop("parameters", None)
        if not name.strip():
            self.problems.append(f"{where}name is missing")
        if parameters is None:
            self.problems.append(f"{where}parameters is missing")
        result, error = (fields.pop(key, None) for key in ("result", "error"))
        return Call(
            name,
            self.session.pack(parameters),
            self.text(fields, where, "timestamp"),
            None if result is None else self.session.pack(result),
            None if error is None else self.session.pack(error),
            self.take(fields, where, "duration_ms", "a number"),
            self.take(fields, where, "retry_count", "a number") or 0,
            self.rest(fields),
        )

    def error(self, fields: dict[str, Any], where: str) -> Problem:
        return Problem(
            self.text(fields, where, "type") or "Error",
            self.session.pack(self.take(fields, where, "message", "text")),
            self.session.scrubber.data(fields.pop("context", {})),
            self.text(fields, where, "timestamp"),
            self.rest(fields),
        )


def read(data: Any, session: Session) -> None:
    """Uses up `data`. Raises InvalidInput that names everything which is missing."""
    reader = _Reader(session)
    if not isinstance(data, dict) or not data.get("exchanges"):
        raise InvalidInput(
            "The input has no exchanges, and a summary is not enough for a report. "
            "Send a Claude Code, Codex or "
            "Copilot CLI transcript, or data as `plansync schema session` describes it.",
            code="incomplete",
        )
    metadata = reader.take(data, "", "metadata", "a mapping") or {}
    session.metadata = {
        name: reader.take(metadata, "metadata.", name, "text") for name in session.metadata
    } | metadata
    session.environment |= reader.take(data, "", "environment", "a mapping") or {}
    session.exchanges = [reader.exchange(*item) for item in reader.items(data, "", "exchanges")]
    session.errors = [reader.error(*item) for item in reader.items(data, "", "errors")]
    session.debug_logs = session.scrubber.data(reader.take(data, "", "debug_logs", "a list") or [])
    data.pop("statistics", None)
    session.extra = reader.rest(data) or {}
    if problems := reader.problems:
        more = (
            f"; and {len(problems) - _MOST_REPORTED} more" if len(problems) > _MOST_REPORTED else ""
        )
        listed = "; ".join(problems[:_MOST_REPORTED])
        message = f"The session data is incomplete: {listed}{more}. See `plansync schema session`."
        raise InvalidInput(message, code="incomplete")
