/* The options that several jobs on files share. */
#ifndef BL_IO_JOBS_OPTIONS_H
#define BL_IO_JOBS_OPTIONS_H

#include "sizing/forecast.h"

extern const ballast_option bl_input_option, bl_features_option, bl_exclude_option,
    bl_categorical_option, bl_label_option, bl_continuous_option, bl_weight_option,
    bl_fold_by_option, bl_time_option, bl_split_option, bl_group_option, bl_target_option,
    bl_target_features_option, bl_target_label_option, bl_target_weight_option, bl_model_option,
    bl_output_option, bl_force_option, bl_compress_option, bl_per_shard_option, bl_shards_option,
    bl_checkpoint_option, bl_checkpoint_every_option, bl_dry_run_option, bl_no_size_check_option;

#define BL_INPUT_OPTIONS                                                                           \
    &bl_input_option, &bl_features_option, &bl_exclude_option, &bl_categorical_option
#define BL_LABEL_OPTIONS &bl_label_option, &bl_weight_option
#define BL_TARGET_OPTIONS                                                                          \
    &bl_target_option, &bl_target_features_option, &bl_target_label_option, &bl_target_weight_option
#define BL_OUTPUT_OPTIONS &bl_output_option, &bl_force_option, &bl_compress_option

/* For a job that may take long, or much memory. */
#define BL_RUNNING_OPTIONS                                                                         \
    &bl_checkpoint_option, &bl_checkpoint_every_option, &bl_dry_run_option, BL_LAUNCH_OPTIONS,     \
        &bl_no_size_check_option

/* An option that names one column. */
#define BL_COLUMN_OPTION(name, fallback, help)                                                     \
    BL_TEXT_OPTION(name, fallback, BALLAST_COLUMNS, "COL", help)

#endif
