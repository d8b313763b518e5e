/* A variational autoencoder, which stands between wide rows and their
 * energy: that is learned on short codes. It is convolutional for images, and dense otherwise.
 * All local. */
#ifndef BL_ENERGY_CODEC_H
#define BL_ENERGY_CODEC_H

#include "learn/convnet.h"
#include "table/table.h"

enum { BL_MAX_CODE = 1024 };

/* All doubles, since it is stored as a row of a matrix. */
typedef struct bl_coded_column {
    double centre, scale;
    double lowest, highest; /* in the table */
    double discrete;        /* 1 if it is all whole numbers, else 0 */
} bl_coded_column;

/* The parameters are the encoder's, the decoder's, and then each channel's spread around what the
 * decoder gives. Rows that are no images have one pixel, with a channel for each column. */
typedef struct bl_codec {
    int code; /* the numbers in one; 0 if there is no codec */
    int columns;
    int32_t image[3]; /* as a table's */
    const bl_coded_column *column;
    const float *parameters;
    bool smooth; /* decoded rows go without the spread, which would only be grain */
} bl_codec;

/** The numbers that the rest of the model sees of a row. */
static inline int bl_modelled_columns(const bl_codec *codec)
{
    return codec->code > 0 ? codec->code : codec->columns;
}

bl_dimensions bl_codec_shape(const bl_codec *codec);

/** The column at this position among the height x width x channels. */
int bl_codec_column(const bl_codec *codec, int position);

/** The encoder's output is the code's means, and then what gives their standard deviations. */
bl_convnet bl_codec_encoder(const bl_codec *codec);
bl_convnet bl_codec_decoder(const bl_codec *codec);

int64_t bl_codec_size(const bl_codec *codec);
void bl_codec_initialize(const bl_codec *codec, bl_stream stream, float *parameters);

/** The multiplications for one row, there and back. */
double bl_codec_products(const bl_codec *codec);

/** The rows that a coder takes at a time. */
int bl_codec_batch(const bl_codec *codec);

#endif
