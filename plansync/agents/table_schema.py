"""The JSON Schema that follows from a table of fields."""

from itertools import product
from typing import assert_never

from plansync.agents.json_schema import (
    AMOUNT,
    FILLED_TEXT,
    Schema,
    any_case_of,
    array_of,
    described,
    object_of,
    optional,
)
from plansync.results.fields import (
    Amount,
    AnyMapping,
    Boolean,
    Choice,
    Field,
    FieldType,
    Group,
    Integer,
    Item,
    ListOf,
    Text,
)


def schema_of_table(table: Group) -> Schema:
    properties = {}
    required = []
    key_choices = []  # A required field with aliases may stand under any of its keys.
    for field in table.fields:
        properties.update(_properties_of(field))
        if field.is_required and field.aliases:
            key_choices.append(field.keys)
        elif field.is_required:
            required.append(field.name)

    schema = object_of(properties, required=required)
    if key_choices:
        schema["anyOf"] = [{"required": list(keys)} for keys in product(*key_choices)]
    return schema


def _properties_of(field: Field) -> dict[str, Schema]:
    schema = _schema_of_field(field)
    properties = {field.name: schema}
    for alias in field.aliases:
        properties[alias] = described(schema, f"The same field as {field.name}.")
    return properties


def _schema_of_field(field: Field) -> Schema:
    if not field.is_required:
        schema = optional(_schema_of_type(field.type))
    elif isinstance(field.type, Text):
        schema = FILLED_TEXT
    else:
        schema = _schema_of_type(field.type)
    return described(schema, field.description)


def _schema_of_type(field_type: FieldType) -> Schema:
    match field_type:
        case Text():
            return {"type": "string"}
        case Choice():
            return any_case_of(field_type.words)
        case Boolean():
            return {"type": "boolean"}
        case Integer():
            if field_type.minimum is None:
                return {"type": "integer"}
            return {"type": "integer", "minimum": field_type.minimum}
        case Amount():
            return AMOUNT
        case AnyMapping():
            return {"type": "object"}
        case ListOf():
            return array_of(_schema_of_type(field_type.item))
        case Group():
            return schema_of_table(field_type)
        case Item():
            return _schema_of_item(field_type)
        case _:
            assert_never(field_type)


def _schema_of_item(item: Item) -> Schema:
    properties = {item.main.name: FILLED_TEXT}
    for field in item.others:
        properties[field.name] = _schema_of_field(field)
    as_mapping = object_of(properties, required=[item.main.name])
    return {"anyOf": [FILLED_TEXT, as_mapping]}
