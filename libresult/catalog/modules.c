#include "catalog/modules.h"

#include "catalog/names.h"
#include "support/text.h"

struct res_module_survey {
    const res_tables *tables;
    uint32_t round; /* one per run, so that marks need no clearing */
    res_pool names;
    res_pool stems;
    uint32_t *name_of_module;
    struct name_state {
        uint32_t stem;
        uint32_t round;
        uint64_t weight; /* of the stacks whose outermost program has this name */
    } * name_states;
    struct stem_state {
        uint32_t round;
        uint32_t name_count;
    } * stem_states;
    struct stack_state {
        uint32_t round;
        uint32_t program; /* the outermost executable module, or 0 */
    } * stack_states;
    res_ids present; /* the names in the present run */
};

void res_module_roles_deinit(res_module_roles *roles)
{
    res_pool_deinit(&roles->names);
    res_vec_deinit(&roles->roles);
}

static res_status add_role(res_module_roles *roles, const char *name, uint8_t role, res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(&roles->names, name, strlen(name), &id, err));
    RES_TRY(res_vec_extend(&roles->roles, id + 1, err));
    roles->roles.items[id] |= role;
    return RES_OK;
}

res_status res_module_survey_create(const res_result *result, res_module_survey **out,
                                    res_error *err)
{
    RES_SCOPED(res_module_survey_destroy_scoped) res_module_survey *survey = NULL;
    const res_tables *tables = &result->tables;
    RES_TRY(res_allocate(&survey, 1, err));
    survey->tables = tables;
    RES_TRY(res_allocate(&survey->name_of_module, tables->modules.count, err));
    RES_TRY(res_allocate(&survey->name_states, tables->modules.count, err));
    RES_TRY(res_allocate(&survey->stem_states, tables->modules.count, err));
    RES_TRY(res_allocate(&survey->stack_states, tables->stacks.count, err));
    for (size_t i = 0; i < tables->modules.count; i++) {
        const char *name = res_module_name(&tables->modules.items[i]);
        uint32_t *id = &survey->name_of_module[i];
        RES_TRY(res_pool_intern(&survey->names, name, strlen(name), id, err));
        RES_TRY(res_pool_intern(&survey->stems, name, res_module_stem_length(name),
                                &survey->name_states[*id].stem, err));
    }
    for (size_t i = 1; i < tables->stacks.count; i++) {
        res_stack stack = tables->stacks.items[i];
        uint32_t module = tables->locations.items[stack.location].module;
        uint32_t program = survey->stack_states[stack.parent].program;
        bool is_program = tables->modules.items[module].flags & RES_MODULE_EXECUTABLE;
        survey->stack_states[i].program = !program && is_program ? module : program;
    }
    *out = RES_TAKE(survey);
    return RES_OK;
}

void res_module_survey_destroy(res_module_survey *survey)
{
    if (!survey)
        return;
    res_pool_deinit(&survey->names);
    res_pool_deinit(&survey->stems);
    free(survey->name_of_module);
    free(survey->name_states);
    free(survey->stem_states);
    free(survey->stack_states);
    res_vec_deinit(&survey->present);
    free(survey);
}

static res_status visit_stack(res_module_survey *survey, uint32_t id, res_error *err)
{
    const res_tables *tables = survey->tables;
    for (; id && survey->stack_states[id].round != survey->round;
         id = tables->stacks.items[id].parent) {
        survey->stack_states[id].round = survey->round;
        uint32_t module = tables->locations.items[tables->stacks.items[id].location].module;
        struct name_state *name = &survey->name_states[survey->name_of_module[module]];
        if (name->round == survey->round)
            continue;
        *name = (struct name_state){name->stem, survey->round};
        struct stem_state *stem = &survey->stem_states[name->stem];
        *stem = (struct stem_state){survey->round,
                                    stem->round == survey->round ? stem->name_count + 1 : 1};
        RES_TRY(res_vec_push(&survey->present, survey->name_of_module[module], err));
    }
    return RES_OK;
}

static bool is_listed(const res_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (res_text_equals(names->items[i], name))
            return true;
    }
    return false;
}

/* A run's main program is the one under which most of its samples ran, so that a shell or a
 * launcher in front of it does not count. */
res_status res_module_survey_run(res_module_survey *survey, const res_run *run,
                                 res_module_roles *roles, res_error *err)
{
    uint64_t all_weight = 0;
    survey->round++;
    survey->present.count = 0;
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        for (size_t i = 0; i < data->sums.count; i++) {
            const res_sum *sum = &data->sums.items[i];
            RES_TRY(visit_stack(survey, sum->stack, err));
            uint32_t program = survey->stack_states[sum->stack].program;
            uint64_t weight = !program ? 0 : sum->count ? sum->count : 1;
            survey->name_states[survey->name_of_module[program]].weight += weight;
            all_weight += weight;
        }
    }
    bool is_stated = run->members.count && !run->lacks_module_lists;
    for (size_t i = 0; i < survey->present.count; i++) {
        const struct name_state *state = &survey->name_states[survey->present.items[i]];
        const char *name = survey->names.entries.items[survey->present.items[i]];
        bool is_main =
            is_stated ? is_listed(&run->main_modules, name) : state->weight > all_weight / 2;
        bool is_twin = is_stated ? is_listed(&run->twin_modules, name)
                                 : survey->stem_states[state->stem].name_count > 1;
        RES_TRY(add_role(roles, name,
                         (is_main ? RES_NAME_MAIN : RES_NAME_OTHER) | (is_twin ? RES_NAME_TWIN : 0),
                         err));
    }
    return RES_OK;
}

static res_status survey_all(const res_result *result, res_module_roles *roles, res_error *err)
{
    RES_SCOPED(res_module_survey_destroy_scoped) res_module_survey *survey = NULL;
    RES_TRY(res_module_survey_create(result, &survey, err));
    for (size_t i = 0; i < result->runs.count; i++)
        RES_TRY(res_module_survey_run(survey, result->runs.items[i], roles, err));
    return RES_OK;
}

res_status res_modules_group(const res_result *result, uint32_t *groups, res_error *err)
{
    RES_SCOPED(res_module_roles_deinit) res_module_roles roles = {0};
    RES_SCOPED(res_pool_deinit) res_pool twin_stems = {0};
    RES_SCOPED(res_pool_deinit) res_pool keys = {0};
    uint32_t id;
    RES_TRY(survey_all(result, &roles, err));
    for (size_t i = 0; i < roles.roles.count; i++) {
        const char *name = roles.names.entries.items[i];
        if (roles.roles.items[i] & RES_NAME_TWIN)
            RES_TRY(res_pool_intern(&twin_stems, name, res_module_stem_length(name), &id, err));
    }
    for (size_t i = 0; i < result->tables.modules.count; i++) {
        const char *name = res_module_name(&result->tables.modules.items[i]);
        size_t length = strlen(name);
        size_t stem = res_module_stem_length(name);
        if (res_pool_find(&roles.names, name, length, &id) && id < roles.roles.count &&
            res_role_is_only_main(roles.roles.items[id]))
            length = 0;
        else if (!res_pool_find(&twin_stems, name, stem, &id))
            length = stem;
        RES_TRY(res_pool_intern(&keys, name, length, &groups[i], err));
    }
    return RES_OK;
}
