"""A user's token: 256 random bits, so that a plain hash of it is safe to store."""

import hashlib
import re
import secrets

START = "sft_"
TOKEN = re.compile(rf"{START}[A-Za-z0-9_-]{{43}}")


def new_token() -> str:
    return START + secrets.token_urlsafe(32)


def hash_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
