#include "io/read/dictionary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/texts.h"
#include "comm/collective.h"
#include "io/read/digest.h"
#include "stats/merge.h"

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

static bool is_overfull(const bl_dictionary *dictionary, int64_t count, int64_t bytes)
{
    return count > BL_MAX_CLASSES || (dictionary->most_bytes > 0 && bytes > dictionary->most_bytes);
}

bool bl_dictionary_has(const bl_dictionary *dictionary, uint64_t hash)
{
    return dictionary->slots > 0 && slot_of(dictionary, hash)->text;
}

bool bl_dictionary_learn(bl_dictionary *dictionary, uint64_t hash, const char *text, size_t length)
{
    if (is_overfull(dictionary, dictionary->count, dictionary->bytes))
        return true;
    if (2 * dictionary->count >= dictionary->slots && !enlarge(dictionary))
        return false;
    entry *slot = slot_of(dictionary, hash);
    if (slot->text)
        return true;
    dictionary->count++;
    dictionary->bytes += (int64_t)length;
    *slot = (entry){hash, bl_format(dictionary->pool, "%.*s", (int)length, text)};
    return slot->text != NULL;
}

bool bl_is_plain_integer(const char *text, int64_t *value)
{
    char written[24];
    return bl_parse_integer(text, value) &&
           snprintf(written, sizeof written, "%" PRId64, *value) > 0 && !strcmp(written, text);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int compare_integers(const void *left, const void *right)
{
    const long long a = strtoll(*(const char *const *)left, NULL, 10);
    const long long b = strtoll(*(const char *const *)right, NULL, 10);
    return (a > b) - (a < b);
}

/* Each text is sent by the lowest rank that has it. */
static bool gather_texts(const bl_dictionary *dictionary, bl_pool *pool, bl_texts *all)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    uint64_t *hashes = BL_NEW(scratch, uint64_t, dictionary->count);
    int64_t *sender = BL_NEW(scratch, int64_t, dictionary->count), count = 0;
    if (!hashes || !sender)
        return false;
    for (int64_t i = 0; i < dictionary->slots; i++) {
        if (dictionary->entries[i].text) {
            hashes[count] = dictionary->entries[i].hash;
            sender[count++] = ctx->rank;
        }
    }
    if (!bl_merge_by_key(ctx, hashes, sender, count, sizeof *sender, bl_merge_lowest))
        return false;

    bl_texts own = {0};
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        const char *text = slot_of(dictionary, hashes[i])->text;
        if (sender[i] == ctx->rank && bl_texts_add(scratch, &own, text))
            bytes += (int64_t)strlen(text);
    }
    int64_t totals[] = {own.count, bytes};
    if (!bl_total(ctx, totals, BL_COUNT(totals)))
        return false;
    if (!is_overfull(dictionary, totals[0], totals[1]))
        return bl_texts_gather(pool, &own, all);
    if (dictionary->refusal)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "%s", dictionary->refusal);
    return bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%s holds more than %d different texts, the limit for classes and categories; "
                   "choose another column",
                   dictionary->column, BL_MAX_CLASSES);
}

bool bl_dictionary_settle(bl_dictionary *dictionary, bl_pool *pool, bl_classes *classes)
{
    bl_texts all = {0};
    if (!gather_texts(dictionary, pool, &all))
        return false;
    const char **names = bl_copy(pool, (const void *)all.items, all.count, sizeof *names);
    if (!names)
        return false;
    *classes = (bl_classes){(int)all.count, names, true};
    for (int64_t c = 0, number = 0; c < all.count; c++)
        classes->numeric &= bl_is_plain_integer(names[c], &number);
    qsort((void *)names, (size_t)all.count, sizeof *names,
          classes->numeric ? compare_integers : compare_texts);
    for (int c = 0; c < classes->count; c++) {
        const uint64_t hash = bl_hash_bytes(names[c], strlen(names[c]));
        if (bl_dictionary_has(dictionary, hash))
            slot_of(dictionary, hash)->place = c + 1;
    }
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
