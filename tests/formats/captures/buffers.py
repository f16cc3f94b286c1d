from types import SimpleNamespace

import numpy as np

from radiopose.formats.captures.esp32_tones import Flags, choose_fields


def decode_buffer(values, flags=None):
    """The widest training field of one ESP32 buffer, as live input is decoded."""
    row = (np.frombuffer(values, np.int8) if isinstance(values, bytes) else values)[None]
    ((_, (field, *_)),) = choose_fields(row, flags or Flags())
    return SimpleNamespace(
        layout=field.layout, subcarriers=np.array(field.subcarriers), csi=field.decode(row)[0]
    )
