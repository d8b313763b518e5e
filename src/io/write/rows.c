#include "io/write/rows.h"

#include <string.h>

#include "io/write/features.h"
#include "io/write/gather.h"
#include "io/write/sink.h"

enum { PROVENANCE_COUNT = 5 };

typedef struct shipment {
    bl_context *ctx;
    const bl_cargo *cargo;
    const bl_plan *plan;
    bl_load *loads;
    bl_array provenance[PROVENANCE_COUNT];
} shipment;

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
        memcpy(rows + (size_t)i * size, parent[i], size);
    const char **partner = features->wide ? bl_gather_band(partners, scratch, band) : NULL;
    return bl_ok(ctx) && bl_patch_features(ctx, features, band, partner, rows);
}

static bool put_load(bl_output *output, const shipment *shipped, int dataset)
{
    bl_context *ctx = output->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_input *input = shipped->cargo->input;
    const bl_load *load = &shipped->loads[dataset];
    const bl_plan *plan = shipped->plan;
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
    BL_SINK(sink, output, dataset, plan->rows);
    for (int64_t round = 0; round < bands.rounds; round++) {
        bl_band band = bl_band_at(bands, round);
        bool made = features.whole ? bl_make_features(ctx, &features, band, rows)
                                   : copy_band(&features, &parents, &partners, band, rows);
        if (!made || !bl_sink_put(&sink, rows, band.count))
            return false;
        bl_progress(ctx, round + 1, bands.rounds);
    }
    return bl_sink_end(&sink);
}

static bool fill(bl_output *output, void *user)
{
    const shipment *shipped = user;
    int count = shipped->cargo->count;
    /* These are ready, so the disk can work on them while the rows are made. */
    for (int p = 0; p < PROVENANCE_COUNT; p++)
        if (!bl_put_rows(output, count + p, shipped->plan->rows, shipped->provenance[p].values))
            return false;
    for (int d = 0; d < count; d++)
        if (shipped->loads[d].form.row_bytes > 0 && !put_load(output, shipped, d))
            return false;
    return true;
}

static bool decorate(bl_context *ctx, hid_t file, const void *user)
{
    const shipment *shipped = user;
    return bl_copy_metadata(ctx, shipped->cargo, file);
}

static bool describe(bl_pool *pool, const shipment *shipped, bl_output_dataset *datasets)
{
    const bl_cargo *cargo = shipped->cargo;
    int64_t rows = shipped->plan->rows.total;
    for (int d = 0; d < cargo->count; d++) {
        bl_load *load = &shipped->loads[d];
        if (!bl_load_prepare(pool, &cargo->carried[d], cargo->input->table.rows.total, load))
            return false;
        datasets[d] = (bl_output_dataset){load->dataset->path, load->type, load->format.rank,
                                          .form = load->form};
        memcpy(datasets[d].dims, load->format.dims, sizeof datasets[d].dims);
        datasets[d].dims[0] = (hsize_t)rows;
    }
    for (int p = 0; p < PROVENANCE_COUNT; p++)
        datasets[cargo->count + p] =
            bl_plain_dataset(shipped->provenance[p].name, shipped->provenance[p].type, rows, 0);
    return true;
}

bool bl_write_rows(bl_context *ctx, const bl_destination *destination, const bl_record *record,
                   const bl_cargo *cargo, const bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    bl_phase(ctx, "write");
    const bl_plan *plan = result->plan;
    const bl_array *restore_weight = bl_result_find(result, "restore_weight");
    shipment shipped = {
        ctx,
        cargo,
        plan,
        BL_NEW(scratch, bl_load, cargo->count),
        {{"/ballast/origin", BALLAST_INT8, .values = plan->origin},
         {"/ballast/parent", BALLAST_INT64, .values = plan->parent},
         {"/ballast/partner", BALLAST_INT64, .values = plan->partner},
         {"/ballast/step", BALLAST_FLOAT64, .values = plan->step},
         {"/ballast/restore_weight", BALLAST_FLOAT64, .values = restore_weight->values}}};
    int count = cargo->count + PROVENANCE_COUNT;
    bl_output_dataset *datasets = BL_NEW(scratch, bl_output_dataset, count);
    if (!shipped.loads || !datasets)
        return false;
    bl_contents contents = {datasets, count, fill, decorate, &shipped};
    bool written = describe(scratch, &shipped, datasets) &&
                   bl_write_output(ctx, destination, record, &contents);
    for (int d = 0; d < cargo->count; d++)
        bl_h5_close(&shipped.loads[d].type);
    return written;
}
