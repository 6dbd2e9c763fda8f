/* Writes a perf.data file's bytes in this machine's order, or only measures them. */
#ifndef EXPORTERS_PERF_DATA_SINK_H
#define EXPORTERS_PERF_DATA_SINK_H

#include <stdint.h>
#include <stdio.h>

enum { RES_PERF_MAX_RECORD_BYTES = 0xfff8, RES_PERF_MAX_NAME_BYTES = 4000 };

typedef struct res_perf_sink {
    FILE *out; /* NULL only measures */
    uint64_t size;
} res_perf_sink;

void res_perf_put(res_perf_sink *sink, const void *bytes, size_t size);

/* The bytes that a name takes when it is cut to fit, ended and padded to a multiple of 8. */
size_t res_perf_name_size(const char *name);
void res_perf_put_name(res_perf_sink *sink, const char *name);

/* Starts a record of which `body_size` bytes follow. */
void res_perf_put_header(res_perf_sink *sink, uint32_t type, uint32_t misc, size_t body_size);

#endif
