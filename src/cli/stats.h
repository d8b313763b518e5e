/* --stats: what a job cost, as the largest of any rank. */
#ifndef BL_CLI_STATS_H
#define BL_CLI_STATS_H

#include <stdio.h>

#include "base/context.h"

/** Collective. A new JSON object; NULL on failure. */
json_t *bl_measure_stats(bl_context *ctx);

void bl_print_stats(json_t *stats, FILE *out);

#endif
