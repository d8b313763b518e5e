#include "resample/interpolate.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "resample/draw.h"
#include "resample/neighborhoods.h"
#include "stats/moments.h"
#include "stats/sort.h"

/* A seed's note is the ids of its k neighbours, complemented where one is of another class, and
 * then the category codes of each neighbour and of the seed itself. With a safe distance, it ends
 * with the share of the way to each neighbour that lies within it. */
typedef struct note_format {
    int k;
    int category_count;
    int *categories;
    size_t bytes, shares_at;
} note_format;

static bool choose_format(const bl_step *step, bl_pool *pool, bool limited, note_format *format)
{
    *format = (note_format){.k = step->k, .categories = BL_NEW(pool, int, step->table->columns)};
    if (!format->categories)
        return false;
    for (int j = 0; j < step->table->columns; j++)
        if (step->table->column[j].categorical)
            format->categories[format->category_count++] = j;
    format->shares_at = (size_t)format->k * sizeof(int64_t) +
                        (size_t)(format->k + 1) * (size_t)format->category_count * sizeof(double);
    format->bytes = format->shares_at + limited * (size_t)format->k * sizeof(double);
    return true;
}

/* A category that differs counts as the median spread of the class's continuous columns. */
static bool set_mismatch(const bl_step *step, const bl_interpolation *between, bl_metric *metric)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_table members;
    bl_moments moments;
    const bl_points rows =
        step->table->label ? bl_step_class(step, between->label) : between->partners;
    if (!bl_points_table(step->ctx, scratch, rows, &members) ||
        !bl_moments_of(step->ctx, scratch, &members, NULL, &moments))
        return false;
    double *spread = moments.sd;
    int count = 0;
    for (int j = 0; j < members.columns; j++)
        if (!members.column[j].categorical)
            spread[count++] = moments.sd[j] * (metric->scale ? metric->scale[j] : 1);
    bl_sort_doubles(spread, count);
    double median = (spread[(count - 1) / 2] + spread[count / 2]) / 2;
    metric->mismatch = median * median;
    return true;
}

static bool find_partners(const bl_step *step, bl_pool *pool, const bl_interpolation *between,
                          bl_points seeds, const note_format *format, bl_neighbors *found)
{
    bl_search search = bl_step_search(step, between->partners, seeds, format->k);
    if (format->category_count == step->table->columns)
        return bl_find_nominal_neighbors(step->ctx, pool, &search, found);
    if (format->category_count > 0 && !set_mismatch(step, between, &search.metric))
        return false;
    /* Within one class it makes no difference which of several identical rows is the partner. */
    return between->any_class ? bl_find_drawn_neighbors(step, pool, search, found)
                              : bl_find_neighbors(step->ctx, pool, &search, found);
}

static bool note_categories(const bl_step *step, bl_points partners, bl_points seeds,
                            const bl_neighbors *found, const note_format *format, char *notes)
{
    BL_SCRATCH(scratch, step->ctx);
    const bl_table *table = step->table;
    int width = format->category_count;
    size_t row_bytes = (size_t)width * sizeof(double);
    double *codes = bl_alloc(scratch, table->rows.count, row_bytes);
    double *theirs = bl_alloc(scratch, seeds.count * format->k, row_bytes);
    if (!codes || !theirs)
        return false;
    for (int64_t i = 0; i < bl_point_count(partners); i++) {
        int64_t row = bl_point_row(partners, i);
        for (int j = 0; j < width; j++)
            codes[row * width + j] = bl_value(table, row, format->categories[j]);
    }
    if (!bl_fetch(step->ctx, table->rows, codes, row_bytes, found->id, seeds.count * format->k,
                  theirs))
        return false;
    for (int64_t i = 0; i < seeds.count; i++) {
        char *to = notes + (size_t)i * format->bytes + (size_t)format->k * sizeof(int64_t);
        memcpy(to, theirs + i * format->k * width, (size_t)format->k * row_bytes);
        memcpy(to + (size_t)format->k * row_bytes, codes + seeds.rows[i] * width, row_bytes);
    }
    return true;
}

static const void *write_notes(const bl_step *step, bl_pool *pool, const bl_interpolation *between,
                               bl_points seeds, const note_format *format)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_neighbors found;
    if (!find_partners(step, scratch, between, seeds, format, &found))
        return NULL;
    const int32_t *label =
        between->any_class ? bl_neighbor_labels(scratch, step->table, &found) : NULL;
    char *notes = bl_alloc(pool, seeds.count, format->bytes);
    if (!bl_ok(step->ctx))
        return NULL;
    for (int64_t i = 0; i < seeds.count; i++) {
        int64_t *ids = (int64_t *)(notes + (size_t)i * format->bytes);
        for (int64_t j = 0, at = i * format->k; j < format->k; j++, at++)
            ids[j] = label && label[at] != between->label ? ~found.id[at] : found.id[at];
        double *shares = (double *)((char *)ids + format->shares_at);
        for (int j = 0; between->safe_distance > 0 && j < format->k; j++)
            shares[j] =
                fmin(between->safe_distance / sqrt(found.squared_distance[i * format->k + j]), 1);
    }
    if (format->category_count > 0 &&
        !note_categories(step, between->partners, seeds, &found, format, notes))
        return NULL;
    return notes;
}

/* The commonest of the codes, which it sorts. `draw` in [0, 1) picks among equally common ones,
 * from the smallest up. */
