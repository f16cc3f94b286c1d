"""The site's key and passwords, kept apart from the site file so that it can be shared."""

import hmac
import logging
import os
import re
from pathlib import Path
from secrets import token_hex

from pydantic import SecretStr, field_validator

from radiopose.core.files import atomic_file
from radiopose.core.toml import Table, checked, quoted, read_toml

log = logging.getLogger(__name__)


class Secrets(Table):
    key: SecretStr | None = None
    wifi_password: SecretStr | None = None
    mqtt_password: SecretStr | None = None
    token: SecretStr | None = None  # for the monitor's page and API
    webhook_url: SecretStr | None = None  # such an address often holds a password

    @field_validator("key")
    @classmethod
    def _hexadecimal(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not re.fullmatch("[0-9a-fA-F]{64}", key.get_secret_value()):
            raise ValueError("the key is 64 hexadecimal digits, as `radiopose sensors provision` writes it")
        return key

    def text(self, name: str) -> str:
        """A secret in the clear, or "" if there is none."""
        secret = getattr(self, name)
        return secret.get_secret_value() if secret else ""

    @property
    def site_key(self) -> bytes | None:
        return bytes.fromhex(self.text("key")) or None


def read_secrets(path: Path | None) -> Secrets:
    """From the file, if there is one. Variables such as RADIOPOSE_MQTT_PASSWORD override it."""
    values = {}
    if path and path.exists():
        if os.name == "posix" and path.stat().st_mode & 0o007:
            log.warning("Other users can read %s. Make it private with `chmod 600`.", path)
        values = read_toml(path)
    for name in Secrets.model_fields:
        if value := os.environ.get(f"RADIOPOSE_{name.upper()}"):
            values[name] = value
    return checked(Secrets, values, path or Path("the environment"))


def add_secrets(path: Path, **values: str) -> None:
    kept = read_toml(path) if path.exists() else {}
    lines = [f"{name} = {quoted(value)}\n" for name, value in (kept | values).items()]
    with atomic_file(path.resolve()) as draft:
        draft.touch(0o600)
        draft.write_text("".join(["# Keep this file private, and keep a copy.\n", *lines]), "utf-8")


def derive(key: bytes, purpose: str) -> bytes:
    return hmac.digest(key, f"radiopose {purpose}".encode(), "sha256")


def ensure_key(path: Path) -> bytes:
    """The site's key, made and saved if there is none yet."""
    if key := read_secrets(path).site_key:
        return key
    add_secrets(path, key=(text := token_hex(32)))
    log.info("Made a site key in %s.", path)
    return bytes.fromhex(text)
