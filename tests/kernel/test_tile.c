/* The integer tiles against their definitions, in every code that a set offers. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "kernel/tile.h"

enum { ROWS = 64, QUERIES = 45, MOST_WIDTH = 152, STRIDE = MOST_WIDTH / 2 };

/* The first `members` rows are packed, and most rows are queries, in another order. */
typedef struct problem {
    int point[ROWS][MOST_WIDTH], width, members;
    uint32_t words[ROWS * STRIDE];
    int32_t norm[ROWS], data[ROWS * (STRIDE + 1)], scores[QUERIES * ROWS];
    uint16_t all[ROWS], picked[QUERIES];
    bl_codes codes;
    bl_tile_panel panel;
    bl_picks queries;
} problem;

static void make_problem(problem *p, bl_code code, int width, int members)
{
    uint64_t state = (uint64_t)width;
    memset(p, 0, sizeof *p);
    for (int i = 0; i < ROWS; i++) {
        double limit = code == BL_CODE_INT8 ? BL_INT8_LIMIT
                       : code == BL_CODE_SHORT
                           ? fmin(BL_SHORT_LIMIT, BL_SHORT_ROUNDED / sqrt(2 * ceil(width / 4.0)))
                           : (i < members ? BL_PACKED_RADIUS : BL_INT16_RADIUS) / sqrt(width);
        for (int j = 0; j < MOST_WIDTH; j++) {
            /* The first rows are opposite corners, whose products are the most extreme. */
            double share = i < 6 ? 1 - i % 2 * 2 : cbrt(next_value(&state));
            int value = p->point[i][j] = j < width ? (int)(limit * share) : 0;
            p->norm[i] += value * value;
            if (bl_code_is_bytes(code))
                p->words[i * STRIDE + j / 4] |= (uint32_t)(uint8_t)(value + BL_BYTE_ZERO)
                                                << j % 4 * 8;
            else
                p->words[i * STRIDE + j / 2] |= (uint32_t)(uint16_t)value << j % 2 * 16;
        }
        p->all[i] = (uint16_t)i;
    }
    for (int q = 0; q < QUERIES; q++)
        p->picked[q] = (uint16_t)(5 * q % ROWS);
    p->width = width;
    p->members = members;
    p->codes = (bl_codes){p->words, STRIDE, p->norm};
    p->panel = (bl_tile_panel){p->data, bl_panel_slots(members), bl_code_words(code, width), code};
    p->queries = (bl_picks){&p->codes, p->picked, QUERIES};
}

static double apart(const problem *p, int a, int b)
{
    double squared = 0;
    for (int j = 0; j < p->width; j++)
        squared += pow(p->point[a][j] - p->point[b][j], 2);
    return squared;
}

static void check_scores(const bl_tile_kernels *tile, problem *p, bool negate)
{
    tile->pack((bl_picks){&p->codes, p->all, p->members}, negate, p->panel);
    tile->score(p->panel, p->queries, p->scores);
    for (int q = 0; q < QUERIES; q++)
        for (int slot = 0; slot < p->panel.slots; slot++) {
            double score = p->scores[q * p->panel.slots + slot];
            double nearness = ceil((p->norm[p->picked[q]] - apart(p, p->picked[q], slot)) / 2);
            CHECK(score == (slot >= p->members ? BL_EMPTY_SCORE : negate ? -nearness : nearness));
        }
}

/* Thresholds equal to some score test the edge; the queries with high ones leave tiles empty. */
static void check_filter(const bl_tile_kernels *tile, const problem *p, bool both)
{
    int32_t least[ROWS] = {0}, slot_least[ROWS] = {0};
    for (int q = 0; q < QUERIES; q++)
        least[p->picked[q]] = q == 20           ? BL_LOWEST_SCORE
                              : q > 3 && q < 18 ? -BL_LOWEST_SCORE / 2
                                                : p->scores[q * p->panel.slots + q % p->members];
    for (int slot = 0; slot < p->members; slot += 19)
        slot_least[slot] = p->scores[5 * p->panel.slots + slot] - p->norm[p->picked[5]] / 2;
    bl_hit hits[QUERIES * ROWS / 2 + 1];
    uint64_t passed[ROWS] = {0};
    int count = tile->filter(p->panel, p->queries, least, both ? slot_least : NULL, hits);
    CHECK(count <= p->queries.count * p->panel.slots / tile->slots_per_hit);
    for (int h = 0; h < count; h++) {
        uint64_t bits = (uint64_t)hits[h].mask << hits[h].slot;
        CHECK(bits != 0 && (passed[hits[h].query] & bits) == 0);
        passed[hits[h].query] |= bits;
    }
    for (int q = 0; q < QUERIES; q++)
        for (int slot = 0, row = p->picked[q]; slot < p->panel.slots; slot++) {
            int32_t score = p->scores[q * p->panel.slots + slot];
            bool expected =
                score >= least[row] || (both && score - p->norm[row] / 2 >= slot_least[slot]);
            CHECK((passed[row] >> slot & 1) == expected);
        }
}

