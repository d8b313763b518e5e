#include "io/jobs/options.h"

const ballast_option bl_input_option = BL_TEXT_OPTION(
    "input", NULL, BALLAST_PATHS, NULL, "a file, a folder or a quoted glob; repeatable");
const ballast_option bl_features_option =
    BL_TEXT_OPTION("features", "/X", BALLAST_COLUMNS, NULL,
                   "the features. COL is [FILE:]/path[:FIELD|INDEX|A-B], and /group/* takes every "
                   "numeric dataset in a group");
const ballast_option bl_exclude_option =
    BL_TEXT_OPTION("exclude", NULL, BALLAST_LIST, NULL, "columns to leave out, by name or index");
const ballast_option bl_categorical_option =
    BL_TEXT_OPTION("categorical", NULL, BALLAST_LIST, NULL,
                   "columns that are categories though they hold numbers, by name or index");
const ballast_option bl_label_option = BL_COLUMN_OPTION("label", "/y", "the label of each row");
const ballast_option bl_continuous_option = BL_SWITCH_OPTION(
    "continuous",
    "the label is a quantity, though its values are whole; one with fractions is so anyway");
const ballast_option bl_weight_option =
    BL_COLUMN_OPTION("weight", NULL, "weights that the rows already have; they may be negative");
const ballast_option bl_fold_by_option = BL_COLUMN_OPTION(
    "fold-by", NULL,
    "rows with one value of COL are held out or drawn together; COL is no feature");
const ballast_option bl_time_option = BL_COLUMN_OPTION(
    "time", NULL, "hold out rows with a later COL than those fitted on; COL is no feature");
const ballast_option bl_split_option = BL_TEXT_OPTION(
    "split", NULL, BALLAST_CONDITION, NULL,
    "resample these rows only; the rest pass through, and are never parents or neighbours");
const ballast_option bl_group_option =
    BL_COLUMN_OPTION("group", NULL, "the source of each row; without it, each input is one source");

const ballast_option bl_target_option =
    BL_TEXT_OPTION("target", NULL, BALLAST_PATHS, NULL,
                   "the data that the model will meet, given as the input is");
const ballast_option bl_target_features_option = BL_TEXT_OPTION(
    "target-features", NULL, BALLAST_COLUMNS, NULL, "its features; default as the source's");
const ballast_option bl_target_label_option = BL_COLUMN_OPTION(
    "target-label", NULL, "its labels, where they are used; default as the source's");
const ballast_option bl_target_weight_option =
    BL_COLUMN_OPTION("target-weight", NULL, "weights that its rows already have");
const ballast_option bl_model_option =
    BL_TEXT_OPTION("model", NULL, BALLAST_PATH, "FILE", "a model that ballast wrote");

const ballast_option bl_output_option = BL_TEXT_OPTION(
    "output", NULL, BALLAST_PATH, NULL, "where to write", .flags = BALLAST_SAME_RESULT);
const ballast_option bl_force_option =
    BL_SWITCH_OPTION("force", "replace an earlier output", .flags = BALLAST_SAME_RESULT);
const ballast_option bl_compress_option =
    BL_SWITCH_OPTION("compress", "compress the output with gzip");
const ballast_option bl_per_shard_option =
    BL_SWITCH_OPTION("per-shard", "make the output a folder, with one file per input file");
const ballast_option bl_shards_option =
    BL_INTEGER_OPTION("shards", NULL, 1, 100000, "make the output a folder of so many equal parts");

const ballast_option bl_checkpoint_option =
    BL_TEXT_OPTION("checkpoint", NULL, BALLAST_PATH, "DIR",
                   "save progress there, and resume from it", .flags = BALLAST_SAME_RESULT);
const ballast_option bl_checkpoint_every_option =
    BL_REAL_OPTION("checkpoint-every", "600", 0, 1e9, "the time between saves",
                   .placeholder = "SECONDS", .flags = BALLAST_SAME_RESULT);
const ballast_option bl_dry_run_option = BL_SWITCH_OPTION(
    "dry-run", "only estimate memory, output size and time, and give the #SBATCH lines",
    .flags = BALLAST_SAME_RESULT);
const ballast_option bl_no_size_check_option = BL_SWITCH_OPTION(
    "no-size-check", "start even if memory or disk seem too small", .flags = BALLAST_SAME_RESULT);
