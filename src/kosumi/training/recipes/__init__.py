"""The built-in recipes. Each is a TOML file here, whose first line says what it does."""

from pathlib import Path

from kosumi.base.errors import KosumiError

_PATHS = sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: path.stem)
BUILT_IN = {path.stem: path for path in _PATHS}


def recipe_path(name: str) -> Path:
    """Return the file of the built-in recipe of this name, or else the file at this path."""
    if not (path := BUILT_IN.get(name, Path(name))).is_file():
        raise KosumiError(f"no recipe {name!r}: give a TOML file or one of {', '.join(BUILT_IN)}")
    return path


def list_recipes() -> str:
    """Return one line for each built-in recipe, with its name and what it does."""
    headings = (path.read_text(encoding="utf-8").partition("\n")[0] for path in BUILT_IN.values())
    return "\n".join(
        f"{name:<14}{heading.lstrip('#')}" for name, heading in zip(BUILT_IN, headings, strict=True)
    )
