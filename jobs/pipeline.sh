#!/bin/bash
# Submit diagnose, weigh, resample and verify, each to start once the one before has succeeded:
#
#   jobs/pipeline.sh SOURCE TARGET FOLDER [FLAGS]
#
# FOLDER gets diagnosis.h5, weights.h5, balanced/ and the logs. FLAGS name columns, as --label does,
# and go to the first three jobs. The job ids are printed, one a line.
#
#   WEIGH         the words after `ballast weigh`: "covariate" (the default) or "label", and flags
#   TARGET_FLAGS  flags for the two jobs that read the target, such as "--target-features /x"
#   RESAMPLE      the words after `ballast resample`, default "smote --shards 8"
#   LAUNCH        flags for sbatch, such as "-N 8 -t 2:00:00"
set -euo pipefail
if (($# < 3)); then
    echo "usage: $0 SOURCE TARGET FOLDER [FLAGS]" >&2
    exit 2
fi
source=$1 target=$2 folder=$3
shift 3
read -ra weigh <<<"${WEIGH:-covariate}"
read -ra resample <<<"${RESAMPLE:-smote --shards 8}"
read -ra launch <<<"${LAUNCH:-}"
read -ra of_target <<<"${TARGET_FLAGS:-}"
if [[ ${weigh[0]} != covariate && ${weigh[0]} != label ]]; then
    echo "$0: the chain weighs towards a target; start WEIGH with covariate or label" >&2
    exit 2
fi
for flag in "$@"; do
    if [[ $flag == --target* ]]; then
        echo "$0: resample reads no target; move $flag to TARGET_FLAGS" >&2
        exit 2
    fi
done
mkdir -p "$folder"

after=()
submit() {
    local id
    id=$(sbatch --parsable --job-name="ballast-$1" --output="${folder//%/%%}/%x-%j.out" \
        "${after[@]}" "${launch[@]}" "$(dirname "$0")/command.sbatch" "$@")
    after=(--dependency="afterok:${id%%;*}" --kill-on-invalid-dep=yes)
    echo "${id%%;*}"
}

submit diagnose -i "$source" --target "$target" "$@" "${of_target[@]}" \
    -o "$folder/diagnosis.h5" --checkpoint "$folder/checkpoint-diagnose"
submit weigh "${weigh[@]}" -i "$source" --target "$target" "$@" "${of_target[@]}" \
    -o "$folder/weights.h5" --checkpoint "$folder/checkpoint-weigh"
submit resample "${resample[@]}" -i "$source" "$@" --weight "$folder/weights.h5:/weight" \
    -o "$folder/balanced" --checkpoint "$folder/checkpoint-resample"
submit verify "$folder/diagnosis.h5" "$folder/weights.h5" "$folder/balanced"
