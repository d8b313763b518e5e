/* How a fully connected network is trained. */
#ifndef BL_LEARN_MLP_TRAIN_H
#define BL_LEARN_MLP_TRAIN_H

#include "learn/network.h"
#include "learn/shuffled.h"

extern const ballast_option bl_mlp_rate_option, bl_mlp_penalty_option;

/** Collective. Writes the parameters of one member of the task's model. The rows are float32
 * inputs, in blocks of BL_BLOCK_ROWS. */
bool bl_mlp_train(bl_context *ctx, const bl_task *task, const bl_shuffled_rows *shuffled,
                  const bl_network *network, int member, float *parameters);

/** Local. What that takes. */
bl_need bl_need_to_train_mlp(bl_fit_size size, const bl_network *network);

#endif
