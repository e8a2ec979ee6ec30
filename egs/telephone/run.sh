#!/usr/bin/env bash
# Two-channel telephone calls. SRC has the recordings and one or more .stm files.
#
# Example: egs/telephone/run.sh --src calls --lang eng
set -euo pipefail
here=$(dirname "$0")
exec bash "$here/../TEMPLATE/run.sh" --config "$here/settings.conf" "$@"
