#include "io/write/rows.h"

#include <string.h>

#include "io/write/features.h"
#include "io/write/gather.h"
#include "io/write/metadata.h"
#include "io/write/output.h"
#include "io/write/sink.h"
#include "io/write/sparse_rows.h"

enum { PROVENANCE_COUNT = 5 };

typedef struct shipment {
    bl_context *ctx;
    const bl_cargo *cargo;
    const bl_plan *plan;
    bl_array provenance[PROVENANCE_COUNT];

    /* The output has the dense loads, the provenance, and then the datasets of the sparse loads. */
    bl_load *loads;
    int dense_count, load_count;
    bl_sparse_rows *matrices; /* per load */
    bl_output_dataset *datasets;
    int dataset_count;
} shipment;

typedef struct making {
    bl_output *output;
    const shipment *shipped;
    const bl_load *load;
} making;

static bool copy_band(const bl_stored_features *features, bl_gather *parents, bl_gather *partners,
                      bl_band band, char *rows)
{
    bl_context *ctx = parents->pool.ctx;
    BL_SCRATCH(scratch, ctx);
    size_t size = features->load->form.row_bytes;
    const char **parent = bl_gather_band(parents, scratch, band);
    if (!parent)
        return false;
    for (int64_t i = 0; i < band.count; i++)
        bl_load_unpack(features->load, parent[i], rows + (size_t)i * size);
    const char **partner = features->wide ? bl_gather_band(partners, scratch, band) : NULL;
    return bl_ok(ctx) && bl_patch_features(ctx, features, band, partner, rows);
}