static void check_order(const bl_tile_kernels *tile, const problem *p)
{
    int slots = (int)p->panel.slots;
    uint8_t best[QUERIES];
    tile->highest(p->scores, slots, QUERIES, best);
    for (int q = 0; q < QUERIES; q++) {
        const int32_t *scores = p->scores + q * slots;
        for (int slot = 0; slot < slots; slot++)
            CHECK(scores[slot] < scores[best[q]] ||
                  (scores[slot] == scores[best[q]] && slot >= best[q]));
        CHECK(tile->kth(scores, slots, 1) == scores[best[q]]);
        for (int k = 2; k < 30; k += 4) {
            int32_t value = tile->kth(scores, slots, k), reached = 0;
            for (int slot = 0; slot < slots; slot++)
                reached += scores[slot] >= value;
            CHECK(k > p->members ? value == BL_EMPTY_SCORE : reached >= k);
            CHECK(k + 8 > p->members || value > BL_EMPTY_SCORE);
        }
    }
}

/* The members serve as centres. Cases within a rounding of the edge may go either way. */
static void check_reach(const bl_tile_kernels *tile, const problem *p, int q)
{
    int slots = (int)p->panel.slots, row = p->picked[q];
    uint8_t nearest = 0;
    tile->highest(p->scores + q * slots, slots, 1, &nearest);
    float radius[ROWS] = {0}, gap[ROWS] = {0}, own = (float)sqrt(apart(p, row, 1)) * 0.4F;
    for (int c = 0; c < p->members; c++) {
        radius[c] = own * (float)(c % 4);
        gap[c] = (float)sqrt(apart(p, nearest, c));
    }
    uint64_t reached = tile->reach(
        (bl_ball){p->scores + q * slots, p->norm[row], p->scores[q * slots + nearest], own}, slots,
        radius, gap);
    for (int c = 0; c < p->members; c++) {
        double beyond_ball = sqrt(apart(p, row, c)) - radius[c];
        double beyond_plane =
            gap[c] > 0 ? (apart(p, row, c) - apart(p, row, nearest)) / 2 / gap[c] : 0;
        double excess = fmax(beyond_ball, beyond_plane) - own;
        CHECK(fabs(excess) < 1.5 || (reached >> c & 1) == (excess < 0));
    }
}

/* Equal and opposite corners of the cube give the largest products, over several roundings. */
static void check_fine_scores(const bl_tile_kernels *tile)
{
    enum { COUNT = 4, WIDTH = 1400, WORDS = WIDTH / 2 };
    static int16_t point[COUNT][WIDTH];
    static uint32_t words[COUNT * WORDS];
    static int32_t data[BL_PANEL_GROUP * (WORDS + 1)];
    int32_t norm[COUNT], scores[COUNT * BL_PANEL_GROUP];
    double unit = ldexp(1, -bl_fraction_bits(BL_CODE_FINE, WORDS));
    uint64_t state = 1;
    for (int i = 0; i < COUNT; i++) {
        double squared = 0;
        for (int j = 0; j < WIDTH; j++) {
            point[i][j] = (int16_t)(BL_FINE_LIMIT * (i < 2 ? 2 * i - 1 : next_value(&state)));
            squared += pow(point[i][j] * unit, 2);
        }
        norm[i] = (int32_t)squared;
    }
    memcpy(words, point, sizeof words);
    bl_picks all = {&(bl_codes){words, WORDS, norm}, (uint16_t[]){0, 1, 2, 3}, COUNT};
    bl_tile_panel panel = {data, BL_PANEL_GROUP, WORDS, BL_CODE_FINE};
    tile->pack(all, false, panel);
    tile->score(panel, all, scores);
    for (int q = 0; q < COUNT; q++)
        for (int x = 0; x < COUNT; x++) {
            double squared = 0, least = norm[q] - 2.0 * scores[q * BL_PANEL_GROUP + x];
            for (int j = 0; j < WIDTH; j++)
                squared += pow((point[q][j] - point[x][j]) * unit, 2);
            CHECK(least <= squared && squared <= least + bl_panel_blur(panel));
        }
}

static void check_products(const bl_tile_kernels *tile)
{
    enum { COUNT = 9, WORDS = 3 * BL_PANEL_GROUP };
    static int16_t point[COUNT][2 * WORDS];
    static uint32_t words[COUNT * WORDS];
    uint64_t state = 2;
    bl_row_pair pairs[COUNT];
    int32_t found[COUNT];
    for (int i = 0; i < COUNT; i++) {
        for (int j = 0; j < 2 * WORDS; j++)
            point[i][j] = (int16_t)(3000 * next_value(&state));
        pairs[i] = (bl_row_pair){i, i * 4 % COUNT};
    }
    memcpy(words, point, sizeof words);
    tile->products(words, words, WORDS, pairs, COUNT, found);
    for (int i = 0; i < COUNT; i++) {
        int32_t expected = 0;
        for (int j = 0; j < 2 * WORDS; j++)
            expected += point[i][j] * point[pairs[i].base][j];
        CHECK(found[i] == expected);
    }
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    static problem p;
    (void)portable;
    check_fine_scores(set->tile);
    check_products(set->tile);
    const bl_code codes[] = {BL_CODE_INT16, set->tile->fastest_code};
    for (int c = 0; c < 2; c++)
        for (int width = 1; width <= MOST_WIDTH; width += width < 34 ? 1 : 29) {
            make_problem(&p, codes[c], width, 1 + width * 11 % ROWS);
            if (!bl_code_is_bytes(codes[c]))
                check_scores(set->tile, &p, true);
            check_scores(set->tile, &p, false);
            check_filter(set->tile, &p, false);
            check_filter(set->tile, &p, true);
            check_order(set->tile, &p);
            for (int q = 0; q < QUERIES; q += 4)
                check_reach(set->tile, &p, q);
        }
}

int main(void)
{
    return check_every_set(test);
}
