"""Counts the types that the Zigbee models get, and lists what is left out.

    python -m benchmarks.device_types definitions.json.gz

The file is a JSON list of the definitions of zigbee-herdsman-converters (MIT), each with its `exposes`.
"""

import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path

from heartbeat.devices.exposes import sensors_of
from heartbeat.values.types import SAFETY_TYPES, TYPES

NEAR_MISS = re.compile(r"leak|flood|smoke|gas|monoxide|^co(_|$)|batt|alarm|rain|fire")
SAFETY_MODEL = re.compile(
    r"(?i)water leak|flood (sensor|detector)|smoke|(gas|heat) (leak|sensor|detector|alarm)|monoxide"
)


def main(path: Path) -> None:
    models = json.loads(gzip.decompress(path.read_bytes()))
    certain, guessed, several, left_out = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
    settings, untyped, doubtful = [], 0, []
    for model in models:
        sensors = sensors_of(model["exposes"], model["description"])
        types = {sensor.type for sensor in sensors if not sensor.guessed}
        certain.update(types)
        guessed.update({sensor.type for sensor in sensors} - types)
        several.update({sensor.type for sensor in sensors if sensor.channel_name and not sensor.guessed})
        untyped += not sensors
        used = {sensor.source for sensor in sensors if sensor.type != "on"}
        for expose in (each for top in model["exposes"] for each in top.get("features", [top])):
            settable = expose.get("access", 0) & 2
            if expose.get("property") in used and settable:
                settings.append(f"{model['model']}: {expose['property']}")
            elif expose.get("property") not in used and not settable and NEAR_MISS.search(expose.get("name", "")):
                left_out[f"{expose['name']} ({expose['type']})"] += 1
        if SAFETY_MODEL.search(model["description"]) and types.isdisjoint(SAFETY_TYPES):
            guesses = sorted({sensor.type for sensor in sensors if sensor.guessed})
            doubtful.append(f"{model['model']} ({model['description'][:50]}): guessed {guesses}")
    print(f"{len(models)} models; {untyped} have no type but `online`\n\n{'type':16}models  guessed  several channels")
    for kind in TYPES[:-1]:
        print(f"{kind:16}{certain[kind]:6}{guessed[kind]:9}{several[kind]:18}")
    print("\nTaken although marked as settable:", *settings, sep="\n  ")
    print("\nDescribed as a safety sensor, with no certain type:", *doubtful, sep="\n  ")
    print("\nReadings left out:", ", ".join(f"{name} {count}" for name, count in left_out.most_common()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
