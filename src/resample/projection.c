#include "resample/projection.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "linalg/plane.h"
#include "resample/realize.h"
#include "stats/sort.h"
#include "table/classes.h"

enum { KEPT, DROPPED, NEW, OUTCOMES };
enum { MAX_GROUPS = 4, STRATA = OUTCOMES * MAX_GROUPS, NO_STRATUM = STRATA };
enum { ROWS_PER_OUTCOME = 480, FEWEST_PER_OUTCOME = 16, MAX_FEATURES = 32, SAMPLE_CELLS = 1 << 22 };

/* One row of a compressed file costs a whole chunk, so a large table that stays in its files is
 * cut into WINDOWS parts, or up to twice as many, and sampled from the first 1 / WINDOWS of each.
 */
enum { WINDOWS = 32 };

/* Coordinates are stored as whole hundredths, which print short. */
static const double HUNDRED = 100;

typedef struct projector {
    bl_context *ctx;
    bl_pool *pool;
    const bl_table *table;
    const bl_plan *plan;
    bl_stream stream;
    int features[MAX_FEATURES], columns;
    int named[MAX_GROUPS], groups; /* the class of each group; -1 for all the others */
    uint8_t *group_of;             /* per class */
    int64_t quota;                 /* rows per outcome */
    int64_t window_period;         /* a power of two; 0 if any row may be picked */
    /* The rows that this rank picked, as a plan of their own. */
    bl_plan picked;
    uint8_t *stratum;
} projector;

static void choose_features(projector *job)
{
    int64_t numbers = 0, seen = 0;
    for (int j = 0; j < job->table->columns; j++)
        numbers += !job->table->column[j].categorical;
    const int64_t wanted = BL_MIN(numbers, MAX_FEATURES);
    for (int j = 0; j < job->table->columns; j++)
        if (!job->table->column[j].categorical && seen++ * wanted >= job->columns * numbers)
            job->features[job->columns++] = j;
}

/* The rarest classes are told apart, and the rest go together. */
static bool choose_groups(projector *job)
{
    const int classes = job->table->label ? job->table->classes.count : 0;
    const int64_t *counts = classes ? bl_class_counts(job->ctx, job->pool, job->table) : NULL;
    bl_keyed *order = BL_NEW(job->pool, bl_keyed, classes);
    job->group_of = BL_NEW(job->pool, uint8_t, classes);
    if (!order || !job->group_of || (classes && !counts))
        return false;
    for (int c = 0; c < classes; c++)
        order[c] = (bl_keyed){(uint64_t)counts[c], c};
    if (!bl_sort_local(job->ctx, order, classes))
        return false;
    job->groups = BL_MAX(1, BL_MIN(classes, MAX_GROUPS));
    for (int place = 0; place < classes; place++) {
        const int group = BL_MIN(place, MAX_GROUPS - 1);
        job->group_of[order[place].id] = (uint8_t)group;
        job->named[group] = place == group ? (int)order[place].id : -1;
    }
    job->named[0] = classes ? job->named[0] : -1;
    return true;
}

static bool in_window(const projector *job, int64_t id)
{
    return !job->window_period || (id & (job->window_period - 1)) < job->window_period / WINDOWS;
}

static void add_pick(projector *job, int stratum, int64_t row)
{
    const bl_plan *plan = job->plan;
    bl_plan *picked = &job->picked;
    const int64_t at = picked->rows.count++;
    job->stratum[at] = (uint8_t)stratum;
    if (stratum < NEW * MAX_GROUPS) {
        picked->parent[at] = job->table->rows.first + row;
        return;
    }
    picked->origin[at] = plan->origin[row];
    picked->parent[at] = plan->parent[row];
    picked->partner[at] = plan->partner[row];
    picked->step[at] = plan->step[row];
    for (int v = 0; v < plan->value_count; v++)
        picked->values[at * plan->value_count + v] = plan->values[row * plan->value_count + v];
}

/* A stratum is cut into `wanted` equal runs, and each gives one row: the place of that row. */
static int64_t place_in_run(bl_stream stream, int64_t run, int64_t wanted, int64_t total)
{
    if (run >= wanted)
        return INT64_MAX;
    const int64_t start = run * total / wanted, end = (run + 1) * total / wanted;
    return start + bl_random_below(stream, run, 0, end - start);
}

