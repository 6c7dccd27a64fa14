"""The arguments and options that many commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SessionArgument = Annotated[
    str, typer.Argument(help="Its id, the start of its id, or its name.", metavar="[SESSION]")
]
SessionOption = Annotated[
    str, typer.Option("--session", "-s", help="Its id, the start of its id, or its name.")
]
