#include "linalg/moments.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "kernel/dense.h"
#include "stats/sum.h"

/* The triangle is cut into square tiles, which are numbered by rows. */
enum { TILE = BL_DENSE_STEP, TILE_ENTRIES = TILE * TILE };

/* A band of so many rows of tiles, for a block of rows, stays in the second-level cache. Its stride
 * is not a power of two, so that the rows do not compete for the same cache sets. */
enum { BAND = 8, BAND_STRIDE = BAND * TILE + 8 };

/* Every panel works out the vectors again, which costs about as much as 5 rows of tiles. */
enum { LEAST_PANEL_HEIGHT = 16, LEAST_PANEL_TILES = 1024 };

enum { TILES_PER_ROUND = 256 }; /* for each rank of a matrix's grid */

static int64_t tiles_above(int64_t row)
{
    return row * (row + 1) / 2;
}

/* Rows of tiles, from top to before end. */
typedef struct panel {
    int top, end;
    bl_layout share; /* of its tiles */
} panel;

/* Start from zeros. A panel is about twice what a rank keeps of the whole triangle. */
static bool next_panel(const bl_context *ctx, int n, panel *part)
{
    const int height = (int)bl_divide_up(n, TILE), top = part->end;
    const int64_t most = BL_MAX(LEAST_PANEL_TILES, 2 * tiles_above(height) / ctx->ranks);
    int end = BL_MIN(top + LEAST_PANEL_HEIGHT, height);
    while (end < height && tiles_above(end + 1) - tiles_above(top) <= most)
        end++;
    *part = (panel){top, end, bl_even_share(ctx, tiles_above(end) - tiles_above(top))};
    return top < height;
}

bool bl_moments_create(bl_pool *pool, int n, double bound, bl_moments *moments)
{
    *moments = (bl_moments){.n = n, .scale = bl_fixed_point_scale(bound)};
    for (panel part = {0}; next_panel(pool->ctx, n, &part);)
        moments->count += part.share.count * TILE_ENTRIES;
    moments->entries = BL_NEW(pool, int64_t, moments->count);
    return moments->entries != NULL;
}

typedef struct panel_sum {
    const bl_dense_kernels *dense;
    panel part;
    int64_t *tiles;
    /* Of one block. */
    int rows;
    const double *values;
    double *weights, *weighted;
} panel_sum;

static void add_band(const panel_sum *sum, int64_t top)
{
    const int64_t end = BL_MIN(top + BAND, sum->part.end), stride = (int64_t)sum->part.end * TILE;
    for (int64_t r = 0; r < sum->rows; r++)
        for (int64_t i = 0; i < (end - top) * TILE; i++)
            sum->weighted[r * BAND_STRIDE + i] =
                sum->weights[r] * sum->values[r * stride + top * TILE + i];
    _Alignas(64) double product[BAND * TILE_ENTRIES];
    for (int64_t column = 0; column < end; column++) {
        const int64_t first = BL_MAX(top, column);
        sum->dense->multiply(&(bl_dense_job){.rows = (int)(end - first) * TILE,
                                             .depth = sum->rows,
                                             .columns = TILE,
                                             .a = sum->weighted + (first - top) * TILE,
                                             .a_row_step = 1,
                                             .a_depth_step = BAND_STRIDE,
                                             .b = sum->values + column * TILE,
                                             .b_stride = stride,
                                             .out = product,
                                             .out_stride = TILE});
        for (int64_t row = first; row < end; row++) {
            const int64_t tile = tiles_above(row) - tiles_above(sum->part.top) + column;
            sum->dense->add_rounded(sum->tiles + tile * TILE_ENTRIES,
                                    product + (row - first) * TILE_ENTRIES, TILE_ENTRIES);
        }
    }
}

/* `kept` receives this rank's share. */
static bool sum_panel(bl_context *ctx, const bl_moment_rows *rows, double scale, panel part,
                      int64_t *kept)
{
    BL_SCRATCH(scratch, ctx);
    const bool keeps_all = part.share.count == part.share.total;
    const size_t kept_bytes = (size_t)part.share.count * TILE_ENTRIES * sizeof *kept;
    panel_sum sum = {.dense = ctx->kernels->dense,
                     .part = part,
                     .tiles = keeps_all ? memset(kept, 0, kept_bytes)
                                        : BL_NEW(scratch, int64_t, part.share.total * TILE_ENTRIES),
                     .values = rows->values,
                     .weights = BL_NEW(scratch, double, BL_BLOCK_ROWS),
                     .weighted = BL_NEW(scratch, double, (int64_t)BL_BLOCK_ROWS *BAND_STRIDE)};
    if (!bl_ok(ctx))
        return false;
    for (int64_t block = 0; block < rows->blocks; block++) {
        sum.rows = rows->fill(rows->user, block, part.end * TILE, sum.weights);
        for (int r = 0; r < sum.rows; r++)
            sum.weights[r] *= scale;
        for (int top = part.top; sum.rows > 0 && top < part.end; top += BAND)
            add_band(&sum, top);
    }
    if (!bl_total(ctx, sum.tiles, part.share.total * TILE_ENTRIES))
        return false;
    if (!keeps_all)
        memcpy(kept, sum.tiles + part.share.first * TILE_ENTRIES, kept_bytes);
    return true;
}