/* Collective. Picks at most quota rows of each stratum. */
static bool pick(projector *job, const uint8_t *stratum, int64_t count, int64_t quota)
{
    int64_t total[STRATA + 1] = {0}, place[STRATA + 1], run[STRATA] = {0}, next[STRATA + 1];
    for (int64_t row = 0; row < count; row++)
        total[stratum[row]]++;
    for (int s = 0; s <= STRATA; s++)
        place[s] = total[s];
    if (!bl_total_before(job->ctx, place, STRATA) || !bl_total(job->ctx, total, STRATA))
        return false;
    for (int s = 0; s <= STRATA; s++)
        next[s] = s < STRATA ? -1 : INT64_MAX;
    for (int64_t row = 0; row < count; row++) {
        const int s = stratum[row];
        while (next[s] < place[s])
            next[s] = place_in_run(bl_substream(job->stream, s), run[s]++, BL_MIN(quota, total[s]),
                                   total[s]);
        if (next[s] == place[s]++)
            add_pick(job, s, row);
    }
    return true;
}

/* Collective. Per input row, 1 if the plan keeps it; NULL on failure. */
static uint8_t *mark_kept(const projector *job, bl_pool *pool)
{
    const bl_plan *plan = job->plan;
    const bl_layout input = job->table->rows;
    int64_t held = 0;
    for (int64_t i = 0; i < plan->rows.count; i++)
        held += plan->origin[i] == BL_ORIGIN_KEPT;
    int64_t total = held, count = 0;
    uint8_t *kept = BL_NEW(pool, uint8_t, input.count);
    if (!kept || !bl_total(job->ctx, &total, 1))
        return NULL;
    if (total == input.total)
        return memset(kept, 1, (size_t)input.count);
    int64_t *elsewhere = BL_NEW(pool, int64_t, held);
    if (!elsewhere)
        return NULL;
    for (int64_t i = 0; i < plan->rows.count; i++) {
        if (plan->origin[i] != BL_ORIGIN_KEPT)
            continue;
        if (bl_layout_holds(input, plan->parent[i])) {
            kept[plan->parent[i] - input.first] = 1;
        } else {
            elsewhere[count++] = plan->parent[i];
        }
    }
    return bl_mark_ids(job->ctx, elsewhere, count, input, kept) ? kept : NULL;
}

static bool pick_input_rows(projector *job)
{
    BL_SCRATCH(scratch, job->ctx);
    const bl_table *table = job->table;
    uint8_t *stratum = mark_kept(job, scratch);
    for (int64_t row = 0; stratum && row < table->rows.count; row++) {
        const int group = table->label ? job->group_of[table->label[row]] : 0;
        const bool shown =
            !(table->passive && table->passive[row]) && in_window(job, table->rows.first + row);
        stratum[row] = shown ? (stratum[row] ? KEPT : DROPPED) * MAX_GROUPS + group : NO_STRATUM;
    }
    return stratum && pick(job, stratum, table->rows.count, job->quota / job->groups);
}

/* A new row's class is its parent's, and is fetched for the picked rows alone. */
static bool pick_new_rows(projector *job)
{
    BL_SCRATCH(scratch, job->ctx);
    const bl_plan *plan = job->plan;
    const int64_t first = job->picked.rows.count;
    uint8_t *stratum = BL_NEW(scratch, uint8_t, plan->rows.count);
    int32_t label[ROWS_PER_OUTCOME];
    for (int64_t i = 0; stratum && i < plan->rows.count; i++) {
        const bool shown = plan->origin[i] != BL_ORIGIN_KEPT && in_window(job, plan->parent[i]);
        stratum[i] = shown ? NEW * MAX_GROUPS : NO_STRATUM;
    }
    if (!stratum || !pick(job, stratum, plan->rows.count, job->quota))
        return false;
    if (!job->table->label)
        return true;
    const int64_t count = job->picked.rows.count - first;
    if (!bl_fetch(job->ctx, job->table->rows, job->table->label, sizeof *label,
                  job->picked.parent + first, count, label))
        return false;
    for (int64_t i = 0; i < count; i++)
        job->stratum[first + i] += job->group_of[label[i]];
    return true;
}

static bool start_picking(projector *job, bool streamed)
{
    const bl_table *table = job->table;
    job->quota =
        BL_MAX(FEWEST_PER_OUTCOME, BL_MIN(ROWS_PER_OUTCOME, SAMPLE_CELLS / table->columns));
    if (streamed && table->rows.total > BL_MAX(SAMPLE_CELLS / table->columns, WINDOWS * WINDOWS))
        job->window_period = (int64_t)1 << ilogb((double)table->rows.total / WINDOWS);
    const int64_t room = OUTCOMES * job->quota;
    bl_plan *picked = &job->picked;
    *picked = *job->plan;
    picked->rows = (bl_layout){0};
    picked->origin = BL_NEW(job->pool, int8_t, room);
    picked->parent = BL_NEW(job->pool, int64_t, room);
    picked->partner = BL_NEW(job->pool, int64_t, room);
    picked->step = BL_NEW(job->pool, double, room);
    picked->values = BL_NEW(job->pool, double, room * picked->value_count);
    job->stratum = BL_NEW(job->pool, uint8_t, room);
    return bl_ok(job->ctx) && choose_groups(job);
}

