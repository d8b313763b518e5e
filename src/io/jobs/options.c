#include "io/jobs/options.h"

const ballast_option bl_input_option = {"input", BALLAST_PATHS,
                                        .help = "a file, a folder or a quoted glob; repeatable"};
const ballast_option bl_features_option = {"features", BALLAST_COLUMNS, "/X",
                                           "the features. COL is [FILE:]/path[:FIELD|INDEX|A-B], "
                                           "and /group/* takes every numeric dataset in a group"};
const ballast_option bl_exclude_option = {"exclude", BALLAST_LIST,
                                          .help = "columns to leave out, by name or index"};
const ballast_option bl_categorical_option = {
    "categorical", BALLAST_LIST,
    .help = "columns that are categories though they hold numbers, by name or index"};
const ballast_option bl_label_option = {BL_COLUMN("label", "/y", "the class of each row")};
const ballast_option bl_weight_option = {
    BL_COLUMN("weight", NULL, "weights that the rows already have; they may be negative")};
const ballast_option bl_fold_by_option = {BL_COLUMN(
    "fold-by", NULL, "rows with one value of COL are held out together; COL is no feature")};
const ballast_option bl_time_option = {BL_COLUMN(
    "time", NULL, "hold out rows with a later COL than those fitted on; COL is no feature")};
const ballast_option bl_split_option = {
    "split", BALLAST_CONDITION,
    .help = "resample these rows only; the rest pass through, and are never parents or neighbours"};
const ballast_option bl_group_option = {
    BL_COLUMN("group", NULL, "the source of each row; without it, each input is one source")};

const ballast_option bl_target_option = {
    "target", BALLAST_PATHS, .help = "the data that the model will meet, given as the input is"};
const ballast_option bl_target_features_option = {"target-features", BALLAST_COLUMNS,
                                                  .help = "its features; default as the source's"};
const ballast_option bl_target_label_option = {
    BL_COLUMN("target-label", NULL, "its labels, where they are used; default as the source's")};
const ballast_option bl_target_weight_option = {
    BL_COLUMN("target-weight", NULL, "weights that its rows already have")};
const ballast_option bl_model_option = {"model", BALLAST_PATH, .help = "a model that ballast wrote",
                                        .placeholder = "FILE"};

const ballast_option bl_output_option = {"output", BALLAST_PATH, .help = "where to write",
                                         .flags = BALLAST_SAME_RESULT};
const ballast_option bl_force_option = {
    "force", BALLAST_SWITCH, .help = "replace an earlier output", .flags = BALLAST_SAME_RESULT};
const ballast_option bl_compress_option = {"compress", BALLAST_SWITCH,
                                           .help = "compress the output with gzip"};
const ballast_option bl_per_shard_option = {
    "per-shard", BALLAST_SWITCH, .help = "make the output a folder, with one file per input file"};
const ballast_option bl_shards_option = {
    "shards", BALLAST_INTEGER, NULL, "make the output a folder of so many equal parts", 1, 100000};

const ballast_option bl_checkpoint_option = {"checkpoint", BALLAST_PATH,
                                             .help = "save progress there, and resume from it",
                                             .placeholder = "DIR", .flags = BALLAST_SAME_RESULT};
const ballast_option bl_checkpoint_every_option = {"checkpoint-every",
                                                   BALLAST_REAL,
                                                   "600",
                                                   "the time between saves",
                                                   0,
                                                   1e9,
                                                   .placeholder = "SECONDS",
                                                   .flags = BALLAST_SAME_RESULT};
const ballast_option bl_dry_run_option = {
    "dry-run", BALLAST_SWITCH,
    .help = "only estimate memory, output size and time, and give the #SBATCH lines",
    .flags = BALLAST_SAME_RESULT};
const ballast_option bl_no_size_check_option = {
    "no-size-check", BALLAST_SWITCH, .help = "start even if memory or disk seem too small",
    .flags = BALLAST_SAME_RESULT};
