#include <string.h>

#include "energy/chains.h"
#include "energy/density.h"

enum { LEAPS = 4 };
enum { DRAW_STREAM, JUMP_STREAM, MOVE_STREAM };
enum { SPREAD_STREAM = -1 /* beside those of the blocks */ };

/* Independence Metropolis on whole paths. Unlike local moves, it corrects the shares of modes. */
static void draw_and_jump(const bl_context *ctx, bl_proposal *proposal, int jumps, bl_stream stream,
                          bl_chains *chains)
{
    const int d = proposal->field->dimensions;
    const bl_stream draws = bl_substream(stream, DRAW_STREAM);
    const bl_stream verdicts = bl_substream(stream, JUMP_STREAM);
    float log_weight[BL_BLOCK_ROWS] = {0}, log_ratio[BL_BLOCK_ROWS];
    bool accepted[BL_BLOCK_ROWS];
    for (int jump = 0; jump <= jumps; jump++) {
        const float *ends = bl_proposal_draw(ctx, proposal, bl_substream(draws, jump), false);
        for (int i = 0; i < BL_BLOCK_ROWS; i++)
            log_ratio[i] = proposal->log_weight[i] - log_weight[i];
        bl_metropolis(ctx, log_ratio, BL_BLOCK_ROWS, bl_substream(verdicts, jump), accepted);
        for (int i = 0; i < BL_BLOCK_ROWS; i++) {
            if (jump > 0 && !accepted[i])
                continue;
            memcpy(chains->now.points + i * d, ends + i * d, (size_t)d * sizeof *ends);
            chains->frame[i] = proposal->frame[i];
            log_weight[i] = proposal->log_weight[i];
        }
    }
}

static bool sample_points(bl_context *ctx, bl_pool *pool, const bl_density *density, int64_t total,
                          int refinement, bl_stream stream, bl_table *out)
{
    BL_SCRATCH(scratch, ctx);
    const int d = density->space.columns;
    const bl_layout rows = bl_layout_of(ctx, total);
    const bl_move move = {.share = 1, .step = (float)density->step, .leaps = LEAPS};
    double *values = BL_NEW(pool, double, rows.count *d);
    const bl_column *column = BL_NEW(pool, bl_column, d);
    bl_energy_field field;
    bl_proposal proposal;
    bl_chains chains;
    if (!values || !column || !bl_field_for(scratch, d, density->base, density->network, &field) ||
        !bl_proposal_for(scratch, &field, density->dynamics, BL_BLOCK_ROWS, &proposal) ||
        !bl_chains_for(scratch, &field, BL_BLOCK_ROWS, &chains))
        return false;
    bl_proposal_use(ctx, &proposal, density->sampler);

    for (int64_t row = 0; row < rows.count; row += BL_BLOCK_ROWS) {
        const bl_stream block = bl_substream(stream, (rows.first + row) / BL_BLOCK_ROWS);
        const bl_stream moves = bl_substream(block, MOVE_STREAM);
        draw_and_jump(ctx, &proposal, refinement, block, &chains);
        bl_chains_settle(ctx, &chains);
        for (int i = 0; i < refinement; i++)
            bl_chains_move(ctx, &chains, move, bl_substream(moves, i));
        bl_leave_frames(ctx, &field.frames, chains.now.points, chains.frame, BL_BLOCK_ROWS,
                        chains.now.points, d);
        for (int64_t i = 0; i < BL_MIN(rows.count - row, BL_BLOCK_ROWS); i++)
            bl_space_decode(&density->space, chains.now.points + i * d, values + (row + i) * d);
        if (!bl_progress(ctx, row, rows.count))
            return false;
    }
    *out = (bl_table){
        .rows = rows, .columns = d, .type = BALLAST_FLOAT64, .values = values, .column = column};
    return true;
}

bool bl_density_sample(bl_context *ctx, bl_pool *pool, const bl_density *density, int64_t total,
                       int refinement, bl_stream stream, bl_table *out)
{
    if (density->codec.code == 0)
        return sample_points(ctx, pool, density, total, refinement, stream, out);
    BL_SCRATCH(scratch, ctx);
    bl_table codes;
    return sample_points(ctx, scratch, density, total, refinement, stream, &codes) &&
           bl_codec_decode(pool, &density->codec, &codes, bl_substream(stream, SPREAD_STREAM), out);
}
