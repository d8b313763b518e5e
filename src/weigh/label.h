/* Weights that correct label shift. */
#ifndef BL_WEIGH_LABEL_H
#define BL_WEIGH_LABEL_H

#include "base/options.h"
#include "table/result.h"
#include "table/table.h"

/** Collective. The job: the array "weight". */
bool bl_weigh_label(bl_context *ctx, const bl_table *source, const bl_table *target,
                    bl_options *options, bl_result *result);

#endif
