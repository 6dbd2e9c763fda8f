#include "importers/csv/cells.h"

#include "format_support/text/records.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>

res_status res_list_split(res_arena *arena, const char *text, char separator, res_list *out,
                          res_error *err)
{
    *out = (res_list){0};
    if (!*text)
        return RES_OK;
    size_t most = 1;
    for (const char *at = text; *at; at++)
        most += *at == separator;
    if (most > RES_MAX_LIST_ITEMS)
        return res_fail(err, RES_E_LIMIT,
                        "the list '%.40s...' is past the limit of %u frames or items", text,
                        RES_MAX_LIST_ITEMS);
    char *to;
    RES_TRY(res_arena_allocate(arena, &out->items, most, err));
    RES_TRY(res_arena_allocate(arena, &to, strlen(text) + 1, err));
    out->items[out->count++] = to;
    for (const char *at = text;; at++) {
        size_t slashes = strspn(at, "\\");
        at += slashes;
        bool is_odd = slashes % 2;
        size_t kept = *at == separator || (!*at && !is_odd) ? slashes / 2 : slashes;
        to = (char *)memset(to, '\\', kept) + kept;
        if (!*at)
            return RES_OK;
        if (*at == separator && !is_odd)
            out->items[out->count++] = ++to;
        else
            *to++ = *at;
    }
}

bool res_csv_read_field(const char *text, res_csv_type type, void *to)
{
    if (type == RES_CSV_TEXT) {
        *(const char **)to = text;
        return true;
    }
    char *end;
    errno = 0;
    if (type == RES_CSV_I64) {
        *(int64_t *)to = strtoimax(text, &end, 10);
        return *text && !*end && !errno;
    }
    uint64_t number = strtoumax(text, &end, 10);
    if (type == RES_CSV_U64)
        *(uint64_t *)to = number;
    else
        *(uint32_t *)to = (uint32_t)number;
    return *text && *text != '-' && !*end && !errno &&
           (type == RES_CSV_U64 || number <= UINT32_MAX);
}

bool res_csv_read_detail(const res_csv_detail *details, const res_list *pair, void *record)
{
    for (; details->name; details++) {
        if (res_text_equals(details->name, res_list_item(pair, 0)))
            return res_csv_read_field(res_list_item(pair, 1), details->type,
                                      (char *)record + details->offset);
    }
    return true;
}
