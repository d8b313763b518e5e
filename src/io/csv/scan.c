#include "io/csv/scan.h"

#include <inttypes.h>
#include <string.h>

#include "comm/collective.h"
#include "io/csv/value.h"

/* The part of a share that lies in one file, as offsets in that file. */
typedef struct piece {
    int file;
    int64_t begin, end;
    int64_t shift; /* position = offset + shift */
} piece;

static int64_t data_bytes(const bl_csv_file *file)
{
    return file->size - file->start;
}

/* The piece of [begin, end) in the file that holds the byte at position. */
static piece piece_at(const bl_csv_share *share, int64_t position, int64_t begin, int64_t end)
{
    int f = 0;
    int64_t first = 0;
    while (f + 1 < share->file_count && position >= first + data_bytes(&share->files[f]))
        first += data_bytes(&share->files[f++]);
    const bl_csv_file *file = &share->files[f];
    int64_t shift = first - file->start;
    return (piece){f, BL_MAX(begin - shift, file->start), BL_MIN(end - shift, file->size), shift};
}

/* The first position from `position` on that starts a line, which a record probably does too. */
static int64_t guess_start(const bl_csv_share *share, int64_t position)
{
    piece at = piece_at(share, position, position, position);
    const bl_csv_file *file = &share->files[at.file];
    BL_CSV_READER(reader, share->ctx, true);
    if (at.begin == file->start || !bl_csv_open(&reader, file, at.begin - 1, 0))
        return position;
    bl_csv_skip_line(&reader);
    return reader.offset + at.shift;
}

/* Where a rank's last record ends, and how many lines it has in that file. */
typedef struct ending {
    int64_t position, file, lines;
} ending;

static ending find_ending(const bl_csv_share *share, int64_t begin, int64_t end)
{
    if (begin >= end)
        return (ending){begin, -1, 0};
    piece last = piece_at(share, end - 1, begin, end);
    const bl_csv_file *file = &share->files[last.file];
    BL_CSV_READER(reader, share->ctx, true);
    if (last.end == file->size || !bl_csv_open(&reader, file, last.begin, 0))
        return (ending){end, -1, 0};
    while (reader.offset < last.end && bl_csv_next(&reader))
        continue;
    return (ending){BL_MAX(reader.offset + last.shift, end), last.file, reader.line};
}

/* A line break within quotes looks like any other from the middle of a file. So each rank parses
 * from a guess, and again if its neighbour ends elsewhere. The first rank is always right, and a
 * parser that starts wrongly soon falls into step, so two rounds are nearly always enough. */
bool bl_csv_divide(bl_csv_share *share)
{
    bl_context *ctx = share->ctx;
    int64_t total = 0;
    for (int f = 0; f < share->file_count; f++)
        total += data_bytes(&share->files[f]);
    const bl_layout bytes = bl_even_share(ctx, total);
    share->end = bytes.first + bytes.count;
    share->begin = guess_start(share, bytes.first);
    ending own = find_ending(share, share->begin, share->end);
    for (int64_t corrected = 1; corrected > 0;) {
        BL_SCRATCH(scratch, ctx);
        const ending *endings = bl_allgather(ctx, scratch, &own, 1, sizeof own, NULL);
        if (!endings)
            return false;
        corrected = ctx->rank > 0 && endings[ctx->rank - 1].position != share->begin;
        if (corrected) {
            share->begin = endings[ctx->rank - 1].position;
            own = find_ending(share, share->begin, share->end);
        }
        int file = piece_at(share, share->begin, share->begin, share->end).file;
        share->lines_before = 0;
        for (int rank = 0; rank < ctx->rank; rank++)
            share->lines_before += endings[rank].file == file ? endings[rank].lines : 0;
        if (!bl_total(ctx, &corrected, 1))
            return false;
    }
    return true;
}

/* Nothing but dashes, as under a header, is as good as empty. */
static bool is_empty(const bl_csv_record *record)
{
    for (int c = 0; c < record->filled; c++)
        if (record->fields[c][strspn(record->fields[c], "-")] != '\0')
            return false;
    return true;
}

static bool repeats_header(const bl_csv_record *record, const bl_csv_shape *shape)
{
    for (int c = 0; shape->names && c < shape->columns; c++)
        if (strcmp(bl_record_field(record, c), shape->names[c]) != 0)
            return false;
    /* A header of numbers could also be a row. */
    return shape->names &&
           bl_spelling_of(shape->names[shape->least_fields - 1], NULL) == BL_SPELT_TEXT;
}

static bool scan_piece(const bl_csv_share *share, piece part, int64_t lines_before,
                       bl_row_visitor *visit, void *user)
{
    const bl_csv_file *file = &share->files[part.file];
    BL_CSV_READER(reader, share->ctx, false);
    if (!bl_csv_open(&reader, file, part.begin, file->start_line + lines_before))
        return false;
    const bl_csv_record *record = &reader.record;
    while (reader.offset < part.end && bl_csv_next(&reader)) {
        if (is_empty(record) || repeats_header(record, &share->shape))
            continue;
        if (!bl_record_fits(record, &share->shape))
            return bl_fail(share->ctx, BALLAST_ERR_INPUT,
                           "line %" PRId64
                           " of %s has %d field%s where the table has %d columns; mend or remove "
                           "that line, or check {delimiter} and {skip-rows}",
                           record->line, file->name, record->count, record->count == 1 ? "" : "s",
                           share->shape.columns);
        if (!visit(file, record, user))
            return false;
        if (record->line % 4096 == 0)
            bl_progress(share->ctx, record->offset + part.shift - share->begin,
                        share->end - share->begin);
    }
    return bl_ok(share->ctx);
}

bool bl_csv_scan(const bl_csv_share *share, bl_row_visitor *visit, void *user)
{
    for (int64_t position = share->begin; position < share->end;) {
        piece part = piece_at(share, position, position, share->end);
        if (!scan_piece(share, part, position == share->begin ? share->lines_before : 0, visit,
                        user))
            return false;
        position = part.end + part.shift;
    }
    return true;
}
