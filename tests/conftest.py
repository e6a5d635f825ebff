from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = [
    "tests.support.brokers",
    "tests.support.home",
    "tests.support.model",
    "tests.support.process",
    "tests.support.ntfy",
    "tests.support.telegram",
    "tests.support.zigbee2mqtt",
]
