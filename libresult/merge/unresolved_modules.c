#include "merge/unresolved_modules.h"

#include "support/notes.h"
#include "support/text.h"

#include <stdio.h>

/* What a run's samples show of a module. */
enum { SAMPLED = 1, NAMED = 2 };

bool res_unresolved_needs_update(const res_id_map *t, res_pair property)
{
    return t->resolve && res_text_equals(property.key, RES_PROPERTY_NOTE) &&
           res_text_starts_with(property.value, RES_NOTE_NO_NAMES);
}

/* Whether the copy has named a sample that had no name. */
static bool survey(const res_id_map *t, const res_run *run, uint8_t *modules)
{
    bool has_new_names = false;
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        for (size_t i = 0; i < data->sums.count; i++) {
            uint32_t leaf = t->tables->stacks.items[data->sums.items[i].stack].location;
            if (!t->locations[leaf])
                continue;
            bool is_named = t->writer->result->tables.chains.items[t->locations[leaf]].count;
            modules[t->tables->locations.items[leaf].module] |= is_named ? NAMED : SAMPLED;
            has_new_names |= is_named && !t->tables->chains.items[leaf].count;
        }
    }
    return has_new_names;
}

static res_status add_note(const res_tables *tables, const uint8_t *modules, res_run *to,
                           res_error *err)
{
    size_t count = 0;
    const char *first = NULL;
    for (size_t i = 1; i < tables->modules.count; i++) {
        if (modules[i] == SAMPLED && count++ == 0)
            first = res_base_name(tables->modules.items[i].path);
    }
    if (!count)
        return RES_OK;
    char text[512];
    if (count == 1)
        snprintf(text, sizeof text, RES_NOTE_NO_NAMES "%s", first);
    else
        snprintf(text, sizeof text, RES_NOTE_NO_NAMES "%s and %zu more module%s", first, count - 1,
                 res_plural(count - 1));
    return res_run_add_property(to, (res_pair){RES_PROPERTY_NOTE, text}, err);
}

res_status res_unresolved_update(const res_id_map *t, const res_run *from, res_run *to,
                                 res_error *err)
{
    for (size_t i = 0; i < from->properties.count; i++) {
        res_pair note = from->properties.items[i];
        if (!res_unresolved_needs_update(t, note))
            continue;
        RES_AUTO_FREE uint8_t *modules = NULL;
        RES_TRY(res_allocate(&modules, t->tables->modules.count, err));
        if (survey(t, from, modules))
            return add_note(t->tables, modules, to, err);
        RES_TRY(res_run_add_property(to, note, err));
    }
    return RES_OK;
}
