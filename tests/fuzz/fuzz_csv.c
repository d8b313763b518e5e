/* Any bytes, imported as a CSV file, give a table or a refusal: never a crash, and never rows that
 * contradict what the profile found. The first byte chooses the flags. Runs without mpirun. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "io/csv/import.h"
#include "io/hdf5/plain_file.h"

typedef struct recount {
    const bl_csv_table *table;
    double *features;
    void *label;
    int64_t rows;
    int64_t *missing;
} recount;

static bool check_row(const bl_csv_file *file, const bl_csv_record *row, void *user)
{
    (void)file;
    recount *seen = user;
    const bl_csv_columns *columns = &seen->table->columns;
    bl_csv_convert_row(seen->table, row, seen->features, seen->label);
    seen->rows++;
    for (int j = 0; j < columns->feature_count; j++) {
        const bl_csv_column *column = &columns->all[columns->features[j]];
        double value = seen->features[j];
        if (isnan(value))
            seen->missing[j]++;
        else if (column->kind == BL_CSV_WHOLE)
            require(value == rint(value));
        else if (column->kind == BL_CSV_TEXT)
            require(strcmp(column->categories.names[(int64_t)value],
                           bl_record_field(row, columns->features[j])) == 0);
    }
    return true;
}

static void check_table(bl_pool *pool, const bl_csv_table *table)
{
    const bl_csv_columns *columns = &table->columns;
    recount seen = {table, BL_NEW(pool, double, columns->feature_count),
                    bl_alloc(pool, 1, bl_csv_label_bytes(table)), 0,
                    BL_NEW(pool, int64_t, columns->feature_count)};
    require(bl_ok(pool->ctx) && bl_csv_scan(&table->share, check_row, &seen));
    require(seen.rows == table->profile.rows.total);
    for (int j = 0; j < columns->feature_count; j++)
        require(seen.missing[j] == columns->all[columns->features[j]].missing);
}

static bl_csv_request request_of(uint8_t bits)
{
    return (bl_csv_request){
        .count = 1,
        .hints = {.delimiter = bits & 1 ? ';' : '\0',
                  .decimal = bits & 2 ? ',' : '\0',
                  .skip_rows = bits & 4 ? 1 : -1,
                  .date_order = bits & 64 ? BL_DAY_FIRST : BL_ANY_ORDER,
                  .header = (bl_header)((bits >> 3 & 3) % 3)},
        .choices = {.label = bits & 32 ? "none" : NULL, .categorical = bits & 128 ? "0" : NULL}};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bl_context *ctx;
    static int file;
    if (!ctx) {
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        MPI_Init(NULL, NULL);
        require(ballast_context_create(MPI_COMM_SELF, &ctx) == BALLAST_OK);
        file = memfd_create("input.csv", 0);
    }
    if (size == 0)
        return 0;
    require(ftruncate(file, 0) == 0 && bl_write_at(file, data + 1, (int64_t)size - 1, 0));
    BL_SCRATCH(pool, ctx);
    const char *name = bl_format(pool, "/proc/self/fd/%d", file);
    bl_csv_request request = request_of(data[0]);
    request.names = &name;
    bl_csv_table table;
    if (bl_csv_study(pool, &request, &table))
        check_table(pool, &table);
    else
        require(ctx->status == BALLAST_ERR_INPUT && ctx->message[0] != '\0');
    bl_recover(ctx);
    json_array_clear(ctx->warnings);
    return 0;
}
