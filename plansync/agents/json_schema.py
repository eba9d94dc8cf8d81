"""Building blocks of JSON Schema."""

from collections.abc import Sequence

from plansync.text import JsonObject

Schema = JsonObject

FILLED_TEXT: Schema = {"type": "string", "pattern": r"\S"}
AMOUNT: Schema = {"type": "number", "minimum": 0}


def optional(schema: Schema) -> Schema:
    """The same schema, but null passes too."""
    if "anyOf" in schema:
        return {"anyOf": [schema, {"type": "null"}]}
    return schema | {"type": [schema["type"], "null"]}


def described(schema: Schema, description: str | None) -> Schema:
    if description is None:
        return schema
    return schema | {"description": description}


def array_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def object_of(properties: dict[str, Schema], *, required: Sequence[str] = ()) -> Schema:
    schema: Schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(required)
    return schema


def any_case_of(words: Sequence[str]) -> Schema:
    """One of these words, in any letter case. The `enum` is there for those who read the schema."""
    alternatives = "|".join(_any_case_pattern(word) for word in words)
    return {
        "type": "string",
        "anyOf": [
            {"enum": [str(word) for word in words]},
            {"pattern": f"^(?:{alternatives})$"},
        ],
    }


def _any_case_pattern(word: str) -> str:
    """JSON Schema has no flag for this, so `low` becomes `[lL][oO][wW]`."""
    pattern = ""
    for character in word:
        if character.isalpha():
            pattern += f"[{character}{character.upper()}]"
        else:
            pattern += character
    return pattern
