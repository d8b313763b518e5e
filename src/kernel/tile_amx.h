/* Products of bytes on AMX, for tile.c. A square of 32 queries by 32 slots is four tiles of sums,
 * fed by two tiles of queries and two of slots. A panel's groups already have the layout that AMX
 * reads.
 */
#ifndef BL_KERNEL_TILE_AMX_H
#define BL_KERNEL_TILE_AMX_H

#include "kernel/simd_int.h"

enum {
    AMX_ROWS = 16, /* of a tile, and the words in each */
    AMX_SIDE = 2 * AMX_ROWS,
    AMX_ROW_BYTES = 4 * AMX_ROWS,
    AMX_SQUARES = 16, /* whose verdicts are read together, to spare mispredicted branches */
    AMX_JUDGED = 8,   /* queries at a time */
    AMX_FEWEST_WORDS = 7,
    AMX_FEWEST_QUERIES = 12
};

INLINE bool amx_pays(bl_code code, int words, int queries)
{
    return code == BL_CODE_INT8 && words >= AMX_FEWEST_WORDS && queries >= AMX_FEWEST_QUERIES;
}

INLINE double amx_pair_cycles(int words)
{
    return 0.2 + words / 170.0;
}

/* The words are taken in chunks of equal depth. The last one overlaps the one before, so that it
 * ends with the row, and the queries have zeros there. */
typedef struct amx_queries {
    _Alignas(64) int32_t words[BL_WIDEST_BYTES / AMX_ROW_BYTES][AMX_SIDE][AMX_ROWS];
    int32_t least[AMX_SIDE], half_norm[AMX_SIDE];
    const uint16_t *row;
    int count, chunks, depth;
} amx_queries;

typedef struct amx_square {
    _Alignas(64) int32_t score[AMX_SIDE][AMX_SIDE];
} amx_square;

/* The compiler does not know that tiles read and write memory. */
INLINE void amx_fence(const void *memory)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

INLINE void amx_open(amx_queries *side, int words)
{
    side->chunks = (words + AMX_ROWS - 1) / AMX_ROWS;
    const int depth = side->depth = (words + side->chunks - 1) / side->chunks;
    struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1};
    for (int tile = 0; tile < 8; tile++) {
        shapes.row_bytes[tile] = (uint16_t)(tile == 4 || tile == 5 ? 4 * depth : AMX_ROW_BYTES);
        shapes.rows[tile] = (uint8_t)(tile >= 6 ? depth : AMX_ROWS);
    }
    amx_fence(&shapes);
    _tile_loadconfig(&shapes);
}

INLINE void amx_gather(amx_queries *side, bl_picks queries, int first, int words)
{
    const int last = side->chunks - 1, depth = side->depth, overlap = side->chunks * depth - words;
    const __mmask16 whole = (__mmask16)((1U << depth) - 1), rest = whole >> overlap << overlap;
    side->row = queries.row + first;
    side->count = queries.count - first < AMX_SIDE ? queries.count - first : AMX_SIDE;
    for (int q = 0; q < side->count; q++) {
        const uint32_t *code = queries.codes->words + side->row[q] * queries.codes->stride;
        for (int c = 0; c < last; c++)
            vi_store(side->words[c][q], _mm512_maskz_loadu_epi32(whole, code + c * depth));
        vi_store(side->words[last][q], _mm512_maskz_loadu_epi32(rest, code + words - depth));
    }
    amx_fence(side);
}

/* A square whose scores are stored, and the bits to set for its pairs that fail. */
typedef struct amx_verdict {
    bl_vi slot_least[2];
    const amx_square *square;
    __mmask16 (*failed)[2];
} amx_verdict;

INLINE void amx_judge(const amx_queries *side, const amx_verdict *verdict, int from, int count,
                      bool both)
{
#pragma GCC unroll 8
    for (int q = from; q < from + count; q++)
        for (int v = 0; v < 2; v++) {
            const bl_vi score = vi_load(verdict->square->score[q] + v * AMX_ROWS);
            __mmask16 fails = _mm512_cmplt_epi32_mask(score, vi_set(side->least[q]));
            if (both)
                fails = _mm512_mask_cmplt_epi32_mask(
                    fails, vi_sub(score, vi_set(side->half_norm[q])), verdict->slot_least[v]);
            _store_mask16(&verdict->failed[q][v], fails);
        }
}

/* The tiles work on their own, so the square before, if any, is judged between their instructions.
 */
INLINE void amx_multiply(const amx_queries *side, const int32_t *left, const int32_t *right,
                         int words, amx_square *square, const amx_verdict *before, bool both)
{
    int judged = 0;
    /* With no stride, every row of sums starts from the slots' constants. */
    _tile_loadd(0, left, 0);
    _tile_loadd(2, left, 0);
    _tile_loadd(1, right, 0);
    _tile_loadd(3, right, 0);
    for (int c = 0; c < side->chunks; c++) {
        const int word = c + 1 < side->chunks ? c * side->depth : words - side->depth;
        _tile_loadd(4, side->words[c][0], AMX_ROW_BYTES);
        _tile_stream_loadd(6, left + (word + 1) * BL_PANEL_GROUP, AMX_ROW_BYTES);
        _tile_dpbusd(0, 4, 6);
        _tile_loadd(5, side->words[c][AMX_ROWS], AMX_ROW_BYTES);
        _tile_dpbusd(2, 5, 6);
        _tile_stream_loadd(7, right + (word + 1) * BL_PANEL_GROUP, AMX_ROW_BYTES);
        _tile_dpbusd(1, 4, 7);
        _tile_dpbusd(3, 5, 7);
        for (; before && judged * side->chunks < (c + 1) * AMX_SIDE; judged += AMX_JUDGED)
            amx_judge(side, before, judged, AMX_JUDGED, both);
    }
    _tile_stored(0, &square->score[0][0], sizeof square->score[0]);
    _tile_stored(2, &square->score[AMX_ROWS][0], sizeof square->score[0]);
    _tile_stored(1, &square->score[0][AMX_ROWS], sizeof square->score[0]);
    _tile_stored(3, &square->score[AMX_ROWS][AMX_ROWS], sizeof square->score[0]);
    amx_fence(square);
}