bool bl_moments_sum(bl_context *ctx, const bl_moment_rows *rows, const bl_moments *moments)
{
    int64_t *kept = moments->entries;
    for (panel part = {0}; next_panel(ctx, moments->n, &part);) {
        if (!sum_panel(ctx, rows, moments->scale, part, kept))
            return false;
        kept += part.share.count * TILE_ENTRIES;
    }
    return true;
}

typedef struct corner {
    int row, column; /* of a tile's first entry */
} corner;

typedef struct placed_tile {
    corner at;
    double values[TILE][TILE];
} placed_tile;

/* Of this rank's tiles, in pool. No rank has more than *most. */
static corner *list_corners(bl_pool *pool, const bl_moments *moments, int64_t *most)
{
    corner *corners = BL_NEW(pool, corner, moments->count / TILE_ENTRIES), *next = corners;
    for (panel part = {0}; corners && next_panel(pool->ctx, moments->n, &part);) {
        *most += bl_divide_up(part.share.total, pool->ctx->ranks);
        const int64_t first = tiles_above(part.top) + part.share.first;
        for (int64_t tile = first, row = part.top; tile < first + part.share.count; tile++) {
            while (tiles_above(row + 1) <= tile)
                row++;
            *next++ = (corner){(int)row * TILE, (int)(tile - tiles_above(row)) * TILE};
        }
    }
    return corners;
}

/* The tile and its mirror image, which on the diagonal are one. Gives how many there are. */
static int convert_tile(const int64_t *entries, corner at, double factor, placed_tile *out)
{
    const bool diagonal = at.row == at.column;
    placed_tile *mirror = out + !diagonal;
    out->at = at;
    mirror->at = (corner){at.column, at.row};
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < (diagonal ? i + 1 : TILE); j++)
            out->values[i][j] = mirror->values[j][i] = (double)entries[i * TILE + j] * factor;
    return 1 + !diagonal;
}

static bool deliver_tiles(const bl_matrix *matrix, const placed_tile *tiles, const int *owner,
                          int64_t count)
{
    BL_SCRATCH(scratch, matrix->ctx);
    int64_t arrived = 0;
    const placed_tile *tile =
        bl_exchange(matrix->ctx, scratch, tiles, count, sizeof *tiles, owner, &arrived);
    if (!tile)
        return false;
    for (; arrived > 0; arrived--, tile++) {
        double *to = bl_matrix_entry(matrix, tile->at.row, tile->at.column);
        const int width = BL_MIN(TILE, matrix->n - tile->at.column);
        for (int64_t i = 0; i < BL_MIN(TILE, matrix->n - tile->at.row); i++)
            memcpy(to + i * matrix->columns.count, tile->values[i], (size_t)width * sizeof *to);
    }
    return true;
}

bool bl_moments_unpack(const bl_moments *moments, double divisor, const bl_matrix *matrix)
{
    bl_context *ctx = matrix->ctx;
    BL_SCRATCH(scratch, ctx);
    const int64_t held = moments->count / TILE_ENTRIES;
    const int64_t round =
        bl_divide_up((int64_t)TILES_PER_ROUND * bl_matrix_ranks(matrix), ctx->ranks);
    int64_t most = 0;
    const corner *corners = list_corners(scratch, moments, &most);
    placed_tile *tiles = BL_NEW(scratch, placed_tile, 2 * BL_MIN(round, held));
    int *owner = BL_NEW(scratch, int, 2 * BL_MIN(round, held));
    if (!corners || !tiles || !owner)
        return false;
    const double factor = 1 / (moments->scale * divisor);
    for (int64_t first = 0; first < most; first += round) {
        int64_t count = 0;
        for (int64_t t = first; t < BL_MIN(first + round, held); t++)
            if (corners[t].row < matrix->n)
                count += convert_tile(moments->entries + t * TILE_ENTRIES, corners[t], factor,
                                      tiles + count);
        for (int64_t t = 0; t < count; t++)
            owner[t] = bl_matrix_owner(matrix, tiles[t].at.row, tiles[t].at.column);
        if (!deliver_tiles(matrix, tiles, owner, count))
            return false;
    }
    return true;
}
