#!/usr/bin/env bash
# A directory of audio with enriched transcriptions, in .txt, .lab or TextGrid files.
#
# Example: egs/enriched/run.sh --src interviews --lang fra
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
