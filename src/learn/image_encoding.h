/* Images as float32 inputs of about unit size, as height x width x channels.
 *
 * Each channel has one centre and one scale, so that a pattern looks the same wherever it lies. A
 * missing value becomes 0. A large image is shrunk, by averaging boxes of pixels. */
#ifndef BL_LEARN_IMAGE_ENCODING_H
#define BL_LEARN_IMAGE_ENCODING_H

#include "learn/convnet.h"
#include "learn/learner.h"

typedef struct bl_image_encoding {
    int32_t axes[3]; /* as a table's `image` */
    int32_t box[2];  /* the height and width that become one pixel */
    /* 1 if the training images had missing values. A last channel then shows where they
     * are. */
    int32_t marks;
    const double *centre, *scale; /* per channel */
} bl_image_encoding;

/** Local. The layout of an encoding that leaves at most so many pixels. */
bl_image_encoding bl_image_layout(const int axes[3], int64_t pixels);

/** Local. The shape of the inputs. */
bl_dimensions bl_encoded_shape(const bl_image_encoding *encoding);

/** Local. Whether the first part's rows are images, and the other's are flat or of that shape. */
bool bl_task_has_images(const bl_task *task);

/** Collective. From all rows, without their labels; the arrays are in pool. It refuses a task that
 * has no images. */
bool bl_image_encoding_fit(bl_context *ctx, bl_pool *pool, const bl_task *task, int64_t pixels,
                           bl_image_encoding *encoding);

/** Local. Put it into a model, and view it there. Loading refuses a table of other images. */
bool bl_image_encoding_store(bl_pool *pool, const bl_image_encoding *encoding, bl_model *model);
bool bl_image_encoding_load(bl_context *ctx, const bl_model *model, const bl_table *table,
                            bl_image_encoding *encoding);

/** Local. */
void bl_encode_image(const bl_image_encoding *encoding, const bl_table *table, int64_t row,
                     float *out);

#endif
