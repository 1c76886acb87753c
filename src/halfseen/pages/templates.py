"""Pages from the templates in `web/`. Whatever is put into them is escaped."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_templates = Environment(
    loader=PackageLoader("halfseen.pages", "web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.globals["source"] = lambda name: Markup((files("halfseen.pages") / "web" / name).read_text("utf-8"))
_templates.filters["seconds"] = lambda value, form=".1f": "" if value != value else format(value, form)


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
