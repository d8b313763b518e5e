/* What the parts of one search share: the metric, and buffers for one batch of rows. All local. */
#ifndef BL_NEIGHBOR_ENGINE_H
#define BL_NEIGHBOR_ENGINE_H

#include "kernel/tile.h"
#include "neighbor/lists.h"
#include "neighbor/space.h"
#include "table/checkpoint.h"

enum {
    BL_SCAN_SLOTS = 512,                      /* the most that one call of the filter covers */
    BL_LONGEST_BATCH = 1024,                  /* narrow rows then stay in the second-level cache */
    BL_VISITOR_STRIDE = BL_LONGEST_BATCH + 32 /* so that the lists fall in different cache sets */
};

typedef struct bl_engine {
    bl_context *ctx;
    const bl_distance_kernels *distance;
    const bl_tile_kernels *tile;
    bl_space space;
    int k; /* the length of a list */
    bool farthest;
    bool linking; /* then a row's id is that of its group */
    double bound; /* of an empty list */

    int batch; /* the rows that each buffer below has room for */
    bl_codes codes;
    uint16_t *identity; /* 0, 1, 2, ... */
    int32_t *scores;    /* BL_MAX_CELLS for each row */
    uint8_t *nearest;
    int32_t *least;
    uint16_t *visitors; /* BL_MAX_CELLS lists of rows */
    bl_hit *hits;
    double *point; /* one embedded row */

    bool silent;
    int64_t work_done, work_total;

    /* Only in a search that goes in stages: */
    bl_loop *loop;
    double share_before; /* of all the work, done in earlier stages */
    int64_t slice_rows, most_slice_rows;
} bl_engine;

/** The buffers are in pool. */
bool bl_engine_open(bl_context *ctx, bl_pool *pool, const bl_search *search, bl_engine *engine);

/** Room in pool for the codes of count rows. */
bool bl_engine_codes(const bl_engine *engine, bl_pool *pool, int count, bl_codes *codes);

/** About how many cycles a distance takes in float64, and offering it to a list. */
static inline double bl_measuring_cycles(const bl_engine *engine)
{
    return 50 + engine->space.columns;
}

/** Whether the row's list could still take a member of this group, in a search for links. */
static inline bool bl_seeks_link(bl_lists lists, const bl_row *row, int64_t group)
{
    return row->id != group && bl_list_at(lists, row->place)->key != BL_LINKED;
}

/** In a search for links: the queries that could find one among the members, copied to out. */
bl_rows bl_rows_seeking(bl_rows queries, bl_lists lists, bl_rows members, bl_row *out);

/** The group that all these rows are in, or -1. */
int64_t bl_common_group(bl_rows rows);

/** The rows from `first` on that fit one batch. */
static inline bl_rows bl_engine_batch(const bl_engine *engine, bl_rows rows, int64_t first)
{
    return bl_rows_part(rows, first, BL_MIN(engine->batch, rows.count - first));
}

/** Evenly spaced rows, from `offset` spaces on, with new places. In pool. */
bl_rows bl_sample_rows(bl_pool *pool, bl_rows rows, int64_t count, double offset);

/** Encode one batch into engine->codes, and pick all of it. */
bl_picks bl_engine_encode(bl_engine *engine, const bl_frame *frame, bl_rows batch);

/** Room for `count` lists in pool, and as many empty ones; their entries are NULL on failure. */
bl_lists bl_engine_room(const bl_engine *engine, bl_pool *pool, int64_t count);
bl_lists bl_engine_lists(const bl_engine *engine, bl_pool *pool, int64_t count);

/** Count `work` more as done. False if the search must end. */
bool bl_engine_advance(bl_engine *engine, int64_t work);

#endif
