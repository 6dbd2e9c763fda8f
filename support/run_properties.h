/* What a run's properties say. Unlike res_run_value, these are deaf to the user's labels. */
#ifndef SUPPORT_RUN_PROPERTIES_H
#define SUPPORT_RUN_PROPERTIES_H

#include "support/text.h"

#include <result/reader.h>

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

#endif
