#include "catalog/event_families.h"

#include "model/events.h"
#include "support/text.h"

#include <stdio.h>

#define SEVERAL UINT32_MAX

void res_families_deinit(res_families *families)
{
    res_pool_deinit(&families->keys);
    res_pool_deinit(&families->names);
    res_vec_deinit(&families->name_kind);
}

static res_status intern_key(res_pool *pool, const res_event *event, uint32_t kind, uint32_t *id,
                             res_error *err)
{
    int64_t size;
    res_dimension dimension = res_unit_dimension(event->unit, &size);
    const char *unit = dimension != RES_DIMENSION_OTHER ? "" : *event->unit ? event->unit : "count";
    int stem_length = kind ? 0 : (int)res_event_stem_length(event->name);
    char *key;
    int length = asprintf(&key, "%u %.*s\n%d %s", kind, stem_length, event->name, dimension, unit);
    if (length < 0)
        return res_fail_memory(err);
    res_status status = res_pool_intern(pool, key, (size_t)length, id, err);
    free(key);
    return status;
}

res_status res_families_add(res_families *families, const res_event *event, uint32_t *id,
                            res_error *err)
{
    RES_TRY(intern_key(&families->keys, event, event->kind, id, err));
    if (!event->kind)
        return RES_OK;
    uint32_t name;
    RES_TRY(intern_key(&families->names, event, RES_KIND_OTHER, &name, err));
    if (name == families->name_kind.count)
        return res_vec_push(&families->name_kind, *id, err);
    if (families->name_kind.items[name] != *id)
        families->name_kind.items[name] = SEVERAL;
    return RES_OK;
}

uint32_t res_families_resolve(const res_families *families, uint32_t id)
{
    const char *key = families->keys.entries.items[id];
    uint32_t name;
    bool has_one_kind = res_pool_find(&families->names, key, res_pool_entry_size(key), &name) &&
                        families->name_kind.items[name] != SEVERAL;
    return has_one_kind ? families->name_kind.items[name] : id;
}

static void compare_events(const res_run *run, res_sibling *siblings)
{
    for (size_t i = 0; i < run->events.count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (siblings[j].family != siblings[i].family)
                continue;
            siblings[i].has_sibling = siblings[j].has_sibling = true;
            siblings[i].occurrence +=
                res_text_equals(run->events.items[j].event.name, run->events.items[i].event.name);
        }
    }
}

/* A collapsed run's events come from different runs, and remember what they were there. The
 * release that collapsed them may not have known that two are of one kind, but then the family
 * has more runs than there are members. */
static void describe_collapsed_events(const res_run *run, res_sibling *siblings)
{
    for (size_t i = 0; i < run->events.count; i++) {
        const res_event_data *data = &run->events.items[i];
        uint64_t run_count = 0;
        size_t event_count = 0;
        for (size_t j = 0; j < run->events.count; j++) {
            const res_event *other = &run->events.items[j].event;
            if (siblings[j].family == siblings[i].family && !(other->flags & RES_EVENT_SIBLING)) {
                run_count += other->run_count;
                event_count++;
            }
        }
        siblings[i].has_sibling = (data->event.flags & RES_EVENT_SIBLING) ||
                                  (event_count > 1 && run_count > run->members.count);
        siblings[i].occurrence = data->occurrence;
    }
}

res_status res_run_find_siblings(const res_run *run, res_families *families, res_sibling **out,
                                 res_error *err)
{
    RES_SCOPED(res_families_deinit) res_families own = {0};
    families = families ? families : &own;
    RES_TRY(res_allocate(out, run->events.count, err));
    res_sibling *siblings = *out;
    for (size_t i = 0; i < run->events.count; i++)
        RES_TRY(res_families_add(families, &run->events.items[i].event, &siblings[i].family, err));
    for (size_t i = 0; i < run->events.count; i++)
        siblings[i].family = res_families_resolve(families, siblings[i].family);
    if (run->members.count)
        describe_collapsed_events(run, siblings);
    else
        compare_events(run, siblings);
    return RES_OK;
}
