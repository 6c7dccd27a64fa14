"""How a request carried an entry. Its record keeps the first letter of the way, or "-" if not in force."""

from typing import Literal, get_args

Carried = Literal["native", "pinned", "absent"]
WAYS: dict[str, Carried] = {way[0]: way for way in get_args(Carried)}
