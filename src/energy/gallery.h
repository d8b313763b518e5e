/* Some drawn images, small enough to be stored for a report. Real ones are never stored, since
 * people share models. */
#ifndef BL_ENERGY_GALLERY_H
#define BL_ENERGY_GALLERY_H

#include "energy/codec.h"
#include "table/result.h"

enum { BL_GALLERY_IMAGES = 64 };

/** Collective. The first rows, which have the codec's shape of image, as a JSON object: "height",
 * "width", "channels" (1 or 3), and "pixels" with two hexadecimal digits for each value. Their
 * extremes are black and white. NULL on failure. */
json_t *bl_gallery(bl_context *ctx, const bl_codec *codec, const bl_table *samples);

#endif
