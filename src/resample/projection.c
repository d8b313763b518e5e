#include "resample/projection.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "linalg/plane.h"
#include "resample/realize.h"
#include "stats/sort.h"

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
    int64_t *slot; /* among all ranks' picks */
    int64_t all_picks;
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
static bool choose_groups(projector *job, const int64_t *counts, int classes)
{
    bl_keyed *order = BL_NEW(job->pool, bl_keyed, classes);
    job->group_of = BL_NEW(job->pool, uint8_t, classes);
    if (!order || !job->group_of)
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

/* Collective. Chooses the groups, and counts the rows that the plan keeps. */
static bool count_rows(projector *job, int64_t *own_kept, int64_t *all_kept)
{
    const bl_table *table = job->table;
    const int classes = table->label ? table->classes.count : 0;
    int64_t *counts = BL_NEW(job->pool, int64_t, classes + 1);
    if (!counts)
        return false;
    for (int64_t row = 0; classes && row < table->rows.count; row++)
        counts[table->label[row]]++;
    for (int64_t i = 0; i < job->plan->rows.count; i++)
        counts[classes] += job->plan->origin[i] == BL_ORIGIN_KEPT;
    *own_kept = counts[classes];
    if (!bl_total(job->ctx, counts, classes + 1))
        return false;
    *all_kept = counts[classes];
    return choose_groups(job, counts, classes);
}

static bool in_window(const projector *job, int64_t id)
{
    return !job->window_period || (id & (job->window_period - 1)) < job->window_period / WINDOWS;
}

static void add_pick(projector *job, int stratum, int64_t row, int64_t slot)
{
    const bl_plan *plan = job->plan;
    bl_plan *picked = &job->picked;
    const int64_t at = picked->rows.count++;
    job->stratum[at] = (uint8_t)stratum;
    job->slot[at] = slot;
    if (stratum < NEW * MAX_GROUPS) {
        picked->parent[at] = job->table->rows.first + row;
        return;
    }
    job->stratum[at] += job->table->label ? job->group_of[plan->label[row]] : 0;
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

/* Collective. Picks a quota of each stratum. The strata are those of the input rows, and then of
 * the plan's rows; new rows of all groups share one. */
static bool pick(projector *job, const uint8_t *stratum)
{
    const int64_t inputs = job->table->rows.count, count = inputs + job->plan->rows.count;
    int64_t total[STRATA + 1] = {0}, place[STRATA + 1], run[STRATA] = {0}, next[STRATA];
    int64_t wanted[STRATA], first_slot[STRATA];
    for (int64_t row = 0; row < count; row++)
        total[stratum[row]]++;
    memcpy(place, total, sizeof place);
    if (!bl_total_before(job->ctx, place, STRATA) || !bl_total(job->ctx, total, STRATA))
        return false;
    for (int s = 0; s < STRATA; s++) {
        wanted[s] = BL_MIN(s < NEW * MAX_GROUPS ? job->quota / job->groups : job->quota, total[s]);
        first_slot[s] = job->all_picks;
        job->all_picks += wanted[s];
        next[s] = -1;
    }
    for (int64_t row = 0; row < count; row++) {
        const int s = stratum[row];
        if (s == NO_STRATUM)
            continue;
        while (next[s] < place[s])
            next[s] = place_in_run(bl_substream(job->stream, s), run[s]++, wanted[s], total[s]);
        if (next[s] == place[s]++)
            add_pick(job, s, row < inputs ? row : row - inputs, first_slot[s] + run[s] - 1);
    }
    return true;
}

/* Collective. Per input row, 1 if the plan keeps it. */
static bool mark_kept(projector *job, uint8_t *kept)
{
    BL_SCRATCH(scratch, job->ctx);
    const bl_plan *plan = job->plan;
    const bl_layout input = job->table->rows;
    int64_t held = 0, total = 0, count = 0;
    if (!count_rows(job, &held, &total))
        return false;
    if (total == input.total)
        return memset(kept, 1, (size_t)input.count) != NULL;
    int64_t *elsewhere = BL_NEW(scratch, int64_t, held);
    if (!elsewhere)
        return false;
    for (int64_t i = 0; i < plan->rows.count; i++) {
        if (plan->origin[i] != BL_ORIGIN_KEPT)
            continue;
        if (bl_layout_holds(input, plan->parent[i])) {
            kept[plan->parent[i] - input.first] = 1;
        } else {
            elsewhere[count++] = plan->parent[i];
        }
    }
    return bl_mark_ids(job->ctx, elsewhere, count, input, kept);
}

static bool pick_rows(projector *job)
{
    BL_SCRATCH(scratch, job->ctx);
    const bl_table *table = job->table;
    const bl_plan *plan = job->plan;
    uint8_t *stratum = BL_NEW(scratch, uint8_t, table->rows.count + plan->rows.count);
    if (!stratum || !mark_kept(job, stratum))
        return false;
    for (int64_t row = 0; row < table->rows.count; row++) {
        const int group = table->label ? job->group_of[table->label[row]] : 0;
        const bool shown =
            !(table->passive && table->passive[row]) && in_window(job, table->rows.first + row);
        stratum[row] = shown ? (stratum[row] ? KEPT : DROPPED) * MAX_GROUPS + group : NO_STRATUM;
    }
    for (int64_t i = 0; i < plan->rows.count; i++) {
        const bool shown = plan->origin[i] != BL_ORIGIN_KEPT && in_window(job, plan->parent[i]);
        stratum[table->rows.count + i] = shown ? NEW * MAX_GROUPS : NO_STRATUM;
    }
    return pick(job, stratum);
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
    job->slot = BL_NEW(job->pool, int64_t, room);
    return bl_ok(job->ctx);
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
static bool share_picks(const projector *job, const double *own, double **values, bl_keyed **order)
{
    const size_t size = (size_t)job->columns * sizeof *own;
    const int64_t count = job->all_picks;
    char *all = bl_alloc(job->pool, count, size + 1);
    *order = BL_NEW(job->pool, bl_keyed, count);
    *values = bl_alloc(job->pool, count, size);
    if (!bl_ok(job->ctx))
        return false;
    uint8_t *stratum = (uint8_t *)all + count * size;
    for (int64_t i = 0; i < job->picked.rows.count; i++) {
        memcpy(all + job->slot[i] * size, own + i * job->columns, size);
        stratum[job->slot[i]] = job->stratum[i];
    }
    if (!bl_allreduce(job->ctx, all, count * (int64_t)(size + 1), BL_OR_BYTES))
        return false;
    for (int64_t i = 0; i < count; i++)
        (*order)[i] = (bl_keyed){stratum[i], i};
    if (!bl_sort_local(job->ctx, *order, count))
        return false;
    for (int64_t i = 0; i < count; i++)
        memcpy(*values + i * job->columns, all + (*order)[i].id * size, size);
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
    if (!start_picking(&job, source != NULL) || !pick_rows(&job))
        return false;
    const bl_cell_list cells = {job.picked.parent, job.picked.rows.count, job.features,
                                job.columns};
    double *own = BL_NEW(scratch, double, cells.rows *cells.columns), *values = NULL;
    bl_keyed *order = NULL;
    const int64_t count = job.all_picks;
    bl_plane plane;
    if (!own || !(source ? source->read(source->user, cells, own) : make_picked_rows(&job, own)) ||
        !share_picks(&job, own, &values, &order) ||
        !bl_principal_plane(scratch, values, count, job.columns, &plane))
        return false;
    json_object_set_new(plots, "projection",
                        json_pack("{si so so}", "features", job.columns, "explained",
                                  bl_json_reals(plane.explained, 2), "clouds",
                                  clouds_json(&job, order, &plane, count)));
    return true;
}
