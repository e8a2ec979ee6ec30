"""The file name extensions of audio, and of video that has an audio track."""

# In order of preference, where one recording exists in several formats.
SUPPORTED_AUDIO_EXTENSIONS = (
    *(".wav", ".wave", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".au", ".caf", ".w64"),
    *(".opus", ".ogg", ".oga", ".mp3", ".m4a", ".m4b", ".mka", ".weba", ".aac", ".wma", ".amr"),
    *(".webm", ".mp4", ".m4v", ".mkv", ".mov", ".3gp", ".wmv", ".asf"),
)
UNSUPPORTED_AUDIO_EXTENSIONS = (".shn", ".wv1")
AUDIO_EXTENSIONS = SUPPORTED_AUDIO_EXTENSIONS + UNSUPPORTED_AUDIO_EXTENSIONS