static double commonest(double *codes, int count, double draw)
{
    bl_sort_doubles(codes, count);
    int longest = 0;
    int tied = 0;
    for (int start = 0, end = 0; start < count; start = end) {
        while (end < count && codes[end] == codes[start])
            end++;
        if (end - start > longest) {
            longest = end - start;
            tied = 0;
        }
        if (end - start == longest)
            codes[tied++] = codes[start];
    }
    return codes[(int)(draw * tied)];
}

/* Neighbours of the seed's class vote. The seed joins them if no column is continuous, or if
 * there are none. */
static double vote(const note_format *format, const int64_t *note, int column, bool nominal,
                   double draw, double *votes)
{
    const double *codes = (const double *)(note + format->k) + column;
    int count = 0;
    for (int j = 0; j < format->k; j++)
        if (note[j] >= 0)
            votes[count++] = codes[(int64_t)j * format->category_count];
    if (nominal || count == 0)
        votes[count++] = codes[(int64_t)format->k * format->category_count];
    return commonest(votes, count, nominal ? 0 : draw);
}

bl_interpolation bl_interpolation_in_class(const bl_step *step, int label)
{
    bl_points members = bl_step_class(step, label);
    return (bl_interpolation){.label = label, .seeds = members, .partners = members, .reach = 1};
}

bool bl_interpolate(bl_step *step, const bl_interpolation *between, int64_t *times)
{
    BL_SCRATCH(scratch, step->ctx);
    note_format format;
    bl_points seeds = bl_points_drawn(scratch, between->seeds, times);
    double *votes = BL_NEW(scratch, double, step->k + 1);
    if (!bl_ok(step->ctx) || !choose_format(step, scratch, between->safe_distance > 0, &format))
        return false;
    bool nominal = format.category_count == step->table->columns;
    bl_stream stream = bl_step_stream(step, "smote.row", (int)step->added_count);
    bl_additions additions = {.origin = nominal ? BL_ORIGIN_MADE : BL_ORIGIN_INTERPOLATED,
                              .parents = seeds,
                              .times = times,
                              .notes = write_notes(step, scratch, between, seeds, &format),
                              .note_bytes = format.bytes,
                              .value_count = format.category_count,
                              .value_columns = format.categories};
    bl_new_rows made;
    if (!additions.notes || !bl_step_add(step, scratch, &additions, &made))
        return false;

    for (int64_t i = 0; i < made.rows.count; i++) {
        const int64_t *note = made.note[i];
        int64_t id = made.rows.first + i;
        for (int j = 0; j < format.category_count; j++)
            made.values[i * format.category_count + j] =
                vote(&format, note, j, nominal, bl_random_uniform(stream, id, 2 + j), votes);
        if (nominal)
            continue;
        const int64_t chosen = bl_random_below(stream, id, 0, format.k), partner = note[chosen];
        double reach = partner < 0 ? between->reach / 2 : between->reach;
        if (between->safe_distance > 0)
            reach *= ((const double *)((const char *)note + format.shares_at))[chosen];
        made.recipe[i].partner = partner < 0 ? ~partner : partner;
        made.recipe[i].step = reach * bl_random_uniform(stream, id, 1);
    }
    return true;
}

bool bl_interpolate_uniformly(bl_step *step, const bl_interpolation *between, int64_t total)
{
    BL_SCRATCH(scratch, step->ctx);
    if (total == 0)
        return true;
    bl_stream stream = bl_step_stream(step, "smote.seed", (int)step->added_count);
    int64_t *times =
        bl_draw_uniformly(step->ctx, scratch, stream, bl_point_count(between->seeds), total);
    return times && bl_interpolate(step, between, times);
}

const ballast_option bl_danger_k_option = BL_INTEGER_OPTION(
    "danger-k", "10", 1, BL_MAX_NEIGHBORS, "neighbours that grade a row as in danger");

bool bl_grade_rows(const bl_step *step, bl_pool *pool, bl_points rows, bl_grades *grades)
{
    BL_SCRATCH(scratch, step->ctx);
    int k = (int)bl_step_setting(step->settings, "danger-k");
    bl_neighborhoods around;
    uint8_t *danger = BL_NEW(scratch, uint8_t, rows.count);
    uint8_t *safe = BL_NEW(scratch, uint8_t, rows.count);
    if (!bl_check_k_in_table(step, "danger-k", k) ||
        !bl_find_neighborhoods(step, scratch, bl_step_rows(step), rows, k, &around))
        return false;
    for (int64_t i = 0; i < rows.count; i++) {
        int foreign = bl_foreign_neighbors(&around, i, k);
        safe[i] = 2 * foreign < k;
        danger[i] = !safe[i] && foreign < k;
    }
    grades->danger = bl_points_where(pool, rows, danger);
    grades->safe = bl_points_where(pool, rows, safe);
    grades->danger_total = bl_total_of(step->ctx, grades->danger.count);
    grades->safe_total = bl_total_of(step->ctx, grades->safe.count);
    return bl_ok(step->ctx);
}

bool bl_interpolate_class(bl_step *step, int label)
{
    bl_interpolation between = bl_interpolation_in_class(step, label);
    return bl_check_k_in_class(step, label) &&
           bl_interpolate_uniformly(step, &between, bl_step_growth(step, label));
}

bool bl_interpolate_without_border(bl_step *step, int label)
{
    bl_warn(step->ctx, "no row of class %s is near the border, so %s made its rows as smote does",
            bl_step_class_name(step, label), step->name);
    return bl_interpolate_class(step, label);
}
