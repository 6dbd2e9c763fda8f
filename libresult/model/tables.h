/* The tables that a result's runs share. Row 0 of each is there from the start. */
#ifndef MODEL_TABLES_H
#define MODEL_TABLES_H

#include "support/pool.h"

#include <result/model.h>

#define RES_UNKNOWN_NAME "[unknown]"
#define RES_LOST_NAME "[lost]"

/* Part of another vector. */
typedef struct res_range {
    uint32_t first;
    uint32_t count;
} res_range;

/* All text in the rows is an entry of `strings`, so its pointer gives its id. */
typedef struct res_tables {
    res_pool strings;
    RES_VEC(res_module) modules;
    RES_VEC(res_function) functions;
    RES_VEC(res_location) locations;
    RES_VEC(res_range) chains; /* of frames, by location */
    RES_VEC(res_frame) frames;
    RES_VEC(res_stack) stacks;
    RES_VEC(res_range) label_sets; /* of labels */
    RES_VEC(res_label) labels;
    RES_VEC(res_attachment) attachments;
    res_arena attachment_bytes;
} res_tables;

RES_MUST_USE res_status res_tables_init(res_tables *tables, res_error *err);
void res_tables_deinit(res_tables *tables);

static inline const char *res_tables_empty_text(const res_tables *tables)
{
    return tables->strings.entries.items[0];
}

/* Refuses a table that cannot take `extra` more rows. */
static inline RES_MUST_USE res_status res_tables_check_room(size_t row_count, size_t extra,
                                                            res_error *err)
{
    if (extra > RES_MAX_TABLE_ROWS - row_count)
        return res_fail(err, RES_E_LIMIT, "a table is past the limit of %u rows",
                        RES_MAX_TABLE_ROWS);
    return RES_OK;
}

/* Replaces *text by its entry in `strings`. */
RES_MUST_USE res_status res_tables_intern(res_tables *tables, const char **text, res_error *err);

/* Appends a location that has no frames yet. */
RES_MUST_USE res_status res_tables_add_location(res_tables *tables, res_location location,
                                                res_error *err);

RES_MUST_USE res_status res_tables_add_attachment(res_tables *tables, res_attachment attachment,
                                                  res_error *err);

#endif
