#include "merge/compatibility.h"

#include "support/sets.h"
#include "support/text.h"

void res_compatibility_deinit(res_compatibility *compatibility)
{
    res_pool_deinit(&compatibility->texts);
    res_families_deinit(&compatibility->families);
    res_vec_deinit(&compatibility->family_data);
    res_vec_deinit(&compatibility->sets);
}

void res_compatibility_enter(res_compatibility *compatibility)
{
    compatibility->input_family = 0;
}

static res_status compare(res_compatibility *compatibility, res_first_difference *contrast,
                          const char *value, const char *input, res_error *err)
{
    size_t place = contrast->values[0] != NULL;
    if (!*value || contrast->values[1] || (place && res_text_equals(value, contrast->values[0])))
        return RES_OK;
    RES_TRY(res_pool_intern_text(&compatibility->texts, &value, err));
    RES_TRY(res_pool_intern_text(&compatibility->texts, &input, err));
    contrast->values[place] = value;
    contrast->inputs[place] = input;
    return RES_OK;
}

static const char *mode_of(const res_event *event)
{
    return event->flags & RES_EVENT_NO_KERNEL ? "user mode only"
           : event->flags & RES_EVENT_NO_USER ? "kernel mode only"
                                              : "user and kernel mode";
}

static res_status add_event(res_compatibility *compatibility, const res_event *event,
                            bool is_sibling, const char *input, res_error *err)
{
    uint32_t id;
    RES_TRY(res_families_add(&compatibility->families, event, &id, err));
    if (id == compatibility->family_data.count) {
        struct res_family family = {event->name, input};
        RES_TRY(res_pool_intern_text(&compatibility->texts, &family.event, err));
        RES_TRY(res_pool_intern_text(&compatibility->texts, &family.input, err));
        RES_TRY(res_vec_push(&compatibility->family_data, family, err));
        RES_TRY(res_sets_add(&compatibility->sets, err));
    }
    if (compatibility->input_family)
        res_sets_join(&compatibility->sets, id, compatibility->input_family - 1);
    compatibility->input_family = id + 1;
    /* Siblings such as cycles:u and cycles:k never fold, so their modes mislead nobody. */
    return is_sibling ? RES_OK
                      : compare(compatibility, &compatibility->family_data.items[id].modes,
                                mode_of(event), input, err);
}

res_status res_compatibility_add(res_compatibility *compatibility, const res_result *result,
                                 const res_run *run, res_error *err)
{
    RES_AUTO_FREE res_sibling *siblings = NULL;
    RES_TRY(res_run_find_siblings(run, NULL, &siblings, err));
    for (size_t i = 0; i < run->events.count; i++)
        RES_TRY(add_event(compatibility, &run->events.items[i].event, siblings[i].has_sibling,
                          result->name, err));
    /* The same program is at home in another folder on each machine. */
    const char *command = run->command_text;
    if (run->info.command_count)
        command += res_base_name(run->info.command[0]) - run->info.command[0];
    RES_TRY(compare(compatibility, &compatibility->traits[RES_RUN_ATTRIBUTE_COMMAND], command,
                    result->name, err));
    return compare(compatibility, &compatibility->traits[RES_RUN_ATTRIBUTE_CPU],
                   run->info.cpu_model, result->name, err);
}

static void remark_on(const res_first_difference *contrast, const char *what, const char *detail,
                      const res_listener *listener)
{
    if (contrast->values[1])
        res_remark(listener,
                   "warning: the runs differ in %s%s, so their mean may mislead: '%.200s' in %s, "
                   "'%.200s' in %s",
                   what, detail, contrast->values[0], contrast->inputs[0], contrast->values[1],
                   contrast->inputs[1]);
}

/* Only now is it known which names have a kind in some input. */
static res_status join_families(res_compatibility *compatibility, res_error *err)
{
    struct res_family *families = compatibility->family_data.items;
    for (uint32_t id = 0; id < compatibility->family_data.count; id++) {
        uint32_t joined = res_families_resolve(&compatibility->families, id);
        if (joined == id)
            continue;
        res_sets_join(&compatibility->sets, id, joined);
        res_first_difference modes = families[id].modes;
        families[id].modes = (res_first_difference){0};
        for (size_t i = 0; i < 2 && modes.values[i]; i++)
            RES_TRY(compare(compatibility, &families[joined].modes, modes.values[i],
                            modes.inputs[i], err));
    }
    return RES_OK;
}

res_status res_compatibility_conclude(res_compatibility *compatibility,
                                      const res_listener *listener, res_error *err)
{
    RES_TRY(join_families(compatibility, err));
    const struct res_family *families = compatibility->family_data.items;
    for (uint32_t id = 1; id < compatibility->family_data.count; id++) {
        if (res_sets_leader(&compatibility->sets, id) != 0)
            return res_fail(err, RES_E_MISMATCH, "%s (%s) and %s (%s) have no event in common",
                            families[0].input, families[0].event, families[id].input,
                            families[id].event);
    }
    remark_on(&compatibility->traits[RES_RUN_ATTRIBUTE_COMMAND], "command", "", listener);
    remark_on(&compatibility->traits[RES_RUN_ATTRIBUTE_CPU], "CPU model", "", listener);
    for (size_t id = 0; id < compatibility->family_data.count; id++)
        remark_on(&families[id].modes, "the privilege of ", families[id].event, listener);
    return RES_OK;
}
