"""The subset of JSON Schema that OpenAI's strict mode accepts."""

from jsonschema import Draft202012Validator

KEYWORDS = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"enum", "minLength", "maxLength"},
    "number": set(),
    "integer": {"minimum", "maximum"},
    "boolean": set(),
    "null": set(),
}
MOST_LEVELS = 10
_checked = []


def assert_strict(schema):
    if schema not in _checked:
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
        _assert_node(schema, 1)
        _checked.append(schema)


def _assert_node(node, level):
    keywords = set(node) - {"description"}
    if "anyOf" in node:
        assert keywords == {"anyOf"}
        children = node["anyOf"]
    else:
        assert keywords - {"type"} <= KEYWORDS[node["type"]]
        children = [node["items"]] if node["type"] == "array" else []
    if node.get("type") == "object":
        assert level <= MOST_LEVELS
        assert node["additionalProperties"] is False
        assert node["required"] == list(node["properties"]) != []
        children, level = node["properties"].values(), level + 1
    if "enum" in node:
        assert len(set(node["enum"])) == len(node["enum"]) > 0
    for child in children:
        _assert_node(child, level)
