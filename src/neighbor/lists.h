/* The best candidates so far for each query: heaps with the worst on top. All local. */
#ifndef BL_NEIGHBOR_LISTS_H
#define BL_NEIGHBOR_LISTS_H

#include <stdbool.h>
#include <stdint.h>

/* An entry with this id is no row, only a bound that the rows still to come must meet. */
#define BL_NO_ROW INT64_MAX

typedef struct bl_candidate {
    double key; /* the squared distance; its negative in a search for the farthest */
    int64_t id;
} bl_candidate;

typedef struct bl_lists {
    bl_candidate *entries;
    int k;
} bl_lists;

static inline bl_candidate *bl_list_at(bl_lists lists, int64_t place)
{
    return lists.entries + place * lists.k;
}

static inline bool bl_candidate_less(bl_candidate a, bl_candidate b)
{
    return (a.key < b.key) | ((a.key == b.key) & (a.id < b.id));
}

static inline void bl_list_reset(bl_candidate *list, int k, double bound)
{
    for (int i = 0; i < k; i++)
        list[i] = (bl_candidate){bound, BL_NO_ROW};
}

static inline void bl_list_replace_worst(bl_candidate *list, int k, bl_candidate entry)
{
    int at = 0;
    for (int child = 1; child < k; child = 2 * at + 1) {
        child += child + 1 < k && bl_candidate_less(list[child], list[child + 1]);
        if (!bl_candidate_less(entry, list[child]))
            break;
        list[at] = list[child];
        at = child;
    }
    list[at] = entry;
}

/** True if the list took the entry. */
static inline bool bl_list_offer(bl_candidate *list, int k, bl_candidate entry)
{
    if (!bl_candidate_less(entry, list[0]))
        return false;
    bl_list_replace_worst(list, k, entry);
    return true;
}

/** Best first; it is no heap afterwards. */
static inline void bl_list_sort(bl_candidate *list, int k)
{
    for (int size = k - 1; size > 0; size--) {
        bl_candidate worst = list[0];
        bl_list_replace_worst(list, size, list[size]);
        list[size] = worst;
    }
}

#endif
