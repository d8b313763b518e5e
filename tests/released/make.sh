#!/usr/bin/env bash
# make.sh PROGRAM FOLDER: write small outputs of every kind with a released ballast, from rows that
# it generates, and pack them as FOLDER.tar.xz. tests/cli/test_released.py checks that they still
# open, verify, report and predict. 0.1.0.tar.xz is from the program of commit d07c17e.
# 0.1.0-flags.txt lists the flags in the help of each of its commands.
set -euo pipefail
program=$(realpath "$1")
mkdir "$2"
cd "$2"
ballast() { "$program" "$@" --quiet; }

ballast generate mean -o pair --rows 300 --cols 3 --shards 1
ballast generate clustered -o rare --rows 600 --cols 3 --shards 1

# model NAME FLAGS...
model() {
    ballast train -i rare -o "model-$1.h5" "${@:2}"
    ballast predict -m "model-$1.h5" -i rare -o "predicted-$1.h5"
}
for learner in logistic squares mlp boost auto; do
    model "$learner" --learner "$learner"
done
for ensemble in easy cascade rusboost hard-negatives; do
    model "$ensemble" --ensemble "$ensemble" --members 3
done
model isolation --learner isolation --members 3
model one-class --learner one-class --centres 16
model energy --learner energy --iterations 25

ballast weigh covariate -i pair/source --target pair/target --method logistic -o weights.h5 \
    --save-model model-covariate.h5
ballast predict -m model-covariate.h5 -i rare -o predicted-covariate.h5
ballast weigh class -i rare -o class-weights.h5
ballast resample smote,tomek -i rare -o resampled.h5

# Folders in which every part lists so many inputs that they would now be stored once.
ballast generate clustered -o many --rows 600 --cols 3 --shards 200
ballast resample under -i many -o many-resampled --shards 2

cd ..
tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cJf "$2.tar.xz" "$2"
rm -r "$2"
