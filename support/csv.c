#include "support/csv.h"

#include <csv.h>
#include <string.h>

static bool needs_guard(const char *text)
{
    return *text && strchr("=+-@'\t\r", *text);
}

res_status res_csv_write_text(FILE *out, const char *text, res_error *err)
{
    RES_AUTO_FREE char *guarded = NULL;
    if (needs_guard(text)) {
        char *joined;
        if (asprintf(&joined, "'%s", text) < 0)
            return res_fail_memory(err);
        text = guarded = joined;
    }
    size_t length = strlen(text);
    /* Spreadsheets may split at tabs and semicolons too, and some readers trim spaces. */
    if (strpbrk(text, ",\"\r\n\t;") || (length && (text[0] == ' ' || text[length - 1] == ' ')))
        csv_fwrite(out, text, length);
    else
        fputs(text, out);
    return RES_OK;
}

const char *res_csv_unguard(const char *cell)
{
    return cell[0] == '\'' && needs_guard(cell + 1) ? cell + 1 : cell;
}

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
