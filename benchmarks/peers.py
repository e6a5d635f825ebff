"""What the bridge is compared with: `python -m benchmarks.peers apscheduler|paho PORT FOLDER DUE COUNT`.

Each publishes COUNT notifications with QoS 1 at the time DUE, and then waits to be ended.
"""

import json
import socket
import sys
import threading
import time
from datetime import UTC, datetime

import paho.mqtt.client as paho

client = paho.Client(paho.CallbackAPIVersion.VERSION2)


def publish(number):
    payload = {"job": f"r{number}", "kind": "message", "message": "Take the bins out.", "channel": "default"}
    client.publish("heartbeat2mqtt/notify/default", json.dumps(payload), qos=1)


def with_apscheduler(folder, due, count):
    from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
    from apscheduler.schedulers.background import BackgroundScheduler

    scheduler = BackgroundScheduler(jobstores={"default": SQLAlchemyJobStore(f"sqlite:///{folder}/jobs.sqlite")})
    scheduler.start()
    for number in range(count):
        scheduler.add_job(publish, "date", [number], run_date=datetime.fromtimestamp(due, UTC), misfire_grace_time=60)


def with_paho(folder, due, count):
    time.sleep(due - time.time())
    for number in range(count):
        publish(number)


if __name__ == "__main__":
    peer, port, folder, due, count = sys.argv[1:]
    client.connect("127.0.0.1", int(port))
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.loop_start()
    {"apscheduler": with_apscheduler, "paho": with_paho}[peer](folder, float(due), int(count))
    threading.Event().wait()
