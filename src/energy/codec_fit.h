/* Choosing and fitting a codec, before the rest of an energy model. */
#ifndef BL_ENERGY_CODEC_FIT_H
#define BL_ENERGY_CODEC_FIT_H

#include "energy/coder.h"
#include "energy/lanes.h"
#include "energy/settings.h"

enum { BL_CODEC_LANES = 4, BL_CODEC_STEPS_PER_ITERATION = 4 };

/** Local. The shape of the codec for such rows. code is the length that was asked for, or -1. */
bl_codec bl_codec_for(int columns, const int image[3], int code);

/* Of the watched rows. */
typedef struct bl_codec_fit {
    double log_ratio; /* the mean of what bl_codec_encode calls so */
    double explained; /* the share of their variance that comes back from their codes */
} bl_codec_fit;

/** Collective. The codec that the settings call for, in pool. Its code is 0 if the rows need none,
 * or if nobody asked for it, it loses most of them, and they can do without. */
bool bl_fit_codec(bl_pool *pool, const bl_energy_rows *rows, const bl_energy_settings *settings,
                  bl_stream stream, bl_codec *codec, bl_codec_fit *fit);

#endif
