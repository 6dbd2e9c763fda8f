/* A column of text without a role describes either runs (set, compiler) or rows (category, notes).
 * Taking the second for the first would split one run into many, whose mean is then too small. */
#include "importers/csv/columns.h"

#define REMARK_NAMES "note|notes|comment|comments|remark|remarks|description"

/* Gives equal numbers to the rows that agree in the roles up to `last`. */
static res_status group_rows(const res_csv_table *table, res_role last, uint32_t *groups,
                             res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool keys = {0};
    for (size_t row = 0; row < table->sheet.rows.count; row++) {
        uint32_t key[RES_ROLE_COUNT];
        for (size_t role = 0; role <= last; role++)
            key[role] =
                role == RES_ROLE_SAMPLES ? 0 : res_sheet_id(&table->sheet, row, table->at[role]);
        RES_TRY(res_pool_intern(&keys, key, (last + 1) * sizeof *key, &groups[row], err));
    }
    return RES_OK;
}

/* `seen` has room for a number per row. */
static bool varies_within(const res_sheet *sheet, size_t column, const uint32_t *groups,
                          uint32_t *seen)
{
    for (size_t row = 0; row < sheet->rows.count; row++)
        seen[groups[row]] = res_sheet_id(sheet, row, column);
    for (size_t row = 0; row < sheet->rows.count; row++) {
        if (seen[groups[row]] != res_sheet_id(sheet, row, column))
            return true;
    }
    return false;
}

static bool has_gaps(const res_sheet *sheet, size_t column)
{
    for (size_t row = 0; row < sheet->rows.count; row++) {
        if (!res_sheet_id(sheet, row, column))
            return true;
    }
    return false;
}

res_status res_csv_assign_labels(res_csv_table *table, const res_named_columns *texts,
                                 res_error *err)
{
    if (!texts->count)
        return RES_OK;
    const res_sheet *sheet = &table->sheet;
    RES_AUTO_FREE uint32_t *runs = NULL;
    RES_AUTO_FREE uint32_t *places = NULL;
    RES_AUTO_FREE uint32_t *seen = NULL;
    RES_TRY(res_allocate(&runs, sheet->rows.count, err));
    RES_TRY(res_allocate(&places, sheet->rows.count, err));
    RES_TRY(res_allocate(&seen, sheet->rows.count, err));
    RES_TRY(group_rows(table, RES_ROLE_HOST, runs, err));
    RES_TRY(group_rows(table, RES_ROLE_LINE, places, err));
    for (const res_named_column *text = texts->items; text < texts->items + texts->count; text++) {
        bool is_of_runs = res_name_is(text->name, RES_GROUP_NAMES) ||
                          !varies_within(sheet, text->column, runs, seen);
        /* If it alone tells apart two rows of one function, they are two measurements. */
        if (!is_of_runs && !res_name_is(text->name, REMARK_NAMES) &&
            !res_name_has(text->name, "caller|parent|category|kind|type|phase|task") &&
            !has_gaps(sheet, text->column) && varies_within(sheet, text->column, places, seen)) {
            is_of_runs = true;
            res_remark(&sheet->input->opts.listener,
                       "%s: rows that differ in the column '%s' are taken as separate runs",
                       sheet->input->name, text->name);
        }
        res_named_columns *labels = is_of_runs ? &table->run_labels : &table->sample_labels;
        RES_TRY(res_vec_push(labels, *text, err));
    }
    return RES_OK;
}
