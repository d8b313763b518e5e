#include "neighbor/categories.h"

#include <math.h>
#include <string.h>

enum {
    MOST_COLUMNS = 64, /* the bits of a mask */
    SAMPLE = 256,
    PREFETCH_ROWS = 16,
    SMALLEST_GROUP = 100,
    LARGEST_GROUP = 1600,
    PAIRS_PER_VISIT = 500 /* a visit to a group costs as much as filtering these */
};

/* A column in which two rows agree more often than this only adds a level. */
static const double MOST_AGREEMENT = 0.8;

static int remainder_of(bl_rows rows, int64_t row, int column)
{
    const double code = bl_row_value(rows.row[row].values, rows.single, column);
    return fabs(code) < 0x1p62 ? (int)((uint64_t)(int64_t)code % BL_MAX_CELLS) : 0;
}

/* The chance that two rows would share a cell. */
static double agreement(bl_rows rows, int column)
{
    const int64_t count = BL_MIN(rows.count, SAMPLE);
    int64_t seen[BL_MAX_CELLS] = {0}, pairs = 0;
    for (int64_t i = 0; i < count; i++)
        pairs += seen[remainder_of(rows, i * rows.count / count, column)]++;
    return 2 * (double)pairs / (double)(count * (count - 1));
}

static int best_column(const bl_space *space, bl_rows rows, int group_rows)
{
    int best = -1;
    double lowest = MOST_AGREEMENT;
    for (int c = 0; rows.count > group_rows && c < BL_MIN(space->category_count, MOST_COLUMNS);
         c++) {
        const double chance = agreement(rows, space->category[c]);
        if (chance < lowest && chance * (double)rows.count >= group_rows) {
            lowest = chance;
            best = space->category[c];
        }
    }
    return best;
}

bl_category_split bl_split_by_category(const bl_space *space, bl_rows rows, int group_rows,
                                       uint8_t *cell, bl_row *out, int64_t *first)
{
    bl_category_split split = {.column = best_column(space, rows, group_rows)};
    if (split.column < 0)
        return split;
    int64_t members[BL_MAX_CELLS] = {0}, next[BL_MAX_CELLS] = {0};
    for (int64_t i = 0; i < rows.count; i++)
        members[cell[i] = (uint8_t)remainder_of(rows, i, split.column)]++;
    first[0] = 0;
    for (int r = 0; r < BL_MAX_CELLS; r++)
        if (members[r] > 0) {
            next[split.cells] = first[split.cells];
            first[split.cells + 1] = first[split.cells] + members[r];
            split.cell[r] = (uint8_t)split.cells++;
        }
    for (int r = 0; r < BL_MAX_CELLS; r++)
        split.cell[r] = members[r] > 0 ? split.cell[r] : (uint8_t)split.cells;
    for (int64_t i = 0; i < rows.count; i++)
        out[next[cell[i] = split.cell[cell[i]]]++] = rows.row[i];
    return split;
}

static bool differ(bl_rows a, int64_t i, bl_rows b, int column)
{
    return bl_row_value(a.row[i].values, a.single, column) !=
           bl_row_value(b.row[0].values, b.single, column);
}

uint64_t bl_shared_categories(const bl_space *space, bl_rows rows, uint64_t known)
{
    for (int c = 0; c < BL_MIN(space->category_count, MOST_COLUMNS); c++) {
        int64_t alike = known >> c & 1 ? rows.count : 1;
        while (alike < rows.count && !differ(rows, alike, rows, space->category[c]))
            alike++;
        known |= (uint64_t)(alike == rows.count) << c;
    }
    return known;
}

static int shared_mismatches(const bl_space *space, bl_rows members, uint64_t shared,
                             bl_rows queries, int64_t query)
{
    int count = 0;
    for (; shared; shared &= shared - 1)
        count += differ(queries, query, members, space->category[__builtin_ctzll(shared)]);
    return count;
}

void bl_locate_categories(const bl_space *space, const bl_category_split *split, bl_rows members,
                          uint64_t shared, bl_rows queries, uint64_t *own, uint8_t *mismatches)
{
    const size_t offset = (size_t)split->column * (queries.single ? sizeof(float) : sizeof(double));
    for (int64_t i = 0; i < queries.count; i++) {
        __builtin_prefetch(
            (const char *)queries.row[BL_MIN(i + PREFETCH_ROWS, queries.count - 1)].values +
            offset);
        const int cell = split->cell[remainder_of(queries, i, split->column)];
        own[i] = cell < split->cells ? UINT64_C(1) << cell : 0;
        mismatches[i] = (uint8_t)shared_mismatches(space, members, shared, queries, i);
    }
}

typedef struct rehearsal {
    const bl_space *space;
    bl_rows queries;
    bl_lists lists;
    uint8_t *cell;
    bl_row *spare;
    int group_rows;
} rehearsal;

static int64_t cost_of(const rehearsal *trial, bl_rows rows, uint64_t shared)
{
    const bl_space *space = trial->space;
    shared = bl_shared_categories(space, rows, shared);
    int64_t visitors = 0, first[BL_MAX_CELLS + 1], cost = 0;
    for (int64_t q = 0; q < trial->queries.count; q++)
        visitors += space->mismatch * shared_mismatches(space, rows, shared, trial->queries, q) <=
                    bl_list_at(trial->lists, trial->queries.row[q].place)->key;
    if (visitors == 0)
        return 0;
    const int cells =
        bl_split_by_category(space, rows, trial->group_rows, trial->cell, trial->spare, first)
            .cells;
    if (cells == 0) /* Its own tree spares about half of a group. */
        return visitors * (PAIRS_PER_VISIT + rows.count / 2);
    memcpy(rows.row, trial->spare, (size_t)rows.count * sizeof *rows.row);
    for (int c = 0; c < cells; c++)
        cost += cost_of(trial, bl_rows_part(rows, first[c], first[c + 1] - first[c]), shared);
    return cost;
}

int bl_best_group_rows(const bl_engine *engine, bl_rows rows, bl_rows queries, bl_lists lists,
                       int64_t pairs)
{
    BL_SCRATCH(scratch, engine->ctx);
    rehearsal trial = {&engine->space, queries, lists, BL_NEW(scratch, uint8_t, rows.count),
                       BL_NEW(scratch, bl_row, rows.count)};
    rows.row = bl_copy(scratch, rows.row, rows.count, sizeof *rows.row);
    if (!trial.cell || !trial.spare || !rows.row)
        return 0;
    int best = 0;
    int64_t lowest = INT64_MAX;
    for (trial.group_rows = LARGEST_GROUP; trial.group_rows >= SMALLEST_GROUP;
         trial.group_rows /= 4) {
        const int64_t cost = cost_of(&trial, rows, 0);
        if (cost > lowest)
            break;
        lowest = cost;
        best = trial.group_rows;
    }
    return lowest < pairs ? best : 0;
}
