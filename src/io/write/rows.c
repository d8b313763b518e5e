#include "io/write/rows.h"

#include <string.h>

#include "io/write/features.h"
#include "io/write/gather.h"
#include "io/write/metadata.h"
#include "io/write/output.h"
#include "io/write/sink.h"
#include "io/write/sparse_rows.h"

enum { MOST_PROVENANCE = 6 };

typedef struct row_output {
    bl_context *ctx;
    const bl_carried *carried;
    const bl_plan *plan;
    bl_array provenance[MOST_PROVENANCE];
    int provenance_count;

    /* The output has the dense transfers, the provenance, and then the datasets of the sparse
     * transfers. */
    bl_transfer *transfers;
    int dense_count, transfer_count;
    bl_sparse_rows *matrices; /* per transfer */
    bl_output_dataset *datasets;
    int dataset_count;
} row_output;

typedef struct making {
    bl_output *output;
    const row_output *job;
    const bl_transfer *transfer;
} making;

static bool copy_band(const bl_stored_features *features, bl_gather *parents, bl_gather *partners,
                      bl_band band, char *rows)
{
    bl_context *ctx = parents->pool.ctx;
    BL_SCRATCH(scratch, ctx);
    size_t size = features->transfer->form.row_bytes;
    const char **parent = bl_gather_band(parents, scratch, band);
    if (!parent)
        return false;
    for (int64_t i = 0; i < band.count; i++)
        bl_transfer_unpack(features->transfer, parent[i], rows + (size_t)i * size);
    const char **partner = features->wide ? bl_gather_band(partners, scratch, band) : NULL;
    return bl_ok(ctx) && bl_patch_features(ctx, features, band, partner, rows);
}

static bool make_rows(void *user, bl_row_taker *take, void *taker)
{
    const making *work = user;
    bl_output *output = work->output;
    bl_context *ctx = output->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_input *input = work->job->carried->input;
    const bl_transfer *transfer = work->transfer;
    const bl_plan *plan = work->job->plan;
    bl_stored_features features;
    if (!bl_stored_features_of(scratch, input, transfer, plan, &features))
        return false;
    size_t size = bl_working_row_bytes(&features);
    bl_bands bands = bl_bands_of(ctx, plan->rows.total, bl_band_length(size));
    char *rows = bl_alloc(scratch, bands.length, size);
    int64_t input_rows = input->table.rows.total;
    BL_GATHER(parents, ctx);
    BL_GATHER(partners, ctx);
    if (!rows ||
        (!features.whole &&
         !bl_gather_start(&parents, output, transfer, input_rows, plan->parent, bands)) ||
        (features.wide &&
         !bl_gather_start(&partners, output, transfer, input_rows, plan->partner, bands)))
        return false;
    for (int64_t round = 0; round < bands.rounds; round++) {
        bl_band band = bl_band_at(bands, round);
        bool made = features.whole ? bl_make_features(ctx, &features, band, rows)
                                   : copy_band(&features, &parents, &partners, band, rows);
        if (!made || !take(taker, rows, band.count))
            return false;
        bl_progress(ctx, round + 1, bands.rounds);
    }
    return true;
}

static bool put_in_sink(void *sink, const void *rows, int64_t count)
{
    return bl_sink_put(sink, rows, count);
}

static bool put_transfer(bl_output *output, const row_output *job, int d)
{
    making work = {output, job, &job->transfers[d]};
    if (d >= job->dense_count)
        return bl_put_sparse_rows(output, &job->matrices[d], make_rows, &work);
    BL_SINK(sink, output, d, job->plan->rows);
    return work.transfer->form.row_bytes == 0 ||
           (make_rows(&work, put_in_sink, &sink) && bl_sink_end(&sink));
}

static bool measure(bl_output *output, void *user)
{
    const row_output *job = user;
    for (int d = job->dense_count; d < job->transfer_count; d++)
        if (!bl_measure_sparse_rows(output, &job->matrices[d], make_rows,
                                    &(making){output, job, &job->transfers[d]}))
            return false;
    return true;
}

static bool fill(bl_output *output, void *user)
{
    const row_output *job = user;
    /* These are ready, so the disk can work on them while the rows are made. */
    for (int p = 0; p < job->provenance_count; p++)
        if (!bl_put_rows(output, job->dense_count + p, job->plan->rows, job->provenance[p].values))
            return false;
    for (int d = 0; d < job->transfer_count; d++)
        if (!put_transfer(output, job, d))
            return false;
    return true;
}

