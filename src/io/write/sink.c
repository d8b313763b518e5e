#include "io/write/sink.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/write/chunk.h"
#include "table/band.h"

/* The disk starts on each stretch as soon as it is written, which keeps the final flush short.
 * Pages that have reached it are then given up, so that the same few are used over and over. */
enum { WRITEBACK_BYTES = 4 << 20, CACHED_BYTES = 16 << 20 };

bool bl_is_staged(const bl_output *output, int dataset)
{
    return output->destination->compress || output->contents->datasets[dataset].form.slot_count > 0;
}

bl_sink bl_sink_of(bl_output *output, int dataset, bl_layout rows)
{
    return (bl_sink){output,     dataset,
                     rows.first, rows.first + rows.count,
                     .file = -1, .pool = {output->ctx, NULL}};
}

void bl_sink_release(bl_sink *sink)
{
    if (sink->file >= 0)
        close(sink->file);
    sink->file = -1;
    sink->chunker = NULL;
    bl_pool_clear(&sink->pool);
}

static const bl_flat_form *form_of(const bl_sink *sink)
{
    return &sink->output->contents->datasets[sink->dataset].form;
}

static int64_t row_in_part(const bl_sink *sink)
{
    return sink->next - bl_part_first(sink->output, sink->dataset, sink->part);
}

static int64_t rows_left_in_part(const bl_sink *sink)
{
    return bl_part_first(sink->output, sink->dataset, sink->part + 1) - sink->next;
}

static int64_t next_offset(const bl_sink *sink)
{
    const bl_output *output = sink->output;
    return output->offsets[(int64_t)sink->part * output->contents->count + sink->dataset] +
           row_in_part(sink) * (int64_t)form_of(sink)->row_bytes;
}

/* The rank that holds back no edges. Any would do, but this one probably writes the most, so that
 * a rank with many parts does not pile up the edges of them all. */
static int main_writer(const bl_output *output, int part)
{
    int64_t total = (int64_t)output->contents->datasets[0].dims[0];
    int64_t middle = bl_part_first(output, 0, part) + bl_part_rows(output, 0, part) / 2;
    return middle < total ? bl_layout_owner(output->ctx, total, middle) : 0;
}

static bl_own_range range_in_part(const bl_sink *sink, bool staged)
{
    bl_output *output = sink->output;
    bl_edges *edges = staged ? &output->stage_edges : &output->part_edges;
    int64_t begin = next_offset(sink), left = rows_left_in_part(sink);
    int64_t bytes = BL_MIN(left, sink->end - sink->next) * (int64_t)form_of(sink)->row_bytes;
    return (bl_own_range){main_writer(output, sink->part) == output->ctx->rank ? NULL : edges,
                          sink->part, begin, begin + bytes};
}

static bool enter_part(bl_sink *sink)
{
    const bl_output *output = sink->output;
    while (rows_left_in_part(sink) <= 0)
        sink->part++;
    bool staged = bl_is_staged(output, sink->dataset);
    const char *path = (staged ? bl_stage_path : bl_part_path)(&sink->pool, output, sink->part);
    if (staged)
        sink->chunker = bl_chunker_of(&sink->pool, output, sink->dataset, sink->part);
    if (!bl_ok(output->ctx))
        return false;
    sink->digest = (bl_digest){0, 0};
    sink->range = range_in_part(sink, staged);
    sink->unflushed_from = sink->range.begin;
    sink->file = open(path, O_WRONLY | O_CLOEXEC);
    return sink->file >= 0 || bl_fail_output(sink->output);
}

static void start_writeback(bl_sink *sink, int64_t least_bytes)
{
    int64_t bytes = next_offset(sink) - sink->unflushed_from;
    if (bytes < least_bytes)
        return;
    /* Only hints: the final flush reports what goes wrong. */
    sync_file_range(sink->file, sink->unflushed_from, bytes, SYNC_FILE_RANGE_WRITE);
    sink->unflushed_from += bytes;
    int64_t old = sink->unflushed_from - sink->range.begin - CACHED_BYTES;
    if (old > 0)
        posix_fadvise(sink->file, sink->range.begin, old, POSIX_FADV_DONTNEED);
}

static bool stage_held(bl_sink *sink)
{
    int64_t held = sink->held;
    sink->held = 0;
    return held == 0 ||
           bl_stage_rows(sink->chunker, sink->file, sink->range, row_in_part(sink) - held, held);
}

bool bl_sink_end(bl_sink *sink)
{
    bl_output *output = sink->output;
    if (sink->file < 0)
        return true;
    if (!sink->chunker)
        start_writeback(sink, WRITEBACK_BYTES / 8);
    else if (!stage_held(sink))
        return false;
    int file = sink->file;
    sink->file = -1;
    if (close(file) != 0)
        return bl_fail_output(sink->output);
    bl_sink_release(sink);
    const bl_written written = {sink->part, sink->dataset, sink->digest};
    return BL_APPEND(output->pool, output->written, output->written_count, output->written_capacity,
                     written);
}

/* The rows that can go in one piece: to the end of the part, and of the chunk or band. */
static int64_t room(const bl_sink *sink)
{
    const bl_chunker *chunker = sink->chunker;
    int64_t piece = chunker ? chunker->rows - row_in_part(sink) % chunker->rows
                            : bl_band_length(form_of(sink)->row_bytes);
    int64_t left = rows_left_in_part(sink);
    return BL_MIN(piece, left);
}

static bool put_piece(bl_sink *sink, const char *rows, int64_t count)
{
    const bl_flat_form *form = form_of(sink);
    size_t bytes = (size_t)count * form->row_bytes;
    if (!bl_flat_digest(sink->output->ctx, form, sink->next, rows, count, &sink->digest))
        return false;
    if (sink->chunker) {
        memcpy(sink->chunker->buffer + (size_t)sink->held * form->row_bytes, rows, bytes);
        sink->held += count;
        sink->next += count;
        return row_in_part(sink) % sink->chunker->rows != 0 || stage_held(sink);
    }
    if (!bl_write_own(sink->file, sink->range, rows, (int64_t)bytes, next_offset(sink)))
        return bl_fail_output(sink->output);
    sink->next += count;
    start_writeback(sink, WRITEBACK_BYTES);
    return true;
}

bool bl_sink_put(bl_sink *sink, const void *rows, int64_t count)
{
    size_t row_bytes = form_of(sink)->row_bytes;
    for (int64_t done = 0; done < count && row_bytes > 0;) {
        if (sink->file < 0 && !enter_part(sink))
            return false;
        int64_t piece = room(sink);
        piece = BL_MIN(piece, count - done);
        if (!put_piece(sink, (const char *)rows + (size_t)done * row_bytes, piece))
            return false;
        if (rows_left_in_part(sink) == 0 && !bl_sink_end(sink))
            return false;
        done += piece;
    }
    return true;
}

bool bl_put_rows(bl_output *output, int dataset, bl_layout layout, const void *rows)
{
    BL_SINK(sink, output, dataset, layout);
    return bl_sink_put(&sink, rows, layout.count) && bl_sink_end(&sink);
}
