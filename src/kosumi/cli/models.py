"""The command that lists models and downloads them, and the offer of a stronger judge."""

import sys
from typing import Annotated

from typer import Argument, getchar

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
    rows = {catalogue.SHIPPED_NAME: "kosumi's own model, which is the default for play"}
    rows |= {name: str(path) for name, path in installed.items()}
    if judge := catalogue.default_judge():
        rows[judge] += ", which is the default for review and study"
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
    say(_about(catalogue.find_offer(name)))
    print(f"Saved as {catalogue.install(name)}\nUse it with --model {name}")
    if name == catalogue.default_judge():
        print("It is now the default for review and study.")


def offer_stronger_judge() -> None:
    """Ask a person at a terminal whether to download the stronger judge, until they say no."""
    if not (sys.stdin.isatty() and sys.stderr.isatty() and (offer := catalogue.judge_to_offer())):
        return
    say(
        "kosumi's own model finds only large mistakes. A stronger network also finds small ones,\n"
        "says why they are mistakes, and sums up each player.\n"
        f"{_about(offer)}\n"
        "Download it, and use it from now on? Press y for yes, or n for no."
    )
    try:
        key = getchar().lower()
    except EOFError:
        key = ""
    if key == "y":
        try:
            say(f"Saved as {catalogue.install(catalogue.JUDGE)}")
        except (KosumiError, OSError) as error:
            say(f"{error}\nGoing on with kosumi's own model.")
        return
    if key == "n":
        catalogue.decline_judge()
    say(f"Going on with kosumi's own model. `kosumi models get {catalogue.JUDGE}` gets the other.")


def _about(offer: catalogue.Offer) -> str:
    size = f"{offer.size / 1e6:.0f} MB"
    return f"{offer.description} ({size}).\nSource: {offer.url}\nLicence: {offer.licence}"
