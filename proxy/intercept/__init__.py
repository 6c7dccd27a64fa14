"""A forward proxy, for clients whose base URL is fixed. It hands model traffic to the ordinary listener.

Only `addon` and `engine` import mitmproxy, which needs Python 3.12.
"""

import sys
from importlib.util import find_spec

from proxy.home import SetupError


def require_mitmproxy() -> None:
    if find_spec("mitmproxy"):
        return
    if sys.version_info < (3, 12):
        raise SetupError(
            f"Interception needs mitmproxy, which needs Python 3.12 or later; this is {sys.version.split()[0]}. "
            "Install standfast on a newer Python, which brings mitmproxy with it: "
            "`pipx install --force --python python3.12 .` in its source folder."
        )
    raise SetupError(
        f"Interception needs mitmproxy. Install it: `{sys.executable} -m pip install mitmproxy`."
    )
