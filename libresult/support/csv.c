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
