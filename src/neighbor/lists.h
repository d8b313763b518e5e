/* The best candidates so far for each query: heaps with the worst on top. A short one is kept in
 * descending order, which is a heap too and takes no branches to maintain. All local. */
#ifndef BL_NEIGHBOR_LISTS_H
#define BL_NEIGHBOR_LISTS_H

#include <stdbool.h>
#include <stdint.h>

/* An entry with this id is no row, only a bound that the rows still to come must meet. */
#define BL_NO_ROW INT64_MAX

/* The key of every row found in a search for links. A full list thus takes no further row. */
#define BL_LINKED (-1.0)

/* The place of a row of the base that is no query. */
enum { BL_NO_LIST = -1 };

enum { BL_SHORT_LIST = 12 };

typedef struct bl_candidate {
    double key; /* the squared distance; its negative in a search for the farthest */
    int64_t id;
} bl_candidate;

/* How far a search that goes in stages has come with a query. */
typedef enum bl_list_status {
    BL_OPEN,
    BL_ANSWERED, /* its list is complete */
    BL_RETIRED,  /* and it has been a candidate for every other list */
    BL_LIST_STATUSES
} bl_list_status;

typedef struct bl_lists {
    bl_candidate *entries;
    int k;
    uint8_t *status; /* per list; NULL unless the search goes in stages */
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
        child += bl_candidate_less(list[child], list[child + (child + 1 < k)]);
        if (!bl_candidate_less(entry, list[child]))
            break;
        list[at] = list[child];
        at = child;
    }
    list[at] = entry;
}

static inline void bl_list_insert_in_order(bl_candidate *list, int k, bl_candidate entry)
{
    int place = 0;
    for (int i = 1; i < k; i++) {
        int worse = bl_candidate_less(entry, list[i]);
        list[i - 1] = list[i - 1 + worse];
        place += worse;
    }
    list[place] = entry;
}

/** True if the list took the entry. */
static inline bool bl_list_offer(bl_candidate *list, int k, bl_candidate entry)
{
    if (!bl_candidate_less(entry, list[0]))
        return false;
    if (k <= BL_SHORT_LIST)
        bl_list_insert_in_order(list, k, entry);
    else
        bl_list_replace_worst(list, k, entry);
    return true;
}

/** Best first; it is no heap afterwards. */
static inline void bl_list_sort(bl_candidate *list, int k)
{
    for (int i = 0; k <= BL_SHORT_LIST && i < k / 2; i++) {
        bl_candidate worse = list[i];
        list[i] = list[k - 1 - i];
        list[k - 1 - i] = worse;
    }
    for (int size = k - 1; k > BL_SHORT_LIST && size > 0; size--) {
        bl_candidate worst = list[0];
        bl_list_replace_worst(list, size, list[size]);
        list[size] = worst;
    }
}

#endif
