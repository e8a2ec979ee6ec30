#!/usr/bin/env bash
# Run the whole recipe: a corpus in, OUT/final and a report out.
#
# Stage  Script           Writes
#   0    prepare_corpus   OUT/raw          the corpus as a data directory
#   1    fix_data_dir     OUT/clean        sorted and consistent
#   2    tokenize_text    OUT/tokenized    normalised text
#   3    compute_vad      OUT/vad          vad.scp, unless the corpus has its own
#   4    align_text       OUT/aligned      with --align true: transcripts checked against audio
#   4    segment_data     OUT/segmented    with --segment true: long utterances cut
#   4    trim_silence     OUT/trimmed      audio without its silences
#   5    filter_data_dir  OUT/final        flags; drops only what you ask it to
#   6    make_report      OUT/report.html
#
# It also takes the options of these scripts, and forwards each to the scripts that define it.
# A stage whose inputs and options have not changed is skipped. Logs are in OUT/log.
# A call without --src reuses the options saved in OUT, and those that you add.
#
# Example: uttprep run --src corpus --lang eng --out out
set -euo pipefail

# The only definition of the stage order: number, command, directory, enabling option.
# uttprep.stage.pipeline parses it, and stores it in OUT for the commands that inspect a run.
# shellcheck disable=SC2034
stage_table=(
  "0 prepare_corpus  raw"
  "1 fix_data_dir    clean"
  "2 tokenize_text   tokenized"
  "3 compute_vad     vad"
  "4 align_text      aligned   --align"
  "4 segment_data    segmented --segment"
  "4 trim_silence    trimmed"
  "5 filter_data_dir final"
  "6 make_report"
)

PYTHON=${PYTHON:-python3}
if ! "$PYTHON" -P -c 'import uttprep' 2>/dev/null; then
  echo "run: error: $PYTHON cannot import uttprep. Activate its environment, or set PYTHON." >&2
  exit 2
fi

mapfile -d '' settings < <("$PYTHON" -P -m uttprep.cli.recipe_options "$0" "$@")
wait $!

# get_setting KEY ARRAY: the values of KEY. $ARRAY alone is the first of them.
get_setting() {
  local -n values=$2
  local setting
  values=()
  for setting in "${settings[@]}"; do
    [[ $setting != "$1="* ]] || values+=("${setting#*=}")
  done
}

keys=(help output_directory pipeline stage resume_directory set_source set_directory set_is_test)
keys+=(checks_transcripts force has_vad message trim_test_sets)
declare help output_directory pipeline stage resume_directory set_source set_directory set_is_test
declare checks_transcripts force has_vad message trim_test_sets options
for key in "${keys[@]}"; do
  get_setting "$key" "$key"
done
if [[ -v help ]]; then
  printf %s "$help"
  exit $(($# ? 0 : 2))
fi
[[ ! -v message ]] || echo "run: $message"

# A command runs in the background, so that a signal can be forwarded to it immediately.
trap 'kill $(jobs -p) 2>/dev/null || true; wait; exit 130' INT TERM

# run_command DIRECTORY COMMAND ARGUMENT...: with its log under DIRECTORY.
run_command() {
  local log=$1/log/${number}_$command.log
  shift
  mkdir -p "${log%/*}"
  printf '# %(%F %T)T: uttprep%s\n' -1 "$(printf ' %q' "$@")" >>"$log"
  UTTPREP_LOG=$log "$PYTHON" -P -m uttprep "$@" &
  wait $! || {
    local status=$?
    echo "run: stopped in stage $number; its log is $log" >&2
    exit "$status"
  }
}

# run_set_stage INDEX: the current stage of one set.
run_set_stage() {
  local directory=${set_directory[$1]} src=${set_source[$1]} argv=("$command" "${options[@]}")
  local copy=(copy_data_dir "--force=$force") keeps_audio=false
  [[ ${set_is_test[$1]} == false || $trim_test_sets == true ]] || keeps_audio=true
  local first_model=${set_directory[0]}/$dst_name/acoustic_model.npz
  [[ -z $src_name ]] || src=$directory/$src_name
  if [[ $command == @(tokenize_text|align_text) && -d $src && ! -f $src/text ]]; then
    echo "run: there is no text, so no transcripts to process"
    argv=("${copy[@]}")
  elif [[ $command == @(compute_vad|align_text|segment_data|trim_silence) &&
    -d $src && ! -f $src/wav.scp ]]; then
    echo "run: there is no wav.scp, so no audio to process"
    argv=("${copy[@]}")
  elif [[ $command == compute_vad && (-f $src/vad.scp || $has_vad == true) ]]; then
    echo "run: using the supplied vad.scp, so the detector does not run"
    argv=("${copy[@]}")
  elif [[ $command:$checks_transcripts == @(segment_data:*|align_text:false) && $keeps_audio == true ]]; then
    echo "run: ${directory##*/} is a test set, so it is not segmented"
    argv=("${copy[@]}")
  elif [[ $command == align_text && $1 != 0 && ${set_is_test[0]} == false && -f $first_model ]]; then
    # A dev or test set may be too small to train on. The user's own option comes later, and wins.
    argv=("$command" "--acoustic-model=$first_model" "${options[@]}")
  elif [[ $command == trim_silence && $keeps_audio == true ]]; then
    echo "run: ${directory##*/} is a test set, so its audio is converted but not cut"
    argv+=(--mode=none)
  elif [[ $command == filter_data_dir && ${set_is_test[$1]} == true ]]; then
    echo "run: ${directory##*/} is a test set, so no filter applies"
    argv=("$command" "--force=$force")
  fi
  run_command "$directory" "${argv[@]}" "$src" "$directory/$dst_name"
}

# The lock is held while descriptor 9 is open, here or in a command.
mkdir -p "$output_directory"
exec 9>>"$output_directory/.lock"
"$PYTHON" -P -m uttprep.cli.recipe_start 9 "$output_directory" "$pipeline" "${resume_directory[@]}"

export UTTPREP_WARNINGS=$output_directory/.warnings
rm -f "$UTTPREP_WARNINGS"

for row in "${stage[@]}"; do
  IFS=: read -r number command src_name dst_name <<<"$row"
  get_setting "$command" options
  echo "== Stage $number: $command"
  if [[ -z $dst_name ]]; then
    run_command "$output_directory" "$command" "${options[@]}" "$output_directory"
  else
    for index in "${!set_directory[@]}"; do run_set_stage "$index"; done
  fi
done

if [[ -s $UTTPREP_WARNINGS ]]; then
  echo "== Warnings of this run"
  cat "$UTTPREP_WARNINGS"
  rm "$UTTPREP_WARNINGS"
fi >&2
if [[ $checks_transcripts == false && -f ${set_directory[0]}/final/text && -f ${set_directory[0]}/final/wav.scp ]]; then
  echo "run: transcripts were not checked against their audio; --align true does that"
fi
for directory in "${set_directory[@]}"; do
  if [[ ${dst_name:-final} == final ]]; then
    echo "run: done; the data directory is $directory/final"
  else
    echo "run: stopped after stage $number, at $directory/$dst_name"
    [[ ! -d $directory/final ]] || echo "run: $directory/final is still that of an earlier run"
  fi
done
