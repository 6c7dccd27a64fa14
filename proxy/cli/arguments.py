"""The arguments and options that many commands take."""

from typing import Annotated

from typer import Argument, Option

SESSION_HELP = "Its id, the start of its id, or its name. `latest` is this project's latest."

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
SessionArgument = Annotated[str, Argument(help=SESSION_HELP, metavar="SESSION")]
SessionOption = Annotated[str, Option("--session", "-s", metavar="SESSION", help=SESSION_HELP)]
Everything = Annotated[
    bool, Option("--all", "-a", help="Include other statements, and what is no longer in force.")
]
Limit = Annotated[int, Option("--limit", "-n", help="How many to list.")]
Raw = Annotated[bool, Option("--raw", help="Do not mask credentials.")]
Browser = Annotated[bool, Option("--open/--no-open", help="Open the console's link in a browser.")]
