"""Voice activity detection and the vad.scp format."""