INLINE bl_hit *amx_list_hits(const amx_queries *side, const __mmask16 *failed, int64_t first_slot,
                             int64_t slots, bl_hit *next)
{
    const uint32_t real = UINT32_MAX >> (AMX_SIDE - side->count);
    uint32_t masks[AMX_SQUARES * AMX_SIDE + AMX_ROWS], places[AMX_SQUARES * AMX_SIDE + AMX_ROWS];
    int count = 0;
    for (int at = 0; at / AMX_SIDE * AMX_SIDE < slots; at += AMX_ROWS) {
        const int32_t used = slots - at / AMX_SIDE * AMX_SIDE < AMX_SIDE ? 0xFFFF : -1;
        const bl_vi passed = _mm512_andnot_si512(_mm512_loadu_si512(failed + 2 * at), vi_set(used));
        const __mmask16 some =
            _mm512_mask_test_epi32_mask((__mmask16)(real >> at % AMX_SIDE), passed, passed);
        const bl_vi place = _mm512_add_epi32(
            vi_set(at), _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
        _mm512_storeu_si512(masks + count, _mm512_maskz_compress_epi32(some, passed));
        _mm512_storeu_si512(places + count, _mm512_maskz_compress_epi32(some, place));
        count += __builtin_popcount(some);
    }
    for (int i = 0; i < count; i++)
        *next++ = (bl_hit){side->row[places[i] % AMX_SIDE],
                           (uint16_t)(first_slot + places[i] / AMX_SIDE * AMX_SIDE), masks[i]};
    return next;
}

INLINE bl_hit *amx_filter_run(const amx_queries *side, bl_tile_panel panel, int64_t first_slot,
                              bool both, const int32_t *slot_least, bl_hit *next)
{
    const int64_t rest = panel.slots - first_slot, most = AMX_SQUARES * AMX_SIDE;
    const int64_t slots = rest < most ? rest : most;
    amx_square squares[2];
    __mmask16 failed[AMX_SQUARES * AMX_SIDE][2];
    /* The first verdict is on whatever the memory holds, and is overwritten. */
    amx_verdict verdict = {.square = &squares[1], .failed = failed};
    amx_fence(squares);
    for (int64_t slot = 0, turn = 0; slot < slots; slot += AMX_SIDE, turn ^= 1) {
        const int64_t left = first_slot + slot, right = left + (slot + AMX_ROWS < slots) * AMX_ROWS;
        amx_multiply(side, bl_panel_part(panel, left, 0).data, bl_panel_part(panel, right, 0).data,
                     panel.words, &squares[turn], &verdict, both);
        verdict = (amx_verdict){.square = &squares[turn], .failed = failed + slot};
        if (both) {
            verdict.slot_least[0] = vi_load(slot_least + left);
            verdict.slot_least[1] = vi_load(slot_least + right);
        }
    }
    amx_judge(side, &verdict, 0, AMX_SIDE, both);
    return amx_list_hits(side, failed[0], first_slot, slots, next);
}

static int amx_filter(bl_tile_panel panel, bl_picks queries, const int32_t *query_least,
                      const int32_t *slot_least, bl_hit *hits)
{
    amx_queries side;
    amx_open(&side, panel.words);
    bl_hit *next = hits;
    for (int first = 0; first < queries.count; first += AMX_SIDE) {
        amx_gather(&side, queries, first, panel.words);
        for (int q = 0; q < side.count; q++) {
            side.least[q] = query_least[side.row[q]];
            side.half_norm[q] = queries.codes->norm[side.row[q]] >> 1;
        }
        for (int64_t slot = 0; slot < panel.slots; slot += AMX_SQUARES * AMX_SIDE)
            next = slot_least ? amx_filter_run(&side, panel, slot, true, slot_least, next)
                              : amx_filter_run(&side, panel, slot, false, NULL, next);
    }
    _tile_release();
    return (int)(next - hits);
}

static void amx_score(bl_tile_panel panel, bl_picks queries, int32_t *scores)
{
    amx_queries side;
    amx_square square;
    amx_open(&side, panel.words);
    for (int first = 0; first < queries.count; first += AMX_SIDE) {
        amx_gather(&side, queries, first, panel.words);
        for (int64_t left = 0; left < panel.slots; left += AMX_SIDE) {
            const int64_t right = left + (left + AMX_ROWS < panel.slots) * AMX_ROWS;
            amx_multiply(&side, bl_panel_part(panel, left, 0).data,
                         bl_panel_part(panel, right, 0).data, panel.words, &square, NULL, false);
            for (int q = 0; q < side.count; q++) {
                vi_store(scores + (first + q) * panel.slots + left, vi_load(square.score[q]));
                vi_store(scores + (first + q) * panel.slots + right,
                         vi_load(square.score[q] + AMX_ROWS));
            }
        }
    }
    _tile_release();
}

#endif
