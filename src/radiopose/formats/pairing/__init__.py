"""From captures and labels to recordings."""

from radiopose.formats.pairing.frames import to_recording, to_recordings
from radiopose.formats.pairing.placing import with_labels

__all__ = ["to_recording", "to_recordings", "with_labels"]
