"""The recorder's log: raw packets, the camera's keypoints and the guide's cues, in one MCAP file."""

from radiopose.formats.log.reader import is_log, read_log, read_log_labels
from radiopose.formats.log.takes import read_takes

__all__ = ["is_log", "read_log", "read_log_labels", "read_takes"]
