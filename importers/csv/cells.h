/* Reads the lists and details that cells hold, as csv_schema.h describes them. */
#ifndef IMPORTERS_CSV_CELLS_H
#define IMPORTERS_CSV_CELLS_H

#include "format_support/csv_schema.h"

#include "support/arena.h"

/* The items live in the arena that the list was split into. */
typedef struct res_list {
    const char **items;
    size_t count;
} res_list;

/* An empty text has no items. */
RES_MUST_USE res_status res_list_split(res_arena *arena, const char *text, char separator,
                                       res_list *out, res_error *err);

/* "" past the last item. */
static inline const char *res_list_item(const res_list *list, size_t index)
{
    return index < list->count ? list->items[index] : "";
}

/* Reads a number that no spreadsheet has touched into the field at `to`. False if it is none. */
bool res_csv_read_field(const char *text, res_csv_type type, void *to);

/* Sets the field of `record` that the pair name=value stands for. An unknown name is from a later
 * release, and skipped. False if the value does not suit the field. */
bool res_csv_read_detail(const res_csv_detail *details, const res_list *pair, void *record);

#endif
