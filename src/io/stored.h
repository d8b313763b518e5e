/* Reading back the record that every output keeps under /ballast. Local. */
#ifndef BL_IO_STORED_H
#define BL_IO_STORED_H

#include "core/context.h"

/** A new JSON value from /ballast/NAME: "settings", "summary", "inputs", "digests" or "objects".
 * NULL if the file has none, which is no failure, or if it cannot be opened, which is. */
json_t *bl_stored_json(bl_context *ctx, const char *path, const char *name);

/** A member of a JSON object; the empty text or 0 if there is none of that type. */
const char *bl_text_at(const json_t *object, const char *key);
int64_t bl_integer_at(const json_t *object, const char *key);

#endif
