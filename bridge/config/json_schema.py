"""config.yaml as JSON Schema, for editors. It is made from the rules that load the file."""

import json

from bridge.config.load import CONFIG


def json_schema() -> str:
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "heartbeat2mqtt config.yaml"}
    return json.dumps(header | CONFIG.json_schema, indent=1) + "\n"