static bool make_rows(void *user, bl_row_taker *take, void *taker)
{
    const making *work = user;
    bl_output *output = work->output;
    bl_context *ctx = output->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_input *input = work->shipped->cargo->input;
    const bl_load *load = work->load;
    const bl_plan *plan = work->shipped->plan;
    bl_stored_features features;
    if (!bl_stored_features_of(scratch, input, load, plan, &features))
        return false;
    size_t size = bl_working_row_bytes(&features);
    bl_bands bands = bl_bands_of(ctx, plan->rows.total, bl_band_length(size));
    char *rows = bl_alloc(scratch, bands.length, size);
    int64_t input_rows = input->table.rows.total;
    BL_GATHER(parents, ctx);
    BL_GATHER(partners, ctx);
    if (!rows ||
        (!features.whole &&
         !bl_gather_start(&parents, output, load, input_rows, plan->parent, bands)) ||
        (features.wide &&
         !bl_gather_start(&partners, output, load, input_rows, plan->partner, bands)))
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

static bool put_load(bl_output *output, const shipment *shipped, int d)
{
    making work = {output, shipped, &shipped->loads[d]};
    if (d >= shipped->dense_count)
        return bl_put_sparse_rows(output, &shipped->matrices[d], make_rows, &work);
    BL_SINK(sink, output, d, shipped->plan->rows);
    return work.load->form.row_bytes == 0 ||
           (make_rows(&work, put_in_sink, &sink) && bl_sink_end(&sink));
}

static bool measure(bl_output *output, void *user)
{
    const shipment *shipped = user;
    for (int d = shipped->dense_count; d < shipped->load_count; d++)
        if (!bl_measure_sparse_rows(output, &shipped->matrices[d], make_rows,
                                    &(making){output, shipped, &shipped->loads[d]}))
            return false;
    return true;
}

static bool fill(bl_output *output, void *user)
{
    const shipment *shipped = user;
    /* These are ready, so the disk can work on them while the rows are made. */
    for (int p = 0; p < PROVENANCE_COUNT; p++)
        if (!bl_put_rows(output, shipped->dense_count + p, shipped->plan->rows,
                         shipped->provenance[p].values))
            return false;
    for (int d = 0; d < shipped->load_count; d++)
        if (!put_load(output, shipped, d))
            return false;
    return true;
}

static bool decorate(bl_context *ctx, hid_t file, const void *user)
{
    const shipment *shipped = user;
    return bl_copy_metadata(ctx, shipped->cargo, file);
}

static bl_load *add_load(bl_pool *pool, shipment *shipped, const bl_carried *carried)
{
    bl_load *load = &shipped->loads[shipped->load_count++];
    return bl_load_prepare(pool, carried, shipped->cargo->input->table.rows.total, load) ? load
                                                                                         : NULL;
}

static bool add_dense(bl_pool *pool, shipment *shipped, bl_carried carried, int member)
{
    const bl_row_format *format = &carried.dataset->format;
    bool only[] = {member == 0, member == 1};
    if (format->arrangement == BL_MASKED)
        carried.wanted = only;
    const char *path = bl_stored_path(pool, carried.path, format, member);
    const bl_load *load = path ? add_load(pool, shipped, &carried) : NULL;
    if (!load)
        return false;
    bl_output_dataset *dataset = &shipped->datasets[shipped->dataset_count++];
    *dataset = (bl_output_dataset){path, load->type, format->rank, .form = load->form};
    memcpy(dataset->dims, format->dims, sizeof dataset->dims);
    dataset->dims[0] = (hsize_t)shipped->plan->rows.total;
    return true;
}

static bool add_sparse(bl_pool *pool, shipment *shipped, const bl_carried *carried, bool indexed)
{
    const int d = shipped->load_count;
    const char *whole_pointers =
        indexed ? bl_format(pool, "%s/ballast/indptr_%d", shipped->cargo->record_home,
                            d - shipped->dense_count)
                : NULL;
    const bl_load *load = add_load(pool, shipped, carried);
    return load &&
           bl_sparse_rows_of(pool, load, carried->path, shipped->plan->rows, whole_pointers,
                             shipped->datasets, &shipped->dataset_count, &shipped->matrices[d]);
}

static bool describe(bl_pool *pool, shipment *shipped, const bl_destination *destination)
{
    const bl_cargo *cargo = shipped->cargo;
    const bl_carried *end = cargo->carried + cargo->count;
    for (const bl_carried *carried = cargo->carried; carried < end; carried++) {
        const bl_row_format *format = &carried->dataset->format;
        for (int m = 0; !bl_is_sparse(format) && m < bl_member_count(format); m++)
            if (!add_dense(pool, shipped, *carried, m))
                return false;
    }
    shipped->dense_count = shipped->load_count;
    for (const bl_array *array = shipped->provenance;
         array < shipped->provenance + PROVENANCE_COUNT; array++)
        shipped->datasets[shipped->dataset_count++] =
            bl_plain_dataset(bl_format(pool, "%s/ballast/%s", cargo->record_home, array->name),
                             array->type, shipped->plan->rows.total, 0);
    for (const bl_carried *carried = cargo->carried; carried < end; carried++)
        if (bl_is_sparse(&carried->dataset->format) &&
            !add_sparse(pool, shipped, carried, destination->shards > 0))
            return false;
    return bl_ok(pool->ctx);
}

bool bl_write_rows(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                   const bl_cargo *cargo, const bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bl_phase(ctx, "write");
    const bl_plan *plan = result->plan;
    const bl_array *restore_weight = bl_result_find(result, "restore_weight");
    const int64_t room = (int64_t)cargo->count * (BL_WHOLE_POINTERS + 1) + PROVENANCE_COUNT;
    shipment shipped = {ctx,
                        cargo,
                        plan,
                        {{"origin", BALLAST_INT8, .values = plan->origin},
                         {"parent", BALLAST_INT64, .values = plan->parent},
                         {"partner", BALLAST_INT64, .values = plan->partner},
                         {"step", BALLAST_FLOAT64, .values = plan->step},
                         {"restore_weight", BALLAST_FLOAT64, .values = restore_weight->values}},
                        .loads = BL_NEW(scratch, bl_load, room),
                        .matrices = BL_NEW(scratch, bl_sparse_rows, room),
                        .datasets = BL_NEW(scratch, bl_output_dataset, room)};
    bool written = bl_ok(ctx) && describe(scratch, &shipped, destination) &&
                   bl_write_output(ctx, destination, record,
                                   &(bl_contents){shipped.datasets, shipped.dataset_count, fill,
                                                  decorate, &shipped, measure, cargo->record_home});
    for (int d = 0; d < shipped.load_count; d++)
        bl_h5_close(&shipped.loads[d].type);
    return written;
}
