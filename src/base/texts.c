#include "base/texts.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { NEAREST_SHOWN = 5 };

bool bl_texts_add(bl_pool *pool, bl_texts *list, const char *text)
{
    const char **items =
        text ? bl_grow(pool, list->items, &list->capacity, list->count + 2, sizeof *items) : NULL;
    if (!items)
        return false;
    list->items = items;
    items[list->count++] = text;
    items[list->count] = NULL;
    return true;
}

bool bl_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static int compare_naturally(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    int bytewise = strcmp(a, b);
    while (*a && *b) {
        if (strchr(DIGITS, *a) && strchr(DIGITS, *b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
            if (a_digits != b_digits)
                return a_digits < b_digits ? -1 : 1;
            int order = strncmp(a, b, a_digits);
            if (order)
                return order;
            a += a_digits;
            b += b_digits;
        } else if (*a == *b) {
            a++;
            b++;
        } else {
            break;
        }
    }
    return *a != *b ? (unsigned char)*a - (unsigned char)*b : bytewise;
}

void bl_sort_naturally(const char **texts, int64_t count)
{
    if (count > 1)
        qsort(texts, (size_t)count, sizeof *texts, compare_naturally);
}

typedef struct placed_text {
    const char *text;
    int64_t position;
} placed_text;

static int compare_placed(const void *left, const void *right)
{
    const placed_text *a = left, *b = right;
    int order = strcmp(a->text, b->text);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static placed_text *sorted_with_places(bl_pool *pool, const char *const *texts, int64_t count)
{
    placed_text *placed = BL_NEW(pool, placed_text, count);
    if (!placed)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        placed[i] = (placed_text){texts[i] ? texts[i] : "", i};
    qsort(placed, (size_t)count, sizeof *placed, compare_placed);
    return placed;
}

int64_t *bl_match_texts(bl_pool *pool, const char *const *wanted, int64_t wanted_count,
                        const char *const *among, int64_t among_count)
{
    BL_SCRATCH(scratch, pool->ctx);
    const placed_text *a = sorted_with_places(scratch, wanted, wanted_count);
    const placed_text *b = sorted_with_places(scratch, among, among_count);
    int64_t *position = BL_NEW(pool, int64_t, wanted_count);
    if (!a || !b || !position)
        return NULL;
    for (int64_t i = 0, j = 0; i < wanted_count; i++) {
        while (j < among_count && strcmp(b[j].text, a[i].text) < 0)
            j++;
        bool found = j < among_count && strcmp(b[j].text, a[i].text) == 0;
        position[a[i].position] = found ? b[j++].position : -1;
    }
    return position;
}

static const char *last_component(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == ':')
            name = at + 1;
    return name;
}

const char *bl_nearest_texts(bl_pool *pool, const char *name, const bl_texts *candidates)
{
    int *distance = BL_NEW(pool, int, candidates->count);
    for (int64_t i = 0; distance && i < candidates->count; i++) {
        const char *text = candidates->items[i];
        /* The right name in the wrong group is as near as a slip of one letter. */
        int whole = bl_name_distance(name, text);
        int tail = 1 + 2 * bl_name_distance(last_component(name), last_component(text));
        distance[i] = BL_MIN(whole, tail);
    }
    const char *list = distance ? "" : NULL;
    for (int64_t shown = 0; list && shown < BL_MIN(candidates->count, NEAREST_SHOWN); shown++) {
        int64_t nearest = 0;
        for (int64_t i = 1; i < candidates->count; i++)
            nearest = distance[i] < distance[nearest] ? i : nearest;
        distance[nearest] = INT32_MAX;
        list = bl_format(pool, "%s%s%s", list, shown ? ", " : "", candidates->items[nearest]);
    }
    return list ? list : "";
}

size_t ballast_shell_word(const char *text, char *word, size_t room)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_-+=.,:/@%";
    if (*text && !text[strspn(text, plain)])
        return (size_t)snprintf(word, room, "%s", text);
    size_t used = 0;
    for (const char *before = "'"; text; before = "\\''") {
        const int length = (int)strcspn(text, "'");
        used += (size_t)snprintf(used < room ? word + used : NULL, used < room ? room - used : 0,
                                 "%s%.*s'", before, length, text);
        text = text[length] ? text + length + 1 : NULL;
    }
    return used;
}

const char *bl_shell_word(bl_pool *pool, const char *text)
{
    const size_t room = ballast_shell_word(text, NULL, 0) + 1;
    char *word = BL_NEW(pool, char, (int64_t)room);
    if (word)
        ballast_shell_word(text, word, room);
    return word;
}

int bl_name_distance(const char *a, const char *b)
{
    enum { COMPARED_BYTES = 255 };
    int row[COMPARED_BYTES + 1];
    int length = (int)strnlen(b, COMPARED_BYTES);
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < COMPARED_BYTES && a[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int swap =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = BL_MIN(swap, 1 + BL_MIN(row[j], row[j - 1]));
        }
    }
    return row[length];
}
