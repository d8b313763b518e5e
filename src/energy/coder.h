/* Encoding and decoding rows, and the gradient that trains a codec. All local. */
#ifndef BL_ENERGY_CODER_H
#define BL_ENERGY_CODER_H

#include "energy/codec.h"
#include "learn/convnet_pass.h"

/* A codec at work, on up to `batch` rows at a time. */
typedef struct bl_coder {
    const bl_codec *codec; /* borrowed */
    int batch;
    bl_convnet_pass encoder, decoder;
    int32_t *column;         /* at each position */
    float *lowest, *highest; /* at each position, standardised */
    float *variance;         /* of each channel */
    float *values;           /* the standardised rows */
    float *noise, *sd;       /* of their codes */
    float *by_code;
} bl_coder;

/** The arrays are in pool. */
bool bl_coder_for(bl_pool *pool, const bl_codec *codec, bl_coder *coder);

/** Borrow these parameters in place of the codec's. Call it again whenever they have changed. */
void bl_coder_use(bl_coder *coder, const float *parameters);

/** Puts a row of the table at this place in the batch. */
void bl_coder_take(bl_coder *coder, int place, const bl_table *table, int64_t row);

/** For a full batch: writes the gradient of minus the evidence lower bound of one value, if codes
 * are standard Gaussians. */
void bl_coder_gradient(const bl_context *ctx, bl_coder *coder, bl_stream stream, float *gradient);

/** A float32 table, in pool, with a code for each row: a draw that depends on its values alone.
 * Unless it is NULL, log_ratio receives log p(row | code) - log q(code | row). With the code's log
 * density, that is on average a lower bound on the row's. */
bool bl_codec_encode(bl_pool *pool, const bl_codec *codec, const bl_table *table, bl_table *codes,
                     double *log_ratio);

/** The rows of a table of codes, in pool, held to the columns' ranges: bytes if those allow it,
 * and else float64. */
bool bl_codec_decode(bl_pool *pool, const bl_codec *codec, const bl_table *codes, bl_stream stream,
                     bl_table *rows);

#endif
