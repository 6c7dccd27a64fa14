"""What the console's words mean, and its keys."""

from proxy.console.area import Area, Values, Visit

area = Area()


@area.page("/help")
def help(visit: Visit) -> Values:
    return {}
