#!/usr/bin/env bash
# Long recordings with untimed text. SRC holds CHAPTER.mp3 (or any audio) beside CHAPTER.txt, or
# beside one text for all chapters.
# OUT/segmented/excluded lists the speech and the text that were left out.
#
# Example: egs/audiobook/run.sh --src book --lang ita
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
