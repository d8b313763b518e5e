/* AnnData's .h5ad files, and the count matrices of 10x Genomics, whose rows are the cells. */

#include <string.h>

#include "io/hdf5/sparse.h"
#include "io/read/convention.h"

static const char *encoding_of(const bl_place *at, const char *path)
{
    const char *encoding = bl_h5_text(at->pool, at->file, path, "encoding-type");
    return encoding ? encoding : "";
}

bool bl_is_anndata(bl_context *ctx, hid_t file)
{
    BL_SCRATCH(scratch, ctx);
    const bl_place root = bl_place_of(scratch, file, "/");
    return strcmp(encoding_of(&root, "/"), "anndata") == 0 ||
           (strcmp(encoding_of(&root, "/obs"), "dataframe") == 0 &&
            strcmp(encoding_of(&root, "/var"), "dataframe") == 0);
}

static bool has_member(const bl_place *at, const char *group, const char *name)
{
    const char *path = bl_member_path(at->pool, group, name);
    return path && H5Lexists(at->file, path, H5P_DEFAULT) > 0;
}

static bool is_10x(const bl_place *at, const char *group)
{
    return has_member(at, group, "barcodes") && has_member(at, group, "indptr");
}

static bool is_categorical(const bl_place *at, const char *group)
{
    return has_member(at, group, "codes") && has_member(at, group, "categories");
}

static bool assemble_sparse(const bl_place *at, hid_t group, bl_row_format *format)
{
    static const char *const members[] = {"data", "indices", "indptr"};
    int64_t count = 0;
    if (is_10x(at, at->path)) {
        const double *shape = bl_h5_reals(at->pool, group, "shape", NULL, &count);
        return count == 2 && bl_sparse_format(at->pool, group, members, BL_SPARSE_ROWS,
                                              (double[]){shape[1], shape[0]}, format);
    }
    const char *early = bl_h5_text(at->pool, group, ".", "h5sparse_format");
    const char *encoding = early ? early : encoding_of(at, at->path);
    const double *shape =
        bl_h5_reals(at->pool, group, ".", early ? "h5sparse_shape" : "shape", &count);
    const bool by_rows = strncmp(encoding, "csr", 3) == 0;
    return count == 2 && (by_rows || strncmp(encoding, "csc", 3) == 0) &&
           bl_sparse_format(at->pool, group, members, by_rows ? BL_SPARSE_ROWS : BL_SPARSE_COLUMNS,
                            shape, format);
}

static bool assemble_masked(const bl_place *at, hid_t group, bl_row_format *format)
{
    BL_HANDLE values = H5Dopen2(group, "values", H5P_DEFAULT);
    BL_HANDLE mask = H5Dopen2(group, "mask", H5P_DEFAULT);
    bl_row_format flags;
    if (values < 0 || mask < 0 || !bl_format_of(at->pool, values, format) ||
        !bl_format_of(at->pool, mask, &flags) || format->rank != 1 || format->compound ||
        format->fields->length != 1 || flags.row_bytes != 1 || flags.dims[0] != format->dims[0])
        return false;
    BL_HANDLE value_type = bl_format_type(format);
    BL_HANDLE mask_type = bl_format_type(&flags);
    BL_HANDLE pair = H5Tcreate(H5T_COMPOUND, format->cell_bytes + 1);
    H5Tinsert(pair, "values", 0, value_type);
    H5Tinsert(pair, "mask", format->cell_bytes, mask_type);
    if (!bl_format_set_type(at->pool, format, pair) || format->field_count != 2)
        return false;
    format->fields[0].packing = (bl_packing){.filled = true, .masked = true};
    format->fields[1].aside = true;
    format->arrangement = BL_MASKED;
    format->members[0] = "values";
    format->members[1] = "mask";
    return true;
}

static bool assemble(const bl_place *at, hid_t group, bl_row_format *format)
{
    if (H5Lexists(group, "indptr", H5P_DEFAULT) > 0)
        return assemble_sparse(at, group, format);
    return strncmp(encoding_of(at, at->path), "nullable-", strlen("nullable-")) == 0 &&
           assemble_masked(at, group, format);
}

/* Where the categories of a column of codes are listed, now or before AnnData 0.8; else NULL. */
static const char *legend_of(const bl_place *at, hid_t dataset)
{
    if (strcmp(at->name, "codes") == 0 && is_categorical(at, at->group))
        return bl_member_path(at->pool, at->group, "categories");
    return H5Aexists(dataset, "categories") > 0
               ? bl_format(at->pool, "%s/__categories/%s", at->group, at->name)
               : NULL;
}

