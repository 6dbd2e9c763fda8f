/* --embed-code. The binaries that the recording holds open serve even if they have been deleted,
 * or have no build id. */
#include "rcollect/recording/collector.h"

#include "capture/symbols/machine_code.h"
#include "common/code_store.h"
#include "support/handles.h"

static res_status read_code(void *context, res_writer *writer, const res_module *module,
                            const uint64_t *offsets, size_t count, res_error *err)
{
    const collector_state *collector = context;
    bool is_held = false;
    for (size_t i = 0; i < RES_COUNT_OF(collector->channels); i++) {
        const res_pipeline *pipeline = collector->channels[i].pipeline;
        const res_binary *binary;
        for (size_t at = 0;
             pipeline && (binary = res_pipeline_next_binary(pipeline, module, &at));) {
            RES_TRY(res_machine_code_store(writer, module, binary, offsets, count, (res_cancel){0},
                                           err));
            if (*module->build_id)
                return RES_OK;
            /* If a path stood for several builds, readers must see them all to know that. */
            is_held = true;
        }
    }
    return is_held ? RES_OK : res_import_code(writer, module, offsets, count, NULL, err);
}

res_status collector_embed_code(collector_state *collector, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_TRY(res_result_open(collector->file.path, NULL, &result, err));
    const code_origin origin = {.read = read_code, .context = collector};
    res_listener notes = notes_listener(&collector->notes);
    return code_embed(collector->file.writer, result, &origin, &notes, err);
}
