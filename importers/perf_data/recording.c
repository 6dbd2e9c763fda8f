#include "importers/perf_data/recording.h"

#include <inttypes.h>

#include <string.h>

void res_perf_recording_close(res_perf_recording *recording)
{
    res_vec_deinit(&recording->events);
    res_vec_deinit(&recording->skipped);
    res_vec_deinit(&recording->properties);
    res_vec_deinit(&recording->build_ids);
    res_pool_deinit(&recording->count_sources);
    res_vec_deinit(&recording->counts);
    res_decoder_deinit(&recording->decoder);
    res_field_request_deinit(&recording->fields);
    res_arena_deinit(&recording->arena);
}

res_status res_perf_keep_text(res_perf_recording *recording, res_perf_cursor field,
                              const char **out, res_error *err)
{
    *out = res_arena_copy(&recording->arena, field.at, strnlen((const char *)field.at, field.left));
    return *out ? RES_OK : res_fail_memory(err);
}

res_status res_perf_skip(res_perf_recording *recording, uint64_t offset, const char *what,
                         res_error *err)
{
    enum { MOST_NAMED = 8 };
    if (recording->skipped.count == MOST_NAMED)
        return RES_OK;
    const char *text = res_arena_printf(&recording->arena, "byte %" PRIu64 ": %s", offset, what);
    return text ? res_vec_push(&recording->skipped, text, err) : res_fail_memory(err);
}

res_perf_event *res_perf_event_by_id(const res_perf_recording *recording, uint64_t id)
{
    uint32_t index;
    return res_map_get(&recording->decoder.attr_by_id, id, &index) ? &recording->events.items[index]
                                                                   : NULL;
}
