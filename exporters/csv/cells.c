#include "exporters/csv/cells.h"

#include <inttypes.h>
#include <string.h>

res_status res_csv_cell_add_details(res_csv_cell *cell, const res_csv_detail *details,
                                    const void *record, res_error *err)
{
    for (const res_csv_detail *detail = details; detail->name; detail++) {
        const void *field = (const char *)record + detail->offset;
        char number[RES_DECIMAL_SIZE] = "";
        const char *value = number;
        if (detail->type == RES_CSV_TEXT)
            value = *(const char *const *)field;
        else if (detail->type == RES_CSV_I64)
            snprintf(number, sizeof number, "%" PRId64, *(const int64_t *)field);
        else
            snprintf(number, sizeof number, "%" PRIu64,
                     detail->type == RES_CSV_U64 ? *(const uint64_t *)field
                                                 : *(const uint32_t *)field);
        if (detail == details || (*value && strcmp(number, "0") != 0))
            RES_TRY(res_csv_cell_add_parts(cell, detail->name, value, NULL, err));
    }
    return RES_OK;
}

res_status res_csv_cell_write(res_csv_cell *cell, FILE *out, res_error *err)
{
    const char *text = cell->has_text ? cell->text.items : "";
    cell->text.count = cell->item_count = 0;
    cell->has_text = false;
    fputc(',', out);
    return res_csv_write_text(out, text, err);
}
