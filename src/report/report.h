/* A job's record as one HTML page with inline SVG, and no script or outside resource. */
#ifndef BL_REPORT_REPORT_H
#define BL_REPORT_REPORT_H

#include "base/pool.h"

/* As bl_stored_json gives them. They may hold anything; settings and inputs may be NULL. */
typedef struct bl_report_source {
    const char *name; /* of the output, as the user gave it */
    const json_t *settings, *summary, *inputs;
} bl_report_source;

/** Local. The page, in pool; NULL on failure. */
const char *bl_report_page(bl_pool *pool, const bl_report_source *source);

#endif
