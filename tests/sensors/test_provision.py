import os
import subprocess
import sys
from pathlib import Path

import pytest

from radiopose import RadioposeError
from radiopose.sensors import provision
from radiopose.sensors.settings import Settings, settings_of
from radiopose.sensors.site import Site
from tests.sites import write_site

START = (
    "sensors provision --ssid lab --collector 192.168.1.10 --node door=240ac4000002 --node desk=240ac4000001"
)


def test_provision_makes_the_image_that_espressifs_tool_makes_of_the_same_values(cli, tmp_path):
    done = cli(*START.split(), cwd=tmp_path, input="pass word\r\n")
    site, image = Site.load(tmp_path / "site.toml"), tmp_path / "images" / "nvs-room.bin"
    key, settings = site.require_key(), settings_of(site)["room"]
    assert (settings.wifi_password, settings.mqtt_host, settings.udp_port) == (
        "pass word",
        "192.168.1.10",
        5005,
    )
    assert Settings.decode(settings.encode()) == settings and "write-flash 0x9000" in done.stdout
    for secret in (key.hex(), "pass word", settings.mqtt_password):
        assert secret not in done.stdout + done.stderr + (tmp_path / "site.toml").read_text() + repr(settings)
    assert os.name != "posix" or image.stat().st_mode & 0o777 == 0o600

    rows = ["key,type,encoding,value", "radiopose,namespace,,", f"key,data,hex2bin,{key.hex()}"]
    (tmp_path / "nvs.csv").write_text("\n".join([*rows, f"settings,data,hex2bin,{settings.encode().hex()}"]))
    tool = [sys.executable, "-m", "esp_idf_nvs_partition_gen", "generate", "nvs.csv", "theirs.bin", "0x6000"]
    subprocess.run(tool, cwd=tmp_path, check=True, capture_output=True)
    assert image.read_bytes() == (tmp_path / "theirs.bin").read_bytes()

    provision.provision(site, image.parent, pytest.fail)  # again: it asks nothing, and keeps the key
    assert image.read_bytes() == (tmp_path / "theirs.bin").read_bytes()
    assert "Edit it" in cli(*START.split(), cwd=tmp_path, fails=True).stderr


def test_the_image_fits_the_firmwares_partition():
    table = (Path(__file__).parents[2] / "firmware" / "partitions.csv").read_text().replace(" ", "")
    assert f"nvs,data,nvs,{provision.NVS_OFFSET:#x},{provision.NVS_BYTES:#x}" in table


def test_rooms_of_any_name_get_their_own_image_inside_the_folder(tmp_path):
    write_site(tmp_path)
    with (tmp_path / "site.toml").open("a") as file:
        file.write('\n[rooms.HALL]\n[rooms."../x"]\n[rooms.stock]\nserial = { a = "COM3" }')
    images = provision.provision(Site.load(tmp_path / "site.toml"), tmp_path / "out", pytest.fail)
    assert list(images) == ["hall", "HALL", "../x"]
    assert len({path.name.lower() for path in (tmp_path / "out").iterdir()}) == 3


@pytest.mark.parametrize(
    ("ssid", "collector", "password", "message"),
    [
        ("lab", "127.0.0.1", "long enough", "the node itself"),
        ("é" * 17, "10.0.0.1", "long enough", "at most 32 bytes as ssid"),
        ("lab", "10.0.0.1", "short", "8 to 63 characters"),
    ],
)
def test_settings_that_would_strand_a_node_are_not_saved(tmp_path, ssid, collector, password, message):
    with pytest.raises(RadioposeError, match=message):
        provision.start_site(tmp_path / "site.toml", ssid, collector, {}, lambda _: password)
    assert not list(tmp_path.iterdir())
