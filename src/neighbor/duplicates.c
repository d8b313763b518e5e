#include "neighbor/duplicates.h"

#include <string.h>
#include <xxhash.h>

#include "base/stretches.h"

enum { LOOKAHEAD = 32 };

/* An entry of an open hash table; empty while it has no members. */
typedef struct group {
    uint32_t tag, members;
    int64_t first; /* among the rows kept */
} group;

static group *find_group(group *table, int64_t slots, uint64_t hash, const bl_row *kept,
                         const void *values, size_t bytes)
{
    for (int64_t slot = (int64_t)(hash % (uint64_t)slots);;
         slot = slot + 1 < slots ? slot + 1 : 0) {
        group *entry = &table[slot];
        if (entry->members == 0)
            entry->tag = (uint32_t)(hash >> 32);
        if (entry->members == 0 || (entry->tag == (uint32_t)(hash >> 32) &&
                                    memcmp(kept[entry->first].values, values, bytes) == 0))
            return entry;
    }
}

/* A twin that has no list of its own takes over the row's. */
static void set_aside(bl_row row, bl_row *twin, bl_duplicates *duplicates)
{
    if (twin->place == BL_NO_LIST) {
        twin->place = row.place;
    } else if (row.place != BL_NO_LIST) {
        duplicates->places[duplicates->count][0] = row.place;
        duplicates->places[duplicates->count++][1] = twin->place;
    }
}

bool bl_remove_duplicates(const bl_engine *engine, bl_pool *pool, int keep, bl_rows *rows,
                          bl_duplicates *duplicates)
{
    BL_SCRATCH(scratch, engine->ctx);
    size_t bytes = bl_space_row_bytes(&engine->space, rows->single);
    /* The table is read at random, so among many streamed rows it finds the copies in a run. */
    const int64_t run = BL_MIN(rows->count, bl_stretch_length(engine->ctx, 2 * sizeof(group)));
    int64_t slots = 2 * run + 1, kept = 0, capacity = 0, seen = 0;
    group *table = BL_NEW(scratch, group, slots);
    *duplicates = (bl_duplicates){0};
    for (int64_t first = 0; table && first < rows->count; first += LOOKAHEAD) {
        int count = (int)BL_MIN(LOOKAHEAD, rows->count - first);
        if ((seen += count) > run) {
            memset(table, 0, (size_t)slots * sizeof *table);
            seen = count;
        }
        uint64_t hash[LOOKAHEAD];
        for (int i = 0; i < count; i++) {
            hash[i] = XXH3_64bits(rows->row[first + i].values, bytes);
            __builtin_prefetch(&table[hash[i] % (uint64_t)slots]);
        }
        duplicates->places = bl_grow(pool, duplicates->places, &capacity, duplicates->count + count,
                                     sizeof *duplicates->places);
        if (!duplicates->places)
            return false;
        for (int i = 0; i < count; i++) {
            bl_row row = rows->row[first + i];
            group *entry = find_group(table, slots, hash[i], rows->row, row.values, bytes);
            if (entry->members == (uint32_t)keep) {
                set_aside(row, &rows->row[entry->first], duplicates);
                continue;
            }
            if (entry->members++ == 0)
                entry->first = kept;
            rows->row[kept++] = row;
        }
    }
    rows->count = kept;
    return table != NULL;
}

void bl_answer_duplicates(bl_duplicates duplicates, bl_lists lists)
{
    for (int64_t i = 0; i < duplicates.count; i++) {
        const int64_t *places = duplicates.places[i];
        memcpy(bl_list_at(lists, places[0]), bl_list_at(lists, places[1]),
               (size_t)lists.k * sizeof(bl_candidate));
        if (lists.status)
            lists.status[places[0]] = lists.status[places[1]];
    }
}
