#!/usr/bin/env bash
# Podcasts or videos with subtitles. SRC has each recording beside its .srt, .vtt or .ass.
#
# Example: egs/podcast/run.sh --src episodes --lang eng
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
