/* Dividing rows by their categories. Balls and bisectors rule out little among indicators, whereas
 * every column in which a query differs from all of a group adds a whole mismatch. All local. */
#ifndef BL_NEIGHBOR_CATEGORIES_H
#define BL_NEIGHBOR_CATEGORIES_H

#include "neighbor/engine.h"

/* A column's codes, modulo BL_MAX_CELLS, as cells. */
typedef struct bl_category_split {
    int column, cells;          /* no cells if the rows are not divided so */
    uint8_t cell[BL_MAX_CELLS]; /* of each remainder; `cells` if no row has it */
} bl_category_split;

/** For each query: its cell as a bit, if it has one, and in how many of the `shared` columns it
 * differs from the members. */
void bl_locate_categories(const bl_space *space, const bl_category_split *split, bl_rows members,
                          uint64_t shared, bl_rows queries, uint64_t *own, uint8_t *mismatches);

/** Divides the rows by the column that tells most of them apart and leaves the average row in a
 * group of at least group_rows, if there is one. The outputs are those of bl_level_group. */
bl_category_split bl_split_by_category(const bl_space *space, bl_rows rows, int group_rows,
                                       uint8_t *cell, bl_row *out, int64_t *first);

/** The categorical columns in which all the rows agree, as for a frame; `known` are among them. */
uint64_t bl_shared_categories(const bl_space *space, bl_rows rows, uint64_t known);

/** The group_rows with which a search for some queries, whose lists are complete, would cost least;
 * 0 if that is more than filtering so many pairs, or on failure. */
int bl_best_group_rows(const bl_engine *engine, bl_rows rows, bl_rows queries, bl_lists lists,
                       int64_t pairs);

#endif
