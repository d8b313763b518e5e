#include "io/read/dictionary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/texts.h"
#include "comm/collective.h"
#include "table/classes.h"

enum { FIRST_SLOTS = 64 };

typedef struct bl_dictionary_entry {
    uint64_t hash;
    const char *text; /* NULL in a free slot */
    int32_t place;    /* its position plus one, once the dictionary is settled */
} entry;

static entry *slot_of(const bl_dictionary *dictionary, uint64_t hash)
{
    uint64_t mask = (uint64_t)dictionary->slots - 1, at = hash & mask;
    while (dictionary->entries[at].text && dictionary->entries[at].hash != hash)
        at = (at + 1) & mask;
    return &dictionary->entries[at];
}

static bool enlarge(bl_dictionary *dictionary)
{
    bl_dictionary old = *dictionary;
    dictionary->slots = BL_MAX(4 * old.slots, FIRST_SLOTS);
    dictionary->entries = BL_NEW(dictionary->pool, entry, dictionary->slots);
    if (!dictionary->entries)
        return false;
    for (int64_t i = 0; i < old.slots; i++)
        if (old.entries[i].text)
            *slot_of(dictionary, old.entries[i].hash) = old.entries[i];
    bl_release(dictionary->pool, old.entries);
    return true;
}

bool bl_dictionary_learn(bl_dictionary *dictionary, uint64_t hash, const char *text, size_t length)
{
    if (dictionary->count > BL_MAX_CLASSES)
        return true;
    if (2 * dictionary->count >= dictionary->slots && !enlarge(dictionary))
        return false;
    entry *slot = slot_of(dictionary, hash);
    if (slot->text)
        return true;
    dictionary->count++;
    *slot = (entry){hash, bl_format(dictionary->pool, "%.*s", (int)length, text)};
    return slot->text != NULL;
}

bool bl_is_plain_integer(const char *text, int64_t *value)
{
    char written[24];
    return bl_parse_integer(text, value) &&
           snprintf(written, sizeof written, "%" PRId64, *value) > 0 && !strcmp(written, text);
}

typedef struct ranked_text {
    const char *text;
    int64_t number; /* 0 unless all texts are integers */
    int32_t unsorted;
} ranked_text;

static int compare_ranked(const void *left, const void *right)
{
    const ranked_text *a = left, *b = right;
    return a->number != b->number ? (a->number > b->number ? 1 : -1) : strcmp(a->text, b->text);
}

/* The text of each distinct hash, sent by the lowest rank that has it. */
static ranked_text *share_texts(const bl_dictionary *dictionary, bl_pool *pool, bl_pool *scratch,
                                const uint64_t *hashes, const int32_t *position, int64_t count,
                                int distinct)
{
    bl_context *ctx = pool->ctx;
    int *sender = BL_NEW(scratch, int, distinct);
    int32_t *sent = BL_NEW(scratch, int32_t, distinct);
    ranked_text *ranked = BL_NEW(scratch, ranked_text, distinct);
    if (!sender || !sent || !ranked)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        if (!ranked[position[i]].text)
            ranked[position[i]].text = slot_of(dictionary, hashes[i])->text;
    for (int c = 0; c < distinct; c++)
        sender[c] = ranked[c].text ? ctx->rank : ctx->ranks;
    if (!bl_allreduce(ctx, sender, distinct, BL_MIN_INT32))
        return NULL;
    bl_texts own = {0}, all = {0};
    for (int c = 0; c < distinct; c++) {
        if (sender[c] == ctx->rank) {
            sent[own.count] = c;
            bl_texts_add(scratch, &own, ranked[c].text);
        }
    }
    int64_t total = 0;
    const int32_t *which = bl_allgather(ctx, scratch, sent, own.count, sizeof *sent, &total);
    if (!which || !bl_texts_gather(pool, &own, &all))
        return NULL;
    for (int64_t i = 0; i < total; i++)
        ranked[i] = (ranked_text){all.items[i], 0, which[i]};
    return ranked;
}

bool bl_dictionary_classes(const bl_dictionary *dictionary, bl_pool *pool, const uint64_t *hashes,
                           int64_t count, bl_classes *classes, int32_t *position)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_classes unsorted;
    if (!bl_agree(ctx))
        return false;
    if (!bl_classes_of_integers(ctx, scratch, (const int64_t *)hashes, count, &unsorted,
                                position)) {
        if (ctx->status != BALLAST_ERR_INPUT)
            return false;
        bl_recover(ctx);
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "%s holds more than %d different texts, the limit for classes and categories; "
            "choose another column",
            dictionary->column, BL_MAX_CLASSES);
    }
    int distinct = unsorted.count;
    ranked_text *ranked = share_texts(dictionary, pool, scratch, hashes, position, count, distinct);
    int32_t *sorted = BL_NEW(scratch, int32_t, distinct);
    *classes = (bl_classes){distinct, BL_NEW(pool, const char *, distinct), true};
    if (!ranked || !sorted || !classes->names)
        return false;
    for (int c = 0; c < distinct; c++)
        classes->numeric &= bl_is_plain_integer(ranked[c].text, &ranked[c].number);
    for (int c = 0; !classes->numeric && c < distinct; c++)
        ranked[c].number = 0;
    qsort(ranked, (size_t)distinct, sizeof *ranked, compare_ranked);
    for (int c = 0; c < distinct; c++) {
        classes->names[c] = ranked[c].text;
        sorted[ranked[c].unsorted] = c;
    }
    for (int64_t i = 0; i < count; i++)
        position[i] = sorted[position[i]];
    return true;
}

bool bl_dictionary_settle(bl_dictionary *dictionary, bl_pool *pool, bl_classes *classes)
{
    BL_SCRATCH(scratch, pool->ctx);
    uint64_t *hashes = BL_NEW(scratch, uint64_t, dictionary->count);
    int32_t *position = BL_NEW(scratch, int32_t, dictionary->count);
    if (!hashes || !position)
        return false;
    int64_t count = 0;
    for (int64_t i = 0; i < dictionary->slots; i++)
        if (dictionary->entries[i].text)
            hashes[count++] = dictionary->entries[i].hash;
    if (!bl_dictionary_classes(dictionary, pool, hashes, count, classes, position))
        return false;
    for (int64_t i = 0; i < count; i++)
        slot_of(dictionary, hashes[i])->place = position[i] + 1;
    return true;
}

int bl_dictionary_position(const bl_dictionary *dictionary, uint64_t hash)
{
    return dictionary->slots > 0 ? slot_of(dictionary, hash)->place - 1 : -1;
}

int bl_position_of_code(const bl_classes *classes, int64_t code)
{
    if (!classes->codes)
        return code >= 0 && code < classes->count ? (int)code : -1;
    int low = 0, high = classes->count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (classes->codes[middle] < code)
            low = middle + 1;
        else
            high = middle;
    }
    return low < classes->count && classes->codes[low] == code ? low : -1;
}
