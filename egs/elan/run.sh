#!/usr/bin/env bash
# ELAN sessions. SRC has each .eaf beside its recording.
#
# Example: egs/elan/run.sh --src sessions --lang iba
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
