"""The gateway's OpenAPI file, and a check that JSON is as it says, with no field left undescribed."""

import json
from importlib.resources import files

OPENAPI = json.loads(files("hushwave_provider.gateway").joinpath("openapi.json").read_text())
SCHEMAS = OPENAPI["components"]["schemas"]
TYPES = {"string": [str], "integer": [int], "number": [int, float], "boolean": [bool], "null": [type(None)]}
TYPES |= {"array": [list], "object": [dict]}


def fits(value, schema):
    if "$ref" in schema:
        return fits(value, SCHEMAS[schema["$ref"].rpartition("/")[2]])
    if "oneOf" in schema:
        return sum(fits(value, each) for each in schema["oneOf"]) == 1
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    if not any(type(value) in TYPES[kind] for kind in kinds) or value not in schema.get("enum", [value]):
        return False
    if isinstance(value, dict) and (fields := schema.get("properties")):
        return {*schema["required"]} <= {*value} <= {*fields} and all(fits(value[name], fields[name]) for name in value)
    return not isinstance(value, list) or all(fits(each, schema["items"]) for each in value)
