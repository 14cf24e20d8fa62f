"""The command that lists models and downloads them."""

from typing import Annotated

from typer import Argument

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.nn import catalogue


def models(
    action: Annotated[
        str | None, Argument(metavar="[get", help="Give `get` and a name to download a model.")
    ] = None,
    name: Annotated[str | None, Argument(metavar="NAME]", help="The model to download.")] = None,
) -> None:
    """List the models at hand, or download one.

    A name from the list works wherever a model is asked for, as in --model b10c128.

    Example: kosumi models get b10c128
    """
    if action is None:
        _list()
    elif action == "get" and name:
        _get(name)
    else:
        raise KosumiError("use `kosumi models` to list, or `kosumi models get NAME` to download")


def _list() -> None:
    installed = catalogue.installed_models()
    rows = {catalogue.SHIPPED_NAME: "kosumi's own model, which is the default"}
    rows |= {name: str(path) for name, path in installed.items()}
    width = max(map(len, [*rows, *catalogue.OFFERS]))
    print("At hand:", *(f"  {name:{width}}  {text}" for name, text in rows.items()), sep="\n")
    if missing := [name for name in catalogue.OFFERS if name not in installed]:
        print("\nTo download, with `kosumi models get NAME`:")
    for name in missing:
        offer = catalogue.OFFERS[name]
        print(f"  {name:{width}}  {offer.description} ({offer.size / 1e6:.0f} MB)")
    print(f"\nKataGo publishes its other networks at {catalogue.OTHER_NETWORKS}")
    print(f"Give such a file to --model, or put it into {catalogue.models_folder()}")


def _get(name: str) -> None:
    offer = catalogue.find_offer(name)
    say(f"{offer.description}.\nSource: {offer.url}\nLicence: {offer.licence}")
    print(f"Saved as {catalogue.install(name)}\nUse it with --model {name}")
