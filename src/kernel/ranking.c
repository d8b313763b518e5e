#include "kernel/ranking.h"

#include <stdbool.h>

#include "kernel/simd.h"

enum { SHORT_LENGTH = 32 };

// clang-format off
#if defined(BL_ISA_AVX512)
INLINE bl_vd median(bl_vd low, bl_vd key, bl_vd high) { return _mm512_min_pd(_mm512_max_pd(low, key), high); }
INLINE bl_vd shift_in(bl_vd before, bl_vd keys) { return (bl_vd)_mm512_alignr_epi64((__m512i)keys, (__m512i)before, 7); }
INLINE unsigned equal_bits(bl_vd a, bl_vd b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
INLINE uint64_t bits_above(const int16_t *scores, int16_t least) { return _mm512_cmpgt_epi16_mask(_mm512_loadu_si512(scores), _mm512_set1_epi16(least)); }
enum { SCORE_LANES = 32 };
#elif defined(BL_ISA_AVX2)
INLINE bl_vd median(bl_vd low, bl_vd key, bl_vd high) { return _mm256_min_pd(_mm256_max_pd(low, key), high); }
INLINE bl_vd shift_in(bl_vd before, bl_vd keys) { return _mm256_shuffle_pd(_mm256_permute2f128_pd(before, keys, 0x21), keys, 5); }
INLINE unsigned equal_bits(bl_vd a, bl_vd b) { return (unsigned)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)); }
INLINE __m256i above(const int16_t *scores, int16_t least) { return _mm256_cmpgt_epi16(_mm256_loadu_si256((const __m256i *)scores), _mm256_set1_epi16(least)); }
INLINE uint64_t bits_above(const int16_t *scores, int16_t least) { return (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(above(scores, least), above(scores + 16, least)), 0xD8)); }
enum { SCORE_LANES = 32 };
#else
#if defined(BL_ISA_NEON)
INLINE bl_vd median(bl_vd low, bl_vd key, bl_vd high) { return vminq_f64(vmaxq_f64(low, key), high); }
INLINE bl_vd shift_in(bl_vd before, bl_vd keys) { return vextq_f64(before, keys, 1); }
INLINE unsigned equal_bits(bl_vd a, bl_vd b) { return vmaxvq_u32(vreinterpretq_u32_u64(vceqq_f64(a, b))); }
#else
INLINE bl_vd median(bl_vd low, bl_vd key, bl_vd high) { key = low > key ? low : key; return key < high ? key : high; }
INLINE bl_vd shift_in(bl_vd before, bl_vd keys) { (void)keys; return before; }
INLINE unsigned equal_bits(bl_vd a, bl_vd b) { return a == b; }
#endif
INLINE uint64_t bits_above(const int16_t *scores, int16_t least) { return *scores > least; }
enum { SCORE_LANES = 1 };
#endif
// clang-format on

INLINE bl_vd key_in_all_lanes(uint64_t key)
{
    double real;
    memcpy(&real, &key, sizeof real);
    return vd_set(real);
}

INLINE bl_vd load_keys(const uint64_t *keys)
{
    bl_vd some;
    memcpy(&some, keys, sizeof some);
    return some;
}

/* An empty key in place of a key that is there already. It takes no branch, since nothing predicts
 * that. */
INLINE bl_vd unless_present(const uint64_t *list, int length, uint64_t key)
{
    unsigned present = 0;
    for (int i = 0; i < length; i += BL_D_LANES)
        present |= equal_bits(load_keys(list + i), key_in_all_lanes(key));
    return key_in_all_lanes(key ^ ((key ^ BL_EMPTY_KEY) & -(uint64_t)(present != 0)));
}

INLINE void offer(uint64_t *list, int length, uint64_t key)
{
    int searched = length;
    if (length > SHORT_LENGTH) {
        if (key >= list[length - 1])
            return;
        int skipped = 0;
        for (int i = BL_LIST_STEP - 1; i < length; i += BL_LIST_STEP)
            skipped += list[i] < key ? BL_LIST_STEP : 0;
        list += skipped;
        length -= skipped;
        searched = BL_LIST_STEP;
    }
    const bl_vd offered = unless_present(list, searched, key);
    bl_vd before = vd_set(0);
    for (int i = 0; i < length; i += BL_D_LANES) {
        const bl_vd keys = load_keys(list + i),
                    after = median(shift_in(before, keys), offered, keys);
        memcpy(list + i, &after, sizeof after);
        before = keys;
    }
}

/* A short list stays in registers. The keys differ from each other, so only those that it began
 * with can repeat them. */
