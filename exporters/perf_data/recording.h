/* A perf.data file on its way out. */
#ifndef EXPORTERS_PERF_DATA_RECORDING_H
#define EXPORTERS_PERF_DATA_RECORDING_H

#include "exporters/perf_data/sink.h"
#include "format_support/export_sums.h"

#include <linux/perf_event.h>
#include <result/convert.h>
#include <stdio.h>

/* ---- Addresses. A result has none, so each module gets a range of its own. ---- */

enum { RES_PERF_BUILD_ID_BYTES = 20 };

typedef struct res_perf_map {
    const char *name; /* NULL if no sample touches the module */
    uint64_t start;
    uint64_t size;
    uint64_t file_offset; /* for the kernel, its anchor's address */
    uint64_t bias;        /* a location's offset plus this is its address */
    bool is_kernel;
    uint8_t build_id_size;
    uint8_t build_id[RES_PERF_BUILD_ID_BYTES];
} res_perf_map;

typedef struct res_perf_place {
    uint64_t address;
    uint32_t module; /* 0 if it is in no map */
} res_perf_place;

typedef struct res_perf_layout {
    RES_VEC(res_perf_map) maps;     /* by module */
    RES_VEC(res_perf_place) places; /* by location */
    res_arena names;
    size_t used_count;      /* of locations */
    size_t addressed_count; /* those that have an address */
    size_t unnamed_count;   /* those that have a name here, and can have none in perf */
    bool has_callers;
    bool has_kernel;
} res_perf_layout;

RES_MUST_USE res_status res_perf_lay_out(res_perf_layout *layout, const res_catalog *catalog,
                                         res_error *err);
void res_perf_layout_deinit(res_perf_layout *layout);

/* ---- The recording ---- */

/* Its position plus 1 is its id in the file. */
typedef struct res_perf_output_event {
    struct perf_event_attr attr;
    const char *name;
    uint32_t index; /* in the catalog */
    int64_t factor; /* perf's clocks count nanoseconds */
} res_perf_output_event;

typedef struct res_perf_output {
    const res_result *result;
    const res_export_opts *opts;
    res_catalog *catalog;
    res_ids runs; /* those in use */
    RES_VEC(res_perf_output_event) events;
    res_perf_layout layout;
    bool has_timeline;
    bool has_cpus;
} res_perf_output;

/* Writes the samples and the records that they need. It writes the same every time, and makes
 * remarks unless the sink only measures. */
RES_MUST_USE res_status res_perf_write_data(const res_perf_output *recording, res_perf_sink *sink,
                                            res_error *err);

/* Write the data within the layout of a file, or of a stream that is read from a pipe. */
RES_MUST_USE res_status res_perf_write_file(const res_perf_output *recording, FILE *out,
                                            res_error *err);
RES_MUST_USE res_status res_perf_write_stream(const res_perf_output *recording, FILE *out,
                                              res_error *err);

#endif
