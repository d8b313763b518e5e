#include "cli/sizing.h"

#include <math.h>

#include "cli/forecast.h"
#include "comm/collective.h"
#include "io/read/read.h"
#include "io/write/carried.h"

typedef struct bl_sizing {
    bl_workload load;
    int inputs; /* read so far */
    bool loads_features;
    bl_capacity capacity;
} bl_sizing;

static bl_sizing *sizing_of(bl_job *job)
{
    if (!job->sizing)
        job->sizing = BL_NEW(job->pool, bl_sizing, 1);
    return job->sizing;
}

bool bl_job_size_model(bl_job *job, const ballast_model *model)
{
    bl_sizing *sizing = sizing_of(job);
    if (sizing)
        sizing->load.model = model;
    return sizing != NULL;
}

/* Later reads add a column or two, which the cost model leaves out. */
static int inputs_of(const bl_job *job)
{
    return 1 + (bl_option_given(&job->flags, "target") || bl_option_given(&job->flags, "query"));
}

static bl_shape *shape_being_read(bl_sizing *sizing)
{
    return sizing->inputs == 0 ? &sizing->load.source : &sizing->load.other;
}

static bl_shape shape_of(const bl_table *table, bool loads_features)
{
    double row_bytes = (double)bl_row_bytes(table);
    return (bl_shape){.rows = table->rows.total,
                      .columns = table->columns,
                      .row_bytes = row_bytes,
                      .held_bytes = (loads_features ? row_bytes : 0) + (table->label ? 4 : 0) +
                                    (table->weight ? 8 : 0) + (table->fold_key ? 8 : 0),
                      .classes = table->classes};
}

/* An outline may hold a sample of the rows, whose counts are then scaled up. */
static const int64_t *count_classes(bl_pool *pool, const bl_table *table, int64_t own_rows)
{
    int classes = BL_MAX(table->classes.count, 1);
    int64_t *counts = BL_NEW(pool, int64_t, classes);
    if (!counts)
        return NULL;
    for (int64_t row = 0; row < table->rows.count; row++)
        counts[table->label ? table->label[row] : 0] += !table->passive || !table->passive[row];
    for (int c = 0; own_rows > table->rows.count && c < classes; c++)
        counts[c] = llrint((double)counts[c] * (double)own_rows / (double)table->rows.count);
    return bl_total(pool->ctx, counts, classes) ? counts : NULL;
}

static void weigh_datasets(const bl_schema *schema, bl_shape *shape)
{
    for (int64_t d = 0; d < schema->dataset_count; d++) {
        const bl_dataset *dataset = schema->datasets[d];
        const bl_row_format *format = &dataset->format;
        shape->file_bytes +=
            bl_is_sparse(format) ? format->sparse_row_bytes : (double)format->row_bytes;
        shape->cache_bytes = fmax(shape->cache_bytes, (double)dataset->access.band_bytes);
    }
}

/* A variable-length value counts as its pointer, which is less than a file spends on it. */
static void weigh_carried(const bl_carried *carried, bl_workload *load)
{
    for (const bl_carried_dataset *each = carried->each; each < carried->each + carried->count;
         each++) {
        const bl_row_format *format = &each->dataset->format;
        double bytes = format->sparse_row_bytes;
        for (int f = 0; !bl_is_sparse(format) && f < format->field_count; f++)
            if (each->wanted[f])
                bytes += (double)(format->cells * format->fields[f].length) *
                         (double)format->fields[f].size;
        load->carried_bytes += bytes;
        load->widest_carried = fmax(load->widest_carried, bytes);
    }
}

static bool check_fit(bl_job *job)
{
    if (bl_option_given(&job->flags, "dry-run") || bl_option_given(&job->flags, "no-size-check"))
        return true;
    const char *obstacle = bl_find_obstacle(job, &job->sizing->load, &job->sizing->capacity);
    if (obstacle)
        bl_record_failure(job->ctx, BALLAST_ERR_MEMORY, "%s", obstacle);
    return bl_agree(job->ctx);
}

static bool admit_shape(void *user, const bl_table *table)
{
    bl_job *job = user;
    *shape_being_read(job->sizing) = shape_of(table, job->sizing->loads_features);
    return check_fit(job);
}

bool bl_job_read_sized(bl_job *job, bl_read_request request, const bl_destination *destination,
                       bl_input *input)
{
    bl_sizing *sizing = sizing_of(job);
    if (!sizing || (sizing->inputs == 0 && !(bl_check_forecast_flags(job) &&
                                             bl_measure_capacity(job->ctx, &sizing->capacity))))
        return false;
    if (sizing->inputs < inputs_of(job)) {
        sizing->load.destination = destination;
        sizing->loads_features = !request.describe_only && !request.streamed;
        request.outline = bl_option_given(&job->flags, "dry-run");
        request.admit = admit_shape;
        request.user = job;
    }
    return bl_read_input(job->ctx, job->pool, &request, input);
}

bool bl_job_admit(bl_job *job, const bl_input *input, const bl_carried *carried)
{
    bl_sizing *sizing = job->sizing;
    if (sizing->inputs == inputs_of(job))
        return true;
    const bl_table *table = &input->table;
    bl_shape *shape = shape_being_read(sizing);
    *shape = shape_of(table, sizing->loads_features);
    shape->counts = count_classes(job->pool, table, bl_layout_of(job->ctx, shape->rows).count);
    weigh_datasets(input->schema, shape);
    if (carried)
        weigh_carried(carried, &sizing->load);
    if (!shape->counts)
        return false;
    if (++sizing->inputs < inputs_of(job) || !bl_option_given(&job->flags, "dry-run"))
        return check_fit(job);
    bl_forecast(job, &sizing->load, &sizing->capacity);
    return false;
}
