import subprocess

from tests.support.brokers import free_port


def test_one_command_turns_them_on_and_its_line_reports_a_failure(installation, broker):
    listener = broker.client()
    installation.write("secrets.yaml", "other: kept")
    installation.start("# My comment")
    options = ("--host", "127.0.0.1", "--port", str(free_port()), "--schedule", "0 3 * * *")
    [line] = (
        each for each in installation.run("checkin", "add", "nas", *options).stdout.splitlines() if "curl" in each
    )
    subprocess.run(f"false; {line}", shell=True, check=True)
    assert listener.wait("notify/default", kind="alert")["message"] == "nas has failed."
    assert "failed, down" in installation.run("checkin", "list").stdout

    again = installation.json("checkin", "add", "nas")
    key = again["healthchecks"].split("/")[-2]
    assert again["command"] == line.strip()
    assert (installation.folder / "secrets.yaml").read_text() == f"other: kept\ncheckin_key: '{key}'\n"
    assert installation.config_path.read_text().startswith("# My comment")
    assert key not in f"{installation.log} {listener.heard}"


def test_a_mistake_changes_no_file(installation):
    installation.write("config.yaml", "{timezone: UTC}")
    assert "is not a schedule" in installation.run("checkin", "add", "nas", "--schedule", "often", status=1).stderr
    assert "add this" in installation.run("checkin", "add", "nas", status=1).stderr
    assert installation.config_path.read_text() == "{timezone: UTC}"
    assert not (installation.folder / "secrets.yaml").exists()
