"""`standfast certs`."""

from typer import Typer

from certs import rotate_authority, trust_steps, write_bundle
from proxy import settings
from proxy.home import certificate_errors, make_home
from proxy.intercept.scope import authority_folder, authority_for, model_hosts

app = Typer(
    help="The local CA for interception. It is made on first use, and no system store is changed.",
    no_args_is_help=True,
)


@app.command()
def path() -> None:
    """Print the path of the CA's certificate."""
    chosen = settings.load()
    print(authority_for(chosen.home, model_hosts(chosen)).certificate)


@app.command()
def trust() -> None:
    """Print the steps that make a client trust the CA."""
    chosen = settings.load()
    authority = authority_for(chosen.home, model_hosts(chosen))
    with certificate_errors():
        print(trust_steps(authority, write_bundle(authority)), end="")


@app.command()
def rotate() -> None:
    """Replace the CA's key, and limit the new CA to the hosts that are configured now."""
    chosen = settings.load()
    with certificate_errors():
        authority = rotate_authority(authority_folder(make_home(chosen.home)), model_hosts(chosen).names)
        write_bundle(authority)
    print(
        f"The new CA is {authority.certificate}\nSHA-256: {authority.fingerprint}\n"
        "Restart whatever is intercepting, and its clients. If you put the old CA in a system store, take it out."
    )
