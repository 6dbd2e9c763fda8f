/* What runs' properties and labels say. Unlike res_run_value, these keep the two apart. */
#ifndef SUPPORT_RUN_PROPERTIES_H
#define SUPPORT_RUN_PROPERTIES_H

#include "support/properties.h"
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

/* The first with this key, or NULL. */
static inline const char *res_run_label(const res_run *run, const char *key)
{
    const res_run_info *info = res_run_get_info(run);
    for (size_t i = 0; i < info->label_count; i++) {
        if (res_text_equals(info->labels[i].key, key))
            return info->labels[i].value;
    }
    return NULL;
}

/* Whether some run has this label and no sample does. A table by it then has rows of whole runs. */
static inline bool res_is_run_label(const res_result *result, const char *key)
{
    bool is_of_runs = false;
    for (uint32_t i = 0; key && !is_of_runs && i < res_result_run_count(result); i++)
        is_of_runs = res_run_label(res_result_run(result, i), key) != NULL;
    for (uint32_t set = 0; is_of_runs && set < res_result_label_set_count(result); set++) {
        size_t count;
        const res_label *labels = res_result_labels(result, set, &count);
        for (size_t i = 0; i < count; i++)
            is_of_runs &= !res_text_equals(labels[i].key, key);
    }
    return is_of_runs;
}

/* Its elapsed time, and all that is worked out from it, then means nothing. */
static inline bool res_run_took_turns(const res_run *run)
{
    return res_run_property(run, RES_PROPERTY_TOGETHER) != NULL;
}

/* Whether the counters of a hybrid CPU's kinds of core are each scaled only up to the time on that
 * kind. perf scales them up to the whole time. */
static inline bool res_run_counts_by_core(const res_run *run)
{
    return res_run_property(run, RES_PROPERTY_COUNTED_BY_CORE) != NULL;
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