INLINE void take_into_short(uint64_t *list, int length, const int32_t *gaps, uint64_t slots,
                            uint32_t first_label)
{
    bl_vd keys[SHORT_LENGTH / BL_D_LANES];
    const int vectors = length / BL_D_LANES;
    for (int v = 0; v < vectors; v++)
        keys[v] = load_keys(list + v * BL_D_LANES);
    for (; slots; slots &= slots - 1) {
        const int slot = __builtin_ctzll(slots);
        const uint64_t key = bl_label_key(gaps[slot], first_label + slot);
        const bl_vd offered = unless_present(list, length, key);
        for (int v = vectors - 1; v >= 0; v--)
            keys[v] = median(shift_in(v ? keys[v - 1] : vd_set(0), keys[v]), offered, keys[v]);
    }
    for (int v = 0; v < vectors; v++)
        memcpy(list + v * BL_D_LANES, &keys[v], sizeof keys[v]);
}

static void take(uint64_t *list, int length, const int32_t *gaps, uint64_t slots,
                 uint32_t first_label)
{
    if (length == 8)
        take_into_short(list, 8, gaps, slots, first_label);
    else if (length == 16)
        take_into_short(list, 16, gaps, slots, first_label);
    else if (length == 24)
        take_into_short(list, 24, gaps, slots, first_label);
    else if (length == 32)
        take_into_short(list, 32, gaps, slots, first_label);
    else
        for (; slots; slots &= slots - 1)
            offer(list, length,
                  bl_label_key(gaps[__builtin_ctzll(slots)], first_label + __builtin_ctzll(slots)));
}

static void give(void *const *lists, int length, const int32_t *gaps, uint64_t slots,
                 uint32_t label)
{
    for (; slots; slots &= slots - 1) {
        const int slot = __builtin_ctzll(slots);
        offer(lists[slot], length, bl_label_key(gaps[slot], label));
    }
}

static void merge(uint64_t *list, const uint64_t *other, int length)
{
    for (int i = 0, at = 0; i < length && other[i] < list[length - 1]; i++) {
        while (list[at] < other[i])
            at++;
        if (list[at] != other[i])
            offer(list, length, other[i]);
    }
}

INLINE uint16_t entry_of(uint32_t multiplier, uint32_t name)
{
    return (uint16_t)(name * multiplier >> (32 - BL_TALLY_BITS));
}

INLINE void set_scores(bl_tally *tally, const uint32_t *names, int count, int16_t score)
{
    const uint32_t multiplier = tally->multiplier;
    for (int i = 0; i < count; i++)
        tally->score[entry_of(multiplier, names[i])] = score;
    tally->score[entry_of(multiplier, UINT32_MAX)] = score;
}

INLINE int count_above(const int16_t *scores, int64_t votes, int16_t least)
{
    int16_t count = 0;
    for (int i = 0; i < votes; i++)
        count = (int16_t)(count + (scores[i] > least));
    return count;
}

static int elect(bl_tally *tally, const uint32_t *barred, int barred_count, int wanted,
                 uint32_t *elected)
{
    uint16_t entry[BL_MOST_VOTES], vote[BL_MOST_VOTES];
    int16_t total[BL_MOST_VOTES]; /* of a name, at its first vote */
    const int cast = tally->votes;
    for (int i = 0; i < cast; i++)
        entry[i] = entry_of(tally->multiplier, tally->name[i]);
    set_scores(tally, barred, barred_count, 1);
    int64_t votes = 0;
#pragma GCC unroll 8
    for (int j = 0; j < cast; j++) {
        vote[votes] = (uint16_t)j;
        votes += tally->score[entry[j]] ^ 1;
    }
    set_scores(tally, barred, barred_count, 0);
    for (int i = 0; i < votes; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): listed above */
        int16_t *score = &tally->score[entry[vote[i]]];
        *score = (int16_t)(*score + tally->weight[vote[i]]);
    }
    for (int i = 0; i < votes; i++) {
        total[i] = tally->score[entry[vote[i]]];
        tally->score[entry[vote[i]]] = 0;
    }
    memset(total + votes, 0, (size_t)(-votes & (BL_VOTE_STEP - 1)) * sizeof *total);
    votes = (votes + BL_VOTE_STEP - 1) / BL_VOTE_STEP * BL_VOTE_STEP;

    /* The last place goes to a total of last + 1, if that many names have votes. */
    int16_t highest = 1, last = 0;
    for (int i = 0; i < votes; i++)
        highest = total[i] > highest ? total[i] : highest;
    for (int bit = 1 << (31 - __builtin_clz((unsigned)highest)); bit; bit >>= 1)
        last = (int16_t)(last + bit * (count_above(total, votes, (int16_t)(last + bit)) >= wanted));
    int count = 0;
    for (int tied = 0; tied < 2; tied++) {
        for (int i = 0; i < votes; i += SCORE_LANES) {
            uint64_t bits = bits_above(total + i, (int16_t)(last + 1));
            bits ^= tied ? bits_above(total + i, last) : 0;
            for (; bits && count < wanted; bits &= bits - 1)
                elected[count++] = tally->name[vote[i + __builtin_ctzll(bits)]];
        }
    }
    return count;
}

const struct bl_ranking_kernels BL_KERNELS(ranking) = {take, give, merge, elect};
