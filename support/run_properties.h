/* What a run's properties say. Unlike res_run_value, these are deaf to the user's labels. */
#ifndef SUPPORT_RUN_PROPERTIES_H
#define SUPPORT_RUN_PROPERTIES_H

#include "support/text.h"

#include <result/table.h>

/* The first with this key, or NULL. */
static inline const char *res_run_property(const res_run *run, const char *key)
{
    size_t count;
    const res_pair *properties = res_run_properties(run, &count);
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(properties[i].key, key))
            return properties[i].value;
    }
    return NULL;
}

/* Its elapsed time, and all that is worked out from it, then means nothing. */
static inline bool res_run_took_turns(const res_run *run)
{
    return res_run_property(run, RES_PROPERTY_TOGETHER) != NULL;
}

/* Takes an id off the front of a list with commas. False if none is there. */
static inline bool res_next_listed_id(const char **list, res_run_id *id)
{
    char text[RES_RUN_ID_TEXT_SIZE] = "";
    size_t length = strcspn(*list, ",");
    if (length != sizeof text - 1 || !res_run_id_parse(memcpy(text, *list, length), id))
        return false;
    *list += length + ((*list)[length] == ',');
    return true;
}

/* Whether a table by this key has rows that count only in the runs that measured them. Here alone,
 * a label does as well as the property. */
static inline bool res_rows_are_independent(const res_result *result, uint32_t by)
{
    if (by != RES_BY_FUNCTION && by != RES_BY_LINE)
        return false;
    for (uint32_t i = 0; i < res_result_run_count(result); i++) {
        if (!res_run_value(res_result_run(result, i), RES_PROPERTY_INDEPENDENT_ROWS))
            return false;
    }
    return res_result_run_count(result) > 0;
}

#endif
