#include "exporters/csv/cells.h"

#include "support/csv.h"

#include <inttypes.h>
#include <string.h>

void res_csv_cell_deinit(res_csv_cell *cell)
{
    res_vec_deinit(&cell->text);
    res_vec_deinit(&cell->item);
}

static res_status append_escaped(res_csv_letters *to, const char *item, char separator,
                                 res_error *err)
{
    RES_TRY(res_vec_reserve(to, 2 * strlen(item) + 1, err));
    char *end = to->items + to->count;
    size_t slashes = 0;
    for (const char *at = item;; at++) {
        if (!*at || *at == separator) {
            size_t extra = slashes + (*at == separator);
            end = (char *)memset(end, '\\', extra) + extra;
        }
        *end = *at;
        if (!*at)
            break;
        end++;
        slashes = *at == '\\' ? slashes + 1 : 0;
    }
    to->count = (size_t)(end - to->items);
    return RES_OK;
}

res_status res_csv_cell_add(res_csv_cell *cell, const char *item, res_error *err)
{
    if (cell->item_count++)
        RES_TRY(res_vec_push(&cell->text, ';', err));
    cell->has_text |= *item != '\0';
    return append_escaped(&cell->text, item, ';', err);
}

res_status res_csv_cell_add_parts(res_csv_cell *cell, const char *first, const char *second,
                                  const char *third, res_error *err)
{
    const char *parts[] = {first, second, third};
    cell->item.count = 0;
    for (size_t i = 0; i < RES_COUNT_OF(parts) && parts[i]; i++) {
        if (i)
            RES_TRY(res_vec_push(&cell->item, '=', err));
        RES_TRY(append_escaped(&cell->item, parts[i], '=', err));
    }
    return res_csv_cell_add(cell, cell->item.items, err);
}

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
