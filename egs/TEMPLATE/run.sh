#!/usr/bin/env bash
# Run the whole recipe: a corpus in, OUT/final and a report out.
#
# To add a stage, copy this file anywhere and insert a block. `run.sh --help` lists the options.
#
# Example: run.sh --src corpus --lang eng --out out
set -euo pipefail

PYTHON=${PYTHON:-python3}
if ! "$PYTHON" -P -c 'import uttprep' 2>/dev/null; then
  echo "run: error: $PYTHON cannot import uttprep. Activate its environment, or set PYTHON." >&2
  exit 2
fi

# One Python process holds the options and the lock of OUT, and forks for each stage, so that the
# library is imported only once. It reads requests from descriptor 3, and replies on 4.
exec {terminal}>&1
coproc { exec "$PYTHON" -P -m uttprep.cli.recipe_driver 3<&0 4>&1 </dev/null >&"$terminal"; }
driver_pid=$!
exec {requests}>&"${COPROC[1]}" {replies}<&"${COPROC[0]}"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; exit 130' INT TERM

# Sends its arguments and the environment. If the driver exits instead of replying, so does run.sh.
send_request() {
  local name reply
  {
    printf '%s\0' $# "$@"
    for name in $(compgen -e); do printf '%s\0' "$name=${!name-}"; done
    printf '\0'
  } >&"$requests"
  if ! IFS= read -r -d '' -u "$replies" reply; then
    wait "$driver_pid"
    exit
  fi
  eval "$reply"
}

# run_stage NUMBER NAME COMMAND [ARGUMENT...]
# For each set, runs `COMMAND ARGUMENT... SRC DST`, where SRC is the output of the previous stage and
# DST is OUT/NAME. COMMAND is any program or uttprep command. Those below also get their options.
# With `-` for NAME, it runs once, as `COMMAND ARGUMENT... OUT`.
run_stage() { send_request run_stage "$@"; }

# Validates the options, adds those saved in OUT, and sets $stage, $stop_stage, $out and the switches.
declare stage stop_stage retime align segment
send_request start_run "$0" "$@"

if [ "$stage" -le 0 ] && [ "$stop_stage" -ge 0 ]; then
  run_stage 0 raw prepare_corpus
fi

if [ "$stage" -le 1 ] && [ "$stop_stage" -ge 1 ]; then
  run_stage 1 clean fix_data_dir
fi

if [ "$stage" -le 2 ] && [ "$stop_stage" -ge 2 ]; then
  run_stage 2 tokenized tokenize_text
fi

if [ "$stage" -le 3 ] && [ "$stop_stage" -ge 3 ]; then
  if [ "$retime" = auto ]; then
    # Omitted unless the corpus has subtitles or Whisper's output.
    run_stage 3 retimed retime_segments --only-approximate=true
  elif "$retime"; then
    run_stage 3 retimed retime_segments
  fi
  run_stage 3 vad compute_vad
fi

if [ "$stage" -le 4 ] && [ "$stop_stage" -ge 4 ]; then
  if "$align"; then
    run_stage 4 aligned align_text
  elif "$segment"; then
    # Only a long transcript has to be aligned before it is cut.
    run_stage 4 aligned align_text --only-long=true
  fi
  if "$segment"; then
    run_stage 4 segmented segment_data
  fi
  # With a supplied vad.scp, no earlier stage has computed the fingerprints that find duplicates.
  run_stage 4 trimmed trim_silence --fingerprint=true
fi

if [ "$stage" -le 5 ] && [ "$stop_stage" -ge 5 ]; then
  run_stage 5 final filter_data_dir
fi

if [ "$stage" -le 6 ] && [ "$stop_stage" -ge 6 ]; then
  run_stage 6 - make_report
fi

# Repeats the warnings, names the result, and releases the lock.
send_request finish_run
wait "$driver_pid"
