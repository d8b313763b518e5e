/* What a job came to, in a plain sentence or two. The terminal and the page both open with it. */
#ifndef BL_REPORT_VERDICT_H
#define BL_REPORT_VERDICT_H

#include "base/pool.h"

/** Local, from any job's summary; in pool and never NULL. */
const char *bl_verdict_of(bl_pool *pool, const json_t *summary);

#endif
