/* A chart with a row for each feature, class or remedy, and up to two values in it. Local. */
#ifndef BL_REPORT_LISTING_H
#define BL_REPORT_LISTING_H

#include "report/chart.h"

typedef struct bl_listed {
    const char *label; /* NULL if there is no such value */
    bl_series value;
    bl_series low, high; /* the ends of error bars, if any */
} bl_listed;

typedef struct bl_listing {
    const char *title, *caption;
    const json_t *names;
    bl_listed before, after;
    bl_axis axis;      /* its range is found from the values */
    bool bars;         /* rather than dots; the values are then written beside them */
    bool without_zero; /* the axis need not reach 0 */
    const char *guide; /* names a line at guide_at; may be NULL */
    double guide_at;
    /* Of many rows, those with the largest interest are shown, in that order, and a second chart
     * has all as points. Without any interest the first rows are shown. */
    bl_series interest;
    bool always_sorted;
    const char *interesting; /* says which those are: "that change most" */
} bl_listing;

void bl_draw_listing(bl_page *page, const bl_listing *listing);

#endif
