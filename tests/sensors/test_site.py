import os
import re
from pathlib import Path

import pytest

from radiopose import RadioposeError
from radiopose.sensors.keys import add_secrets, ensure_key
from radiopose.sensors.site import Site

SITE = """[rooms."Küche"]
model = "models/kitchen"
nodes = { door = "24:0a:c4:00:00:01", window = "24-0A-C4-00-00-02", desk = "240a.c400.0003" }
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return Site.load(tmp_path / "site.toml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_site_file_as_editors_save_it(load, tmp_path, encoding):
    site = load(SITE.replace("\n", "\r\n"), encoding)
    assert site.nodes == {
        bytes([0x24, 0x0A, 0xC4, 0, 0, number]): ("Küche", name)
        for number, name in enumerate(["door", "window", "desk"], 1)
    }
    assert site.rooms["Küche"].model == tmp_path / "models" / "kitchen"
    assert site.secrets_file == tmp_path / "site.secrets.toml" and site.secrets().site_key is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SITE + "rat = 20", "rooms.Küche.rat: no such setting. Did you mean rate?"),
        (SITE + 'ssid = "lab"', "belongs in another table"),
        (SITE + "rate = 101", "rooms.Küche.rate: .* 100"),
        (SITE + "rate = true", "rooms.Küche.rate"),
        (SITE.replace("00:01", "00"), "nodes.door: a MAC address is six bytes"),
        (SITE.replace("00:01", "00:02"), "24:0a:c4:00:00:02 is listed twice"),
        (SITE.replace("door", '"a>b"'), "cannot hold / or >"),
        (SITE.replace("Küche", "a\\u001b[2J"), "printable"),
        ('[rooms.a.nodes]\nx = "240ac4000001"', "2 to 8 nodes, and this one has 1"),
        ("[rooms.a.nodes]\n" + "\n".join(f'n{n} = "240ac400000{n}"' for n in range(9)), "has 9"),
        ('[rooms.a]\nmodel = "C:\\Users\\me"', "single quotes"),
        ("version = 2\nnew = 1", "Upgrade radiopose"),
        ('udp = "5005"', "HOST:PORT"),
        ('name = "a/#"', "name: .*letters"),
        ('[mqtt]\nhost = "mqtt://broker:1883"', "mqtt.host: .*no scheme or port"),
        ("[mqtt]\ntls = true", "give its host"),
        ('[mqtt]\nhost = "b"\ntls = false\nca_file = "ca.pem"', "tls is false"),
        ('[mqtt]\npassword = "hunter2"', "site.secrets.toml"),
        ("a = " + "[" * 5000, "too deeply"),
        ("a = " + "9" * 5000, "not valid TOML"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(RadioposeError, match=f"site.toml.*{message}") as caught:
        load(text)
    assert "hunter2" not in str(caught.value) and "\x1b" not in str(caught.value)


def test_a_legacy_encoding_is_refused_where_it_would_garble_a_value(load):
    assert load("# Küche", "cp1252").name == "site"
    with pytest.raises(RadioposeError, match="Save it as UTF-8"):
        load(SITE, "cp1252")


def test_secrets_are_private_kept_and_never_shown(load, monkeypatch):
    site = load(SITE)
    key = ensure_key(site.secrets_file)
    add_secrets(site.secrets_file, wifi_password=(awkward := 'a "b" \\ é😀\x7f\t'))
    assert ensure_key(site.secrets_file) == key and len(key) == 32
    assert site.secrets().wifi_password.get_secret_value() == awkward
    assert os.name != "posix" or site.secrets_file.stat().st_mode & 0o777 == 0o600
    assert key.hex() not in repr(site.secrets())
    monkeypatch.setenv("RADIOPOSE_KEY", "ab" * 32)
    assert site.require_key() == b"\xab" * 32


@pytest.mark.parametrize("text", ['key = "hunter2"', "key = hunter2", 'kee = "hunter2"', "token = 12345678"])
def test_a_bad_secrets_file_is_not_quoted(load, text):
    site = load(SITE)
    site.secrets_file.write_text(text)
    with pytest.raises(RadioposeError, match=r"site\.secrets\.toml") as caught:
        site.secrets()
    assert "hunter2" not in str(caught.value) and "12345678" not in str(caught.value)


def test_the_site_files_in_the_manual_load(load):
    page = (Path(__file__).parents[2] / "docs" / "nodes.md").read_text("utf-8")
    sites = [load(text) for text in re.findall(r"```toml\n(.*?)```", page, re.S)]
    assert len(sites[0].nodes) == 4 and sites[-1].mqtt.tls
