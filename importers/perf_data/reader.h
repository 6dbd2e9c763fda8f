/* Reads a recording's records twice: a survey finds what must be known before the run begins, and
 * then they go to the pipeline, in an order that keeps few of them waiting. */
#ifndef PERF_DATA_READER_H
#define PERF_DATA_READER_H

#include "importers/perf_data/pager.h"

typedef struct res_perf_reader {
    res_perf_recording *recording;
    RES_VEC(struct res_perf_source) sources;
    uint64_t total_bytes;
    uint64_t unreturned_bytes;
    res_perf_pager pager;
    uint64_t item_count; /* read so far, in all passes */
    bool follows_rounds; /* the file's own markers say when records may be processed */

    /* What the survey found. */
    uint64_t earliest_ns;
    const char *first_program; /* NULL if nothing called exec */
    bool has_samples;
    bool maps_our_files; /* a map's device and inode are those of the file at its path here */
    unsigned maps_checked;

    /* What reading found. */
    bool ends_in_text;
    bool has_aux_traces;
    uint32_t run_flags; /* RES_RUN_UNFINISHED and RES_RUN_DAMAGED */
    res_error fault;    /* the first reason for those */
} res_perf_reader;

/* Opens the files and surveys them. Messages lack the input's name. */
RES_MUST_USE res_status res_perf_reader_open(res_perf_reader *reader, res_perf_recording *recording,
                                             res_error *err);

/* A zeroed reader is fine. */
void res_perf_reader_close(res_perf_reader *reader);

/* Pushes every record up to the end of each file, or to its first damage. */
RES_MUST_USE res_status res_perf_reader_push_all(res_perf_reader *reader, res_pipeline *pipeline,
                                                 res_error *err);

#endif
