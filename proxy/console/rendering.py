"""Templates, and the filters that spell times and numbers."""

from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from ledger import words
from ledger.errors import StandfastError
from ledger.language.masking import mask
from ledger.text import count
from proxy.addresses import PREFIX
from proxy.console.shaping import unpacked
from proxy.operations.sessions import only_quoted, tally
from proxy.terminal import ago, cut_front, inert
from proxy.times import zone_named


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


def usable_zone(name: str) -> str:
    try:
        zone_named(name)
    except StandfastError:
        return "UTC"
    return name


@pass_context
def _clock(context: Context, timestamp: str) -> str:
    moment = datetime.fromisoformat(timestamp).astimezone(zone_named(context["zone"]))
    return moment.strftime("%d %b %Y, %H:%M:%S %Z")


def _plain(value: object) -> object:
    """Keeps control characters in recorded text from hiding words or reversing the page's direction."""
    return inert(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"root": PREFIX, "plain": words}
    environment.filters |= {
        "clock": _clock,
        "ago": ago,
        "of": count,
        "cut_front": cut_front,
        "masked": mask,
        "tally": tally,
        "unpacked": unpacked,
        "n": "{:,}".format,
    }
    environment.tests["only_quoted"] = only_quoted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
