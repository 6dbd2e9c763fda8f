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

#endif
