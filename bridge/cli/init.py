"""`init`"""

import json
from pathlib import Path

import click

_STARTER = Path(__file__).parent.parent / "starter"
_EMBEDDED = "embedded://127.0.0.1:1883"


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--broker", metavar="URL", help="The broker to name in the config. Default: the embedded one.")
@click.pass_obj
def command(path: Path, folder: Path | None, broker: str | None) -> None:
    config = folder / "config.yaml" if folder else path
    for source in sorted(file for file in _STARTER.rglob("*") if file.is_file()):
        name = source.relative_to(_STARTER)
        target = config if name == Path("config.yaml") else config.parent / name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("x", encoding="utf-8") as file:
                text = source.read_text(encoding="utf-8")
                file.write(text.replace(_EMBEDDED, json.dumps(broker)) if broker else text)
            click.echo(f"Wrote {target}")
        except FileExistsError:
            click.echo(f"Kept  {target}")
        except OSError as error:
            raise click.ClickException(f"{target} cannot be written: {error.strerror}") from None
    flag = "" if config.absolute() == Path.cwd() / "config.yaml" else f" --config {config}"
    click.echo(f"\nNext: heartbeat2mqtt{flag} run")
