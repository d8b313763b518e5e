#include "sizing/estimate.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "stats/missing.h"
#include "weigh/replicas.h"

/* The program with its libraries, and what MPI and the exchanges keep for each other rank. */
static const double PROGRAM_BYTES = 26e6, PARALLEL_BYTES = 5e6, PEER_BYTES = 1e3;

/* Bytes a second through one rank, and through the whole file system. */
static const double WRITE_BANDWIDTH = 500e6, READ_BANDWIDTH = 1.5e9, TOTAL_BANDWIDTH = 20e9,
                    GZIP_BANDWIDTH = 40e6;

static const double RECORD_BYTES = 25e3;

/* To open the files and publish the output, however small. */
static const double OPENING_SECONDS = 0.02;

bl_shape bl_shape_of(const bl_table *table, bool holds_features)
{
    const double row_bytes = (double)bl_row_bytes(table);
    return (bl_shape){.rows = table->rows.total,
                      .columns = table->columns,
                      .row_bytes = row_bytes,
                      .held_bytes = (holds_features ? row_bytes : 0) + (table->label ? 4 : 0) +
                                    (table->response ? 8 : 0) + (table->weight ? 8 : 0) +
                                    (table->fold_key ? 8 : 0),
                      .classes = table->classes,
                      .continuous = table->response != NULL,
                      .image = {table->image[0], table->image[1], table->image[2]}};
}

const int64_t *bl_estimate_classes(bl_pool *pool, const bl_table *table)
{
    const int classes = BL_MAX(table->classes.count, 1);
    const int64_t own_rows = bl_layout_of(pool->ctx, table->rows.total).count;
    int64_t *counts = BL_NEW(pool, int64_t, classes);
    if (!counts)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        counts[table->label ? table->label[row] : 0] += !table->passive || !table->passive[row];
    for (int c = 0; own_rows > table->rows.count && c < classes; c++)
        counts[c] = llrint((double)counts[c] * (double)own_rows / (double)table->rows.count);
    return bl_total(pool->ctx, counts, classes) ? counts : NULL;
}

static void add_input(bl_cost *cost, const bl_shape *input, int ranks, bool copied)
{
    const bl_rows_spread table = bl_spread_of(input, ranks);
    cost->need.memory += bl_rows_per_rank(table) * input->held_bytes * (copied ? 2 : 1);
    cost->least_memory += bl_fewest_rows(table) * input->held_bytes;
}

static void add_files(bl_cost *cost, const bl_estimate *estimate, int ranks)
{
    const bl_workload *load = &estimate->load;
    if (!estimate->output) {
        cost->need.memory += cost->output_rows * load->carried_bytes / ranks;
        cost->output_bytes = cost->least_output_bytes = cost->scratch_bytes = 0;
    }
    const double written = cost->output_bytes + cost->scratch_bytes;
    const double read = cost->scratch_bytes + (double)load->source.rows * load->source.file_bytes +
                        (double)load->target.rows * load->target.file_bytes;
    double seconds = OPENING_SECONDS + written / fmin(ranks * WRITE_BANDWIDTH, TOTAL_BANDWIDTH) +
                     read / fmin(ranks * READ_BANDWIDTH, TOTAL_BANDWIDTH);
    if (estimate->compress) {
        seconds += cost->output_bytes / (ranks * GZIP_BANDWIDTH);
        cost->scratch_bytes += cost->output_bytes;
        cost->least_output_bytes = 0;
    }
    if (estimate->output)
        cost->output_bytes += RECORD_BYTES * (estimate->shards + 1);
    cost->need = bl_need_then(cost->need, (bl_need){0, seconds, seconds});
}

bool bl_cost_on(const bl_estimate *estimate, int ranks, bl_cost *cost)
{
    BL_SCRATCH(scratch, estimate->options->pool->ctx);
    const bl_workload *load = &estimate->load;
    bl_sizing sizing = {scratch, load, bl_options_copy(scratch, estimate->options),
                        bl_spread_of(&load->source, ranks)};
    sizing.both = bl_with_rows(sizing.source, (double)(load->source.rows + load->target.rows));
    if (sizing.options && estimate->job->cost)
        bl_size_with_replicas(estimate->job, &sizing);
    /* Labels are read as 8 bytes each. Dropping or imputing copies the table. */
    bl_sizing_add(&sizing, bl_need_beside(fmax(load->source.cache_bytes, load->target.cache_bytes),
                                          1, bl_need_per_row(sizing.source, 8, 0)));
    const char *missing = bl_option_value(estimate->options, &bl_missing_option);
    const bool copied = strcmp(missing, "drop") == 0 || strcmp(missing, "impute") == 0;
    *cost = sizing.cost;
    add_input(cost, &load->source, ranks, copied);
    add_input(cost, &load->target, ranks, copied);
    add_files(cost, estimate, ranks);
    cost->need.memory += PROGRAM_BYTES + (ranks > 1 ? PARALLEL_BYTES + PEER_BYTES * ranks : 0);
    return bl_ok(scratch->ctx);
}

const char *bl_size_text(bl_pool *pool, double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    for (bytes /= 1024; bytes >= 1000 && unit + 1 < BL_COUNT(units); bytes /= 1024)
        unit++;
    return bl_phrase(pool, "%.*f %s", bytes < 10, bytes, units[unit]);
}
