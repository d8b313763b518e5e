#!/usr/bin/env bash
# Build ballast, make shards whose truth is known, run the three main jobs on 2 ranks, and set the
# results beside that truth. Files go to the folder given, or to build/example.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-$root/build/example}

if [[ -z ${BALLAST:-} ]]; then
    "$root/scripts/install-packages.sh" build example
    "$root/scripts/build.sh"
fi
set -a
# shellcheck source=scripts/one-machine.env
source "$root/scripts/one-machine.env"
set +a
export LC_ALL=C
mkdir -p "$folder"
cd "$folder"

ballast() {
    printf '\n$ mpirun -n 2 ballast %s\n' "$*"
    "${MPIEXEC:-mpiexec}" -n 2 "${BALLAST:-$root/build/ballast}" "$@" --force </dev/null
}

# column FILE DATASET [COLUMN]: one value a line.
column() {
    local part=()
    [[ -z ${3:-} ]] || part=(-s "0,$3" -c "$rows,1")
    h5dump -d "$2" "${part[@]}" -A 0 -y -w 1 -m %.9g "$1" | tr -d ' ,' | grep -E '^-?[0-9]'
}

mean() { awk '{ sum += $1 } END { printf "%.3f", sum / NR }'; }

rows=100000

echo "== 1. Covariate shift: the target's features have moved =="
ballast generate mean -o moved --rows $rows --cols 16 >/dev/null
ballast weigh covariate -i moved/source --target moved/target -o covariate.h5
paste <(column covariate.h5 /weight) <(column moved/source/index.h5 /true_weight) \
    <(column moved/source/index.h5 /X 0) |
    awk -v target="$(column moved/target/index.h5 /X 0 | mean)" '
        { t = $2 < 20 ? $2 : 20; w += $1; ww += $1 * $1; wt += $1 * t; st += t; tt += t * t
          x += $3; wx += $1 * $3 }
        END {
            scale = NR / st
            error = (ww - 2 * scale * wt + scale * scale * tt) / (scale * scale * tt - NR)
            printf "\nAgainst the truth: weight error %.4f (0 is exact, 1 is no better than none).\n", error
            printf "Mean of column 0: source %.3f, weighted %.3f, target %s.\n", x / NR, wx / w, target
        }'

printf '\n== 2. Label shift: the class shares have changed, and the target labels are not used ==\n'
ballast generate prior -o shares --rows $rows --cols 16 >/dev/null
ballast weigh label -i shares/source --target shares/target -o label.h5
printf '\nAgainst the truth:\n  class  estimated weight  true weight\n'
paste <(column shares/source/index.h5 /y) <(column label.h5 /weight) \
    <(column shares/source/index.h5 /true_weight) |
    awk '!seen[$1]++ { printf "  %5d  %16.3f  %11.3f\n", $1, $2, $3 }' | sort -n

printf '\n== 3. Imbalance: one class is rare ==\n'
ballast generate clustered -o rare --rows $rows --cols 16 >/dev/null
ballast resample smote -i rare -o balanced --shards 4
printf '\nShare of class 1: %s in the input; in each new shard' "$(column rare/index.h5 /y | mean)"
for shard in balanced/part-*.h5; do printf ' %s' "$(column "$shard" /y | mean)"; done
printf '.\n\nThe files are in %s.\n' "$PWD"
