"""Pictures to keypoints, for teaching. No picture is kept."""
