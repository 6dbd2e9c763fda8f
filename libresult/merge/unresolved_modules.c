#include "merge/unresolved_modules.h"

#include "support/properties.h"
#include "support/text.h"

#include <stdio.h>

/* What a run's samples show of a module. */
enum { SAMPLED = 1, NAMED = 2 };

/* The last note that ends with `modules` or, if that is NULL, that is worded as in release 1.0. */
static const res_pair *find_note(const res_run *run, const char *modules)
{
    for (size_t i = run->properties.count; i-- > 0;) {
        const res_pair *note = &run->properties.items[i];
        if (res_text_equals(note->key, RES_PROPERTY_NOTE) &&
            (modules ? res_text_ends_with(note->value, modules)
                     : res_text_starts_with(note->value, RES_NOTE_UNRESOLVED)))
            return note;
    }
    return NULL;
}

res_unresolved res_unresolved_find(const res_id_map *t, const res_run *run)
{
    res_unresolved found = {0};
    if (!t->resolve)
        return found;
    for (size_t i = 0; i < run->properties.count; i++) {
        if (res_text_equals(run->properties.items[i].key, RES_PROPERTY_UNRESOLVED))
            found.property = &run->properties.items[i];
    }
    if (found.property && *found.property->value) {
        found.modules = found.property->value;
        found.note = find_note(run, found.modules);
    }
    /* Release 1.0 wrote the run, or has renewed its note and left the property as it was. */
    if (!found.note) {
        found.note = find_note(run, NULL);
        found.modules = found.note ? found.note->value + strlen(RES_NOTE_UNRESOLVED) : NULL;
    }
    return found;
}

static res_status add_properties(res_run *to, const char *modules, const char *note, res_error *err)
{
    RES_TRY(res_run_add_property(to, (res_pair){RES_PROPERTY_UNRESOLVED, modules}, err));
    return res_run_add_property(to, (res_pair){RES_PROPERTY_NOTE, note}, err);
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

static res_status add_remaining(const res_tables *tables, const uint8_t *modules, res_run *to,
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
        snprintf(text, sizeof text, RES_NOTE_UNRESOLVED "%s", first);
    else
        snprintf(text, sizeof text, RES_NOTE_UNRESOLVED "%s and %zu more module%s", first,
                 count - 1, res_plural(count - 1));
    return add_properties(to, text + strlen(RES_NOTE_UNRESOLVED), text, err);
}

res_status res_unresolved_update(const res_id_map *t, const res_run *from, res_unresolved found,
                                 res_run *to, res_error *err)
{
    if (!found.note)
        return RES_OK;
    RES_AUTO_FREE uint8_t *modules = NULL;
    RES_TRY(res_allocate(&modules, t->tables->modules.count, err));
    return survey(t, from, modules) ? add_remaining(t->tables, modules, to, err)
                                    : add_properties(to, found.modules, found.note->value, err);
}
