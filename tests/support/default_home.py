"""Sets up the default home with the real `init`."""

import time
from concurrent.futures import ThreadPoolExecutor

import yaml


def accept_essentials(installation, gateway):
    """Runs `init --accept-essentials` on a simulated Zigbee2MQTT, and takes out the page, whose port is fixed."""
    flags = ("--broker", installation.broker.url, "--zigbee2mqtt", gateway.base_topic, "--accept-essentials")
    with ThreadPoolExecutor(1) as pool:
        init = pool.submit(installation.run, "init", *flags)
        while not init.done():
            gateway.sync()
            time.sleep(0.05)
    init.result()
    text = installation.config_path.read_text()
    [(key, value)] = [(key, value) for key, value in yaml.compose(text).value if key.value == "web"]
    installation.config_path.write_text(text[: key.start_mark.index] + text[value.end_mark.index :])