static bl_transfer *add_transfer(bl_pool *pool, row_output *job, const bl_carried_dataset *each)
{
    bl_transfer *transfer = &job->transfers[job->transfer_count++];
    return bl_transfer_prepare(pool, each, job->carried->input->table.rows.total, transfer)
               ? transfer
               : NULL;
}

static bool add_dense(bl_pool *pool, row_output *job, bl_carried_dataset each, int member)
{
    const bl_row_format *format = &each.dataset->format;
    bool only[] = {member == 0, member == 1};
    if (format->arrangement == BL_MASKED)
        each.wanted = only;
    const char *path = bl_stored_path(pool, each.path, format, member);
    const bl_transfer *transfer = path ? add_transfer(pool, job, &each) : NULL;
    if (!transfer)
        return false;
    bl_output_dataset *dataset = &job->datasets[job->dataset_count++];
    *dataset = (bl_output_dataset){path, transfer->type, format->rank, .form = transfer->form};
    memcpy(dataset->dims, format->dims, sizeof dataset->dims);
    dataset->dims[0] = (hsize_t)job->plan->rows.total;
    return true;
}

static bool add_sparse(bl_pool *pool, row_output *job, const bl_carried_dataset *each, bool indexed)
{
    const int d = job->transfer_count;
    const char *whole_pointers = indexed
                                     ? bl_format(pool, "%s/ballast/indptr_%d",
                                                 job->carried->record_home, d - job->dense_count)
                                     : NULL;
    const bl_transfer *transfer = add_transfer(pool, job, each);
    return transfer &&
           bl_sparse_rows_of(pool, transfer, each->path, job->plan->rows, whole_pointers,
                             job->datasets, &job->dataset_count, &job->matrices[d]);
}

static bool describe(bl_pool *pool, row_output *job, const bl_destination *destination)
{
    const bl_carried *carried = job->carried;
    const bl_carried_dataset *end = carried->each + carried->count;
    for (const bl_carried_dataset *each = carried->each; each < end; each++) {
        const bl_row_format *format = &each->dataset->format;
        for (int m = 0; !bl_is_sparse(format) && m < bl_member_count(format); m++)
            if (!add_dense(pool, job, *each, m))
                return false;
    }
    job->dense_count = job->transfer_count;
    for (const bl_array *array = job->provenance; array < job->provenance + job->provenance_count;
         array++)
        job->datasets[job->dataset_count++] =
            bl_plain_dataset(bl_format(pool, "%s/ballast/%s", carried->record_home, array->name),
                             array->type, job->plan->rows.total, 0);
    for (const bl_carried_dataset *each = carried->each; each < end; each++)
        if (bl_is_sparse(&each->dataset->format) &&
            !add_sparse(pool, job, each, destination->shards > 0))
            return false;
    return bl_ok(pool->ctx);
}

bool bl_write_rows(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                   const bl_carried *carried, const bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bl_phase(ctx, "write");
    const bl_plan *plan = result->plan;
    const bl_array *restore_weight = bl_result_find(result, "restore_weight");
    const bl_array *group_size = bl_result_find(result, "group_size");
    const int64_t room = (int64_t)carried->count * (BL_WHOLE_POINTERS + 1) + MOST_PROVENANCE;
    row_output job = {ctx,
                      carried,
                      plan,
                      {{"origin", BALLAST_INT8, .values = plan->origin},
                       {"parent", BALLAST_INT64, .values = plan->parent},
                       {"partner", BALLAST_INT64, .values = plan->partner},
                       {"step", BALLAST_FLOAT64, .values = plan->step},
                       {"restore_weight", BALLAST_FLOAT64, .values = restore_weight->values},
                       group_size ? *group_size : (bl_array){0}},
                      MOST_PROVENANCE - !group_size,
                      .transfers = BL_NEW(scratch, bl_transfer, room),
                      .matrices = BL_NEW(scratch, bl_sparse_rows, room),
                      .datasets = BL_NEW(scratch, bl_output_dataset, room)};
    bool ok =
        bl_ok(ctx) && describe(scratch, &job, destination) &&
        bl_write_output(ctx, destination, record,
                        &(bl_contents){job.datasets, job.dataset_count, fill, &job,
                                       bl_copy_metadata, carried, measure, carried->record_home});
    for (int d = 0; d < job.transfer_count; d++)
        bl_h5_close(&job.transfers[d].type);
    return ok;
}
