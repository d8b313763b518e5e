/* Rows or codes, made ready for training the base mixture and the tilt. */
#ifndef BL_ENERGY_DATA_H
#define BL_ENERGY_DATA_H

#include "energy/codec_fit.h"
#include "energy/rows.h"
#include "energy/space.h"

enum { BL_ENERGY_LANES = 2 };

typedef struct bl_energy_data {
    bl_codec codec;
    bl_codec_fit coded;
    bl_energy_space space;
    bl_table watched; /* rows that nothing is fitted to */
    bl_table sample;  /* some of the others */
    int64_t train_rows;
    bl_lanes lanes; /* of points in the space */
} bl_energy_data;

/** Collective. The codec and the space are in model_pool, and the rest in pool. */
bool bl_prepare_energy_data(bl_pool *pool, bl_pool *model_pool, const bl_table *table,
                            const bl_energy_settings *settings, bl_stream stream,
                            bl_energy_data *data);

/** Collective. The codec alone, in pool. Its code is 0 if the table needs none. */
bool bl_prepare_codec(bl_pool *pool, const bl_table *table, const bl_energy_settings *settings,
                      bl_stream stream, bl_codec *codec);

/** Local. A run of a lane's points, which may wrap around, blurred. */
void bl_take_run(const bl_context *ctx, const bl_lane *lane, int64_t first, bl_stream blur,
                 int count, float *batch);

/** Local. The same from a random place on. */
void bl_take_batch(const bl_context *ctx, const bl_lane *lane, bl_stream stream, int count,
                   float *batch);

#endif
