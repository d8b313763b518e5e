#include "io/read/column_spec.h"

#include <string.h>

/* Text that still has its backslashes. */
typedef struct span {
    const char *start, *end;
} span;

static span span_of(const char *text)
{
    return (span){text, text + strlen(text)};
}

static const char *after_character(const char *at, const char *end)
{
    return at + (*at == '\\' && at + 1 < end ? 2 : 1);
}

/* The first unescaped mark, or the end. */
static const char *find(span text, const char *mark)
{
    size_t length = strlen(mark);
    for (const char *at = text.start; at < text.end; at = after_character(at, text.end))
        if ((size_t)(text.end - at) >= length && memcmp(at, mark, length) == 0)
            return at;
    return text.end;
}

static span trimmed(span text)
{
    while (text.start < text.end && *text.start == ' ')
        text.start++;
    const char *end = text.start;
    for (const char *at = text.start; at < text.end; at = after_character(at, text.end))
        if (*at != ' ')
            end = after_character(at, text.end);
    return (span){text.start, end};
}

static char *unescaped(bl_pool *pool, span text)
{
    char *plain = BL_NEW(pool, char, text.end - text.start + 1), *next = plain;
    for (const char *at = text.start; plain && at < text.end; at = after_character(at, text.end))
        *next++ = after_character(at, text.end)[-1];
    return plain;
}

static const char *tidy_path(bl_pool *pool, span text)
{
    const char *typed = unescaped(pool, text);
    char *path = typed ? BL_NEW(pool, char, (int64_t)strlen(typed) + 2) : NULL, *next = path;
    if (!path)
        return NULL;
    *next++ = '/';
    for (; *typed; typed++)
        if (*typed != '/' || next[-1] != '/')
            *next++ = *typed;
    if (next > path + 1 && next[-1] == '/')
        next[-1] = '\0';
    return path;
}

/* Takes the next item off the front of rest, whose start is NULL after the last. */
static bool next_item(bl_pool *pool, const char *option, span *rest, span *item)
{
    const char *comma = find(*rest, ",");
    *item = trimmed((span){rest->start, comma});
    rest->start = comma < rest->end ? comma + 1 : NULL;
    return item->start < item->end ||
           bl_fail(pool->ctx, BALLAST_ERR_INPUT, "{%s} has an empty entry; look for a stray comma",
                   option);
}

static bool parse_item(bl_pool *pool, const char *option, span item, const bl_column_spec *previous,
                       bl_column_spec *spec)
{
    if (previous && previous->part && *item.start != '/' && find(item, ":") == item.end) {
        *spec = (bl_column_spec){previous->file, previous->path, unescaped(pool, item)};
        return spec->part != NULL;
    }
    const char *file_end = find(item, ":/");
    bool has_file = file_end < item.end;
    span rest = {has_file ? file_end + 1 : item.start, item.end};
    const char *colon = find(rest, ":");
    span part = trimmed((span){colon < rest.end ? colon + 1 : colon, rest.end});
    if (file_end == item.start || colon == rest.start ||
        (colon < rest.end && part.start == part.end))
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{%s}: '%.*s' has nothing on one side of a colon; a column is written "
                       "[FILE:]/path[:PART]",
                       option, (int)(item.end - item.start), item.start);
    spec->file = has_file ? unescaped(pool, (span){item.start, file_end}) : NULL;
    spec->path = tidy_path(pool, (span){rest.start, colon});
    spec->part = colon < rest.end ? unescaped(pool, part) : NULL;
    return bl_ok(pool->ctx);
}

bl_column_spec *bl_parse_columns(bl_pool *pool, const char *option, const char *text, int *count)
{
    bl_column_spec *specs = NULL;
    int64_t capacity = 0;
    *count = 0;
    for (span rest = span_of(text), item; rest.start; ++*count) {
        specs = bl_grow(pool, specs, &capacity, *count + 1, sizeof *specs);
        if (!specs || !next_item(pool, option, &rest, &item) ||
            !parse_item(pool, option, item, *count ? &specs[*count - 1] : NULL, &specs[*count]))
            return NULL;
    }
    return specs;
}

bool bl_parse_names(bl_pool *pool, const char *option, const char *text, bl_texts *names)
{
    for (span rest = span_of(text), item; rest.start;)
        if (!next_item(pool, option, &rest, &item) ||
            !bl_texts_add(pool, names, unescaped(pool, item)))
            return false;
    return true;
}

bool bl_parse_condition(bl_pool *pool, const char *option, const char *text, const char **column,
                        const char **value)
{
    /* Folders are often named like day=3, so the search starts after any FILE. */
    span whole = span_of(text);
    const char *equals = find((span){find(whole, ":/"), whole.end}, "=");
    if (equals == whole.end)
        equals = find(whole, "=");
    if (equals == whole.start || equals == whole.end)
        return bl_fail(pool->ctx, BALLAST_ERR_INPUT,
                       "{%s} takes COL=VALUE, such as /split=train, not '%s'", option, text);
    *column = bl_format(pool, "%.*s", (int)(equals - text), text);
    *value = unescaped(pool, trimmed((span){equals + 1, whole.end}));
    return *column && *value;
}

const char *bl_escape_name(bl_pool *pool, const char *name)
{
    char *text = BL_NEW(pool, char, 2 * (int64_t)strlen(name) + 1), *next = text;
    for (const char *at = name; text && *at; at++) {
        if (strchr("\\,:=", *at) || (*at == ' ' && (at == name || !at[1])))
            *next++ = '\\';
        *next++ = *at;
    }
    return text;
}

const char *bl_spell_columns(bl_pool *pool, const bl_column_spec *specs, int count)
{
    const char *list = "";
    for (int i = 0; list && i < count; i++) {
        const char *file = bl_escape_name(pool, specs[i].file ? specs[i].file : "");
        const char *path = bl_escape_name(pool, specs[i].path);
        const char *part = bl_escape_name(pool, specs[i].part ? specs[i].part : "");
        if (!file || !path || !part)
            return NULL;
        /* A bare slash after the colon would make the path a file. */
        const char *before_part = *part == '/' ? ":\\" : *part ? ":" : "";
        list = bl_format(pool, "%s%s%s%s%s%s%s", list, i ? "," : "", file, *file ? ":" : "", path,
                         before_part, part);
    }
    return list;
}
