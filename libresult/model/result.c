#include "model/result.h"

#include "support/handles.h"
#include "support/text.h"

#include <unistd.h>

#define QUOTED(word) #word
#define TEXT_OF(macro) QUOTED(macro)

const char *res_version(void)
{
    return TEXT_OF(RES_VERSION_MAJOR) "." TEXT_OF(RES_VERSION_MINOR) "." TEXT_OF(RES_VERSION_PATCH);
}

res_status res_result_create(const char *name, res_result **out, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_TRY(res_allocate(&result, 1, err));
    result->storage.fd = -1;
    result->name = strdup(name ? name : "");
    if (!result->name)
        return res_fail_memory(err);
    RES_TRY(res_tables_init(&result->tables, err));
    *out = RES_TAKE(result);
    return RES_OK;
}

void res_result_close(res_result *result)
{
    if (!result)
        return;
    for (size_t i = 0; i < result->runs.count; i++)
        res_run_destroy(result->runs.items[i]);
    res_vec_deinit(&result->runs);
    res_tables_deinit(&result->tables);
    res_vec_deinit(&result->storage.memory);
    if (result->storage.fd >= 0)
        close(result->storage.fd);
    free(result->name);
    free(result);
}

const char *res_result_name(const res_result *result)
{
    return result->name;
}

uint32_t res_result_flags(const res_result *result)
{
    return result->flags;
}

uint32_t res_result_module_count(const res_result *result)
{
    return (uint32_t)result->tables.modules.count;
}

uint32_t res_result_function_count(const res_result *result)
{
    return (uint32_t)result->tables.functions.count;
}

uint32_t res_result_location_count(const res_result *result)
{
    return (uint32_t)result->tables.locations.count;
}

uint32_t res_result_stack_count(const res_result *result)
{
    return (uint32_t)result->tables.stacks.count;
}

uint32_t res_result_label_set_count(const res_result *result)
{
    return (uint32_t)result->tables.label_sets.count;
}

uint32_t res_result_attachment_count(const res_result *result)
{
    return (uint32_t)result->tables.attachments.count;
}

uint32_t res_result_run_count(const res_result *result)
{
    return (uint32_t)result->runs.count;
}

#define ROW(vec, id) ((id) < (vec).count ? &(vec).items[id] : NULL)

const res_module *res_result_module(const res_result *result, uint32_t id)
{
    return ROW(result->tables.modules, id);
}

const res_function *res_result_function(const res_result *result, uint32_t id)
{
    return ROW(result->tables.functions, id);
}

const res_location *res_result_location(const res_result *result, uint32_t id)
{
    return ROW(result->tables.locations, id);
}

const res_frame *res_result_frames(const res_result *result, uint32_t location, size_t *count)
{
    const res_range *chain = ROW(result->tables.chains, location);
    *count = chain ? chain->count : 0;
    return chain ? result->tables.frames.items + chain->first : NULL;
}

const res_stack *res_result_stacks(const res_result *result)
{
    return result->tables.stacks.items;
}

const res_label *res_result_labels(const res_result *result, uint32_t id, size_t *count)
{
    const res_range *set = ROW(result->tables.label_sets, id);
    *count = set ? set->count : 0;
    return set ? result->tables.labels.items + set->first : NULL;
}

const res_attachment *res_result_attachment(const res_result *result, uint32_t index)
{
    return ROW(result->tables.attachments, index);
}

const res_run *res_result_run(const res_result *result, uint32_t index)
{
    return index < result->runs.count ? result->runs.items[index] : NULL;
}

const char *res_module_name(const res_module *module)
{
    return *module->path ? res_base_name(module->path) : RES_UNKNOWN_NAME;
}
