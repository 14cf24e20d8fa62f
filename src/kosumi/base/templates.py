"""HTML from Jinja templates. Every value is escaped, so users' text stays text."""

import jinja2


def render(package: str, template: str, **values: object) -> str:
    """Fill in the template of that name, from the folder `templates` of `package`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
