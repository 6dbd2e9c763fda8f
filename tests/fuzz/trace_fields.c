/* The target of tracepoints' fields: the text of a format, a NUL, and a sample's raw data. */
#include "fuzz.h"

#include "capture/records/trace_fields.h"

#include <string.h>

void fuzz_trace_format(const uint8_t *bytes, size_t size)
{
    RES_AUTO_FREE char *format = strndup(size ? (const char *)bytes : "", size);
    FUZZ_CHECK(format);
    RES_SCOPED(res_arena_deinit) res_arena arena = {0};
    RES_AUTO_VEC res_trace_fields fields = {0};
    res_error refusal = {0};
    if (!fuzz_accepts(res_trace_fields_parse(format, &arena, &fields, &refusal), &refusal))
        return;
    size_t used = strlen(format) + (strlen(format) < size);
    for (size_t i = 0; i < fields.count; i++) {
        const res_perf_cursor raw = {bytes + used, size - used, size % 2};
        res_field_value value;
        if (res_trace_field_read(&fields.items[i], raw, &value))
            FUZZ_CHECK(memchr(value.text, '\0', sizeof value.text));
    }
}
