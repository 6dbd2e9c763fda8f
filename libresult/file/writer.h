/* The writer's state, shared by its files and by merging. */
#ifndef FILE_WRITER_H
#define FILE_WRITER_H

#include "file/encode.h"
#include "model/occupancy.h"
#include "model/result.h"
#include "support/cancel.h"

#include <result/writer.h>

/* What the writer needs of a run until it ends. */
typedef struct res_open_run {
    res_run *run;
    bool is_announced; /* its events are final, and its begin record is written */
    bool has_samples;
    bool has_sums;
    size_t written_threads;
    size_t written_properties;
    res_pool thread_keys;
    res_occupancy occupancy;
    RES_VEC(res_sample) samples;
    RES_VEC(res_switch) switches;
    RES_VEC(res_span) spans;
} res_open_run;

struct res_writer {
    uint32_t flags; /* RES_WRITE_* */
    bool is_finished;
    /* Owns the runs. When writing a file, a run's place becomes NULL at its end. */
    res_result *result;
    RES_VEC(res_open_run *) open_runs; /* by run; NULL once it has ended */
    res_pool run_ids;                  /* of the runs that have ended, and of their members */
    res_sink sink;
    res_written written;
    uint64_t step_count; /* paces the questions to the sink's cancel */

    /* Each finds the rows of its table. */
    res_index modules;
    res_index functions;
    res_index locations;
    res_index stacks;
    res_index label_sets;
    res_index attachments;
};

static inline bool res_writer_is_in_memory(const res_writer *writer)
{
    return writer->sink.memory != NULL;
}

/* Counts a quick step of work, and now and then asks whether to go on. */
static inline RES_MUST_USE res_status res_writer_step(res_writer *writer, res_error *err)
{
    const res_cancel *cancel = &writer->sink.cancel;
    return cancel->is_requested ? res_cancel_check_at(cancel, writer->step_count++, err) : RES_OK;
}

/* Writes all that the run has gathered but its sums, after what that refers to. */
RES_MUST_USE res_status res_writer_drain_run(res_writer *writer, res_open_run *open,
                                             res_error *err);

/* Counts a switch towards the run's busy times, and leaves it off the time line. */
RES_MUST_USE res_status res_writer_count_switch(res_writer *writer, uint32_t run,
                                                const res_switch *change, res_error *err);

void res_open_run_destroy(res_open_run *open);

#endif