static bool make_picked_rows(const projector *job, double *values)
{
    BL_SCRATCH(scratch, job->ctx);
    const int64_t count = job->picked.rows.count;
    const bl_realizer *realizer =
        bl_realizer_of(scratch, &job->picked, job->table, NULL, job->table->columns);
    bl_table made = *job->table;
    void *rows = bl_alloc(scratch, count, bl_row_bytes(&made));
    if (!realizer || !rows || !bl_realize_rows(job->ctx, realizer, 0, count, rows))
        return false;
    made.values = rows;
    const double *imputed = job->picked.imputed;
    for (int64_t i = 0; i < count; i++) {
        for (int j = 0; j < job->columns; j++) {
            const double value = bl_value(&made, i, job->features[j]);
            values[i * job->columns + j] =
                imputed && !isfinite(value) ? imputed[job->features[j]] : value;
        }
    }
    return true;
}

/* Collective. Every rank's picks, by stratum and then in their global order. */
static bool share_picks(const projector *job, const double *own, double **values, bl_keyed **order,
                        int64_t *count)
{
    const size_t size = (size_t)job->columns * sizeof *own;
    const int64_t held = job->picked.rows.count;
    const double *all = bl_allgather(job->ctx, job->pool, own, held, size, count);
    const uint8_t *stratum = bl_allgather(job->ctx, job->pool, job->stratum, held, 1, NULL);
    if (!all || !stratum || !(*order = BL_NEW(job->pool, bl_keyed, *count)) ||
        !(*values = bl_alloc(job->pool, *count, size)))
        return false;
    for (int64_t i = 0; i < *count; i++)
        (*order)[i] = (bl_keyed){stratum[i], i};
    if (!bl_sort_local(job->ctx, *order, *count))
        return false;
    for (int64_t i = 0; i < *count; i++)
        for (int j = 0; j < job->columns; j++)
            (*values)[i * job->columns + j] = all[(*order)[i].id * job->columns + j];
    return true;
}

static json_t *clouds_json(const projector *job, const bl_keyed *order, const bl_plane *plane,
                           int64_t count)
{
    static const char *const outcomes[OUTCOMES] = {"kept", "dropped", "new"};
    json_t *clouds = json_array(), *axes[2] = {0};
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || order[i].key != order[i - 1].key) {
            const int group = (int)order[i].key % MAX_GROUPS, named = job->named[group];
            axes[0] = json_array();
            axes[1] = json_array();
            json_array_append_new(
                clouds, json_pack("{ss si so? so so}", "rows", outcomes[order[i].key / MAX_GROUPS],
                                  "group", group, "class",
                                  named < 0 ? NULL : bl_json_text(job->table->classes.names[named]),
                                  "x", axes[0], "y", axes[1]));
        }
        for (int axis = 0; axis < 2; axis++)
            json_array_append_new(axes[axis], json_integer(llrint(HUNDRED * plane->at[i][axis])));
    }
    return clouds;
}

bool bl_project_plan(bl_context *ctx, const bl_table *table, const bl_plan *plan, uint64_t seed,
                     const bl_cell_source *source, json_t *plots)
{
    BL_SCRATCH(scratch, ctx);
    projector job = {ctx, scratch, table, plan, bl_stream_for(seed, "resample.projection")};
    choose_features(&job);
    if (job.columns < 2)
        return true;
    if (!start_picking(&job, source != NULL) || !pick_input_rows(&job) || !pick_new_rows(&job))
        return false;
    const bl_cell_list cells = {job.picked.parent, job.picked.rows.count, job.features,
                                job.columns};
    double *own = BL_NEW(scratch, double, cells.rows *cells.columns), *values = NULL;
    bl_keyed *order = NULL;
    int64_t count = 0;
    bl_plane plane;
    if (!own || !(source ? source->read(source->user, cells, own) : make_picked_rows(&job, own)) ||
        !share_picks(&job, own, &values, &order, &count) ||
        !bl_principal_plane(scratch, values, count, job.columns, &plane))
        return false;
    json_object_set_new(plots, "projection",
                        json_pack("{si so so}", "features", job.columns, "explained",
                                  bl_json_reals(plane.explained, 2), "clouds",
                                  clouds_json(&job, order, &plane, count)));
    return true;
}
