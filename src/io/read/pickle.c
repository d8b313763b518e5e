#include "io/read/pickle.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE_BYTES = 6, LONG_ESCAPE_BYTES = 10 };

/* A pickled text is Latin-1, with \uXXXX and \UXXXXXXXX for what lies beyond. */
static json_t *text_of(bl_pool *pool, const char *line)
{
    char *quoted = BL_NEW(pool, char, ESCAPE_BYTES *(int64_t)strlen(line) + 3), *end = quoted;
    if (!quoted)
        return NULL;
    *end++ = '"';
    for (const char *at = line; *at; at++) {
        if (at[0] == '\\' && at[1] == 'U' && strnlen(at, LONG_ESCAPE_BYTES) == LONG_ESCAPE_BYTES) {
            const char *digits = bl_format(pool, "%.8s", at + 2);
            const unsigned beyond = digits ? (unsigned)strtoul(digits, NULL, 16) - 0x10000 : 0;
            end += snprintf(end, 2 * ESCAPE_BYTES + 1, "\\u%04x\\u%04x",
                            0xd800 + (beyond >> 10 & 0x3ff), 0xdc00 + (beyond & 0x3ff));
            at += LONG_ESCAPE_BYTES - 1;
        } else {
            end += snprintf(end, ESCAPE_BYTES + 1,
                            isalnum((unsigned char)*at) || *at == '\\' ? "%c" : "\\u%04x",
                            (unsigned char)*at);
        }
    }
    *end = '"';
    return json_loads(quoted, JSON_DECODE_ANY, NULL);
}

/* No pickle holds JSON's false, so it serves as the mark at which a list or tuple begins. */
static json_t *take_since_mark(json_t *stack)
{
    json_t *list = json_array();
    for (size_t i = json_array_size(stack); i-- > 0;) {
        json_auto_t *item = json_incref(json_array_get(stack, i));
        json_array_remove(stack, i);
        if (json_is_false(item))
            break;
        json_array_insert(list, 0, item);
    }
    return list;
}

static bool step(bl_pool *pool, char operation, const char *line, json_t *stack, json_t *memo)
{
    const size_t depth = json_array_size(stack);
    json_t *top = json_array_get(stack, depth - 1);
    switch (operation) {
    case 'p':
        /* Lists are not remembered, so none can come to hold itself. */
        return json_is_array(top) || json_object_set(memo, line, top) == 0;
    case 'g':
        return json_array_append(stack, json_object_get(memo, line)) == 0;
    case 'a':
        return json_array_append(json_array_get(stack, depth - 2), top) == 0 &&
               json_array_remove(stack, depth - 1) == 0;
    case '(':
        return json_array_append_new(stack, json_false()) == 0;
    case 'l':
    case 't':
        return json_array_append_new(stack, take_since_mark(stack)) == 0;
    case 'N':
        return json_array_append_new(stack, json_null()) == 0;
    case 'V':
        return json_array_append_new(stack, text_of(pool, line)) == 0;
    case 'S': /* Python 2's texts, in quotes */
        return strlen(line) >= 2 &&
               json_array_append_new(stack, json_stringn(line + 1, strlen(line) - 2)) == 0;
    case 'I':
    case 'L':
        return json_array_append_new(stack, json_integer(strtoll(line, NULL, 10))) == 0;
    case 'F':
        return json_array_append_new(stack, json_real(strtod(line, NULL))) == 0;
    default:
        return false;
    }
}

json_t *bl_unpickle(bl_context *ctx, const char *text)
{
    json_auto_t *stack = json_array();
    json_auto_t *memo = json_object();
    while (text && *text && *text != '.') {
        BL_SCRATCH(scratch, ctx);
        const char operation = *text++;
        const bool has_line = strchr("pgVSILF", operation);
        const size_t length = has_line ? strcspn(text, "\n") : 0;
        const char *line = bl_format(scratch, "%.*s", (int)length, text);
        if (!line || !step(scratch, operation, line, stack, memo))
            return NULL;
        text += length + (has_line && text[length]);
    }
    return json_array_size(stack) == 1 ? json_incref(json_array_get(stack, 0)) : NULL;
}

static void put_text(FILE *out, const char *text)
{
    fputc('V', out);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int more = *at < 0x80 ? 0 : *at < 0xe0 ? 1 : *at < 0xf0 ? 2 : 3;
        unsigned point = *at++ & (more ? 0x3fU >> more : 0x7fU);
        for (int i = 0; i < more; i++)
            point = point << 6 | (*at++ & 0x3fU);
        fprintf(out,
                point < 0x80 && isalnum((int)point) ? "%c"
                : point >> 16                       ? "\\U%08x"
                                                    : "\\u%04x",
                point);
    }
    fputc('\n', out);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the value is nested */
static void put_value(FILE *out, const json_t *value, int depth)
{
    if (json_is_string(value))
        put_text(out, json_string_value(value));
    else if (json_is_integer(value))
        fprintf(out, "I%" JSON_INTEGER_FORMAT "\n", json_integer_value(value));
    else if (json_is_real(value))
        fprintf(out, "F%.17g\n", json_real_value(value));
    else
        fputc(json_is_array(value) ? '(' : 'N', out);
    for (size_t i = 0; i < json_array_size(value); i++)
        put_value(out, json_array_get(value, i), depth + 1);
    if (json_is_array(value))
        fputc(depth % 2 ? 't' : 'l', out);
}

const char *bl_pickle(bl_pool *pool, const json_t *value)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    if (out)
        put_value(out, value, 0);
    const char *text = out && fclose(out) == 0 ? bl_format(pool, "%s.", bytes) : NULL;
    free(bytes);
    if (!text)
        bl_record_failure(pool->ctx, BALLAST_ERR_MEMORY, "no memory left for a list of columns");
    return text;
}
