"""`standfast audit` and its commands."""

import typer

from proxy.cli.audit import chain, export, log, show

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
app.callback(invoke_without_command=True)(log.audit)
app.command("list")(log.audit)
app.command()(show.show)
app.command()(log.grep)
app.command()(log.tail)
app.command()(export.export)
app.command()(chain.verify)
app.command()(chain.head)