static void explain(const bl_place *at, hid_t dataset, bl_row_format *format)
{
    if (!format->compound && format->fields->kind == BL_KIND_SIGNED && legend_of(at, dataset))
        bl_field_add_fill(at->pool, format->fields, -1);
}

/* The dataset that names the columns of a matrix; NULL if there is none. */
static const char *genes_of(const bl_place *at, bool sparse)
{
    if (sparse && is_10x(at, at->path))
        return bl_member_path(at->pool, at->path,
                              has_member(at, at->path, "features") ? "features/name"
                                                                   : "gene_names");
    const bool layer = strcmp(at->group, "/layers") == 0;
    if (!layer && strcmp(at->name, "X") != 0)
        return NULL;
    const char *genes = bl_member_path(at->pool, layer ? "/" : at->group, "var");
    const char *index = has_member(at, layer ? "/" : at->group, "var")
                            ? bl_h5_text(at->pool, at->file, genes, "_index")
                            : NULL;
    return index ? bl_member_path(at->pool, genes, index) : NULL;
}

static void describe(const bl_place *at, hid_t object, bl_dataset *dataset)
{
    bl_source *columns = dataset->columns;
    if (bl_is_matrix(dataset) && !columns->name) {
        int64_t count = 0;
        const char **names =
            bl_read_labels(at, genes_of(at, bl_is_sparse(&dataset->format)), &count);
        bl_set_names(columns, dataset->column_count, names, count);
    }
    const char *legend =
        dataset->format.rank == 1 && dataset->column_count == 1 ? legend_of(at, object) : NULL;
    if (!legend)
        return;
    if (strcmp(at->name, "codes") == 0 && is_categorical(at, at->group))
        columns->name = strrchr(at->group, '/') + 1;
    if (strcmp(at->name, "codes") == 0 || bl_h5_kind(at->file, legend) != H5I_BADID)
        bl_read_categories(at, legend, columns);
}

static bl_group_kind group_kind(const bl_place *at)
{
    if (has_member(at, at->path, "indptr"))
        return BL_GROUP_SPARSE;
    if (is_categorical(at, at->path))
        return BL_GROUP_CATEGORICAL;
    return strcmp(encoding_of(at, at->path), "dataframe") == 0 ? BL_GROUP_COLUMNS : BL_GROUP_PLAIN;
}

static const char **column_order(const bl_place *at, int64_t *count)
{
    return bl_h5_texts(at->pool, at->file, at->path, "column-order", count);
}

static bool runs_along_cells(const char *path)
{
    static const char *const parts[] = {"/X", "/layers", "/obs", "/obsm", "/raw/X"};
    for (int i = 0; i < BL_COUNT(parts); i++)
        if (bl_path_within(path, parts[i]))
            return true;
    return false;
}

static bl_axis axis_in_10x(const bl_place *at, const char *matrix)
{
    if (strcmp(at->path, matrix) == 0)
        return BL_AXIS_ROWS;
    if (!bl_path_within(at->path, matrix))
        return BL_AXIS_UNKNOWN;
    if (strcmp(at->group, matrix) == 0 && strcmp(at->name, "barcodes") == 0)
        return BL_AXIS_INDEX;
    if (strcmp(at->group, matrix) == 0 && strcmp(at->name, "shape") == 0)
        return BL_AXIS_SHAPE;
    return strcmp(at->group, matrix) != 0 || strncmp(at->name, "gene", strlen("gene")) == 0
               ? BL_AXIS_OTHER
               : BL_AXIS_UNKNOWN;
}

static bl_axis axis(const bl_place *at, const char *lead)
{
    if (is_10x(at, lead))
        return axis_in_10x(at, lead);
    if (!bl_is_anndata(at->pool->ctx, at->file) || !runs_along_cells(lead))
        return BL_AXIS_UNKNOWN;
    if (bl_path_within(at->path, "/obsp"))
        return BL_AXIS_PAIRS;
    if (!runs_along_cells(at->path) || strstr(at->path, "/__categories/") ||
        (strcmp(at->name, "categories") == 0 && is_categorical(at, at->group)))
        return BL_AXIS_OTHER;
    const bool index = bl_same_text(bl_h5_text(at->pool, at->file, at->group, "_index"), at->name);
    return index ? BL_AXIS_INDEX : BL_AXIS_ROWS;
}

const bl_convention bl_anndata = {.assemble = assemble,
                                  .explain = explain,
                                  .describe = describe,
                                  .group_kind = group_kind,
                                  .column_order = column_order,
                                  .axis = axis};
