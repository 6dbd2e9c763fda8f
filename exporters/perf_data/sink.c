#include "exporters/perf_data/sink.h"

#include <linux/perf_event.h>
#include <string.h>

void res_perf_put(res_perf_sink *sink, const void *bytes, size_t size)
{
    if (sink->out)
        fwrite_unlocked(bytes, 1, size, sink->out);
    sink->size += size;
}

size_t res_perf_name_size(const char *name)
{
    return strnlen(name, RES_PERF_MAX_NAME_BYTES) / 8 * 8 + 8;
}

void res_perf_put_name(res_perf_sink *sink, const char *name)
{
    size_t length = strnlen(name, RES_PERF_MAX_NAME_BYTES);
    res_perf_put(sink, name, length);
    res_perf_put(sink, (char[8]){0}, 8 - length % 8);
}

void res_perf_put_header(res_perf_sink *sink, uint32_t type, uint32_t misc, size_t body_size)
{
    struct perf_event_header header = {type, (uint16_t)misc, (uint16_t)(sizeof header + body_size)};
    res_perf_put(sink, &header, sizeof header);
}
