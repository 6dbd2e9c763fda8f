/* The code that one process makes at run time. An address there holds one function after another,
 * so its location and its rule for unwinding depend on the time of the sample. */
#ifndef CAPTURE_RECORDS_JIT_H
#define CAPTURE_RECORDS_JIT_H

#include "capture/records/address_space.h"
#include "capture/records/pipeline.h"
#include "capture/unwind/unwinder.h"

typedef struct res_jit res_jit;

enum { RES_JIT_MOST_FAULTS = 3, RES_JIT_NOTE_CAPACITY = 512 };

/* What the processes of one run share. Zeroed, it is ready. */
typedef struct res_jit_run {
    bool has_monotonic_clock; /* set by its user */
    uint64_t time_ns;         /* of the sample in hand; 0 if it has none */
    uint64_t serial;          /* differs from one sample to the next */

    /* Samples whose names may be wrong. */
    uint64_t doubtful_by_map;
    uint64_t doubtful_by_clock;
    uint64_t doubtful_by_buffer;
    uint64_t named_late;
    uint64_t last_seen_serial;
    uint64_t last_doubted_serial;

    size_t fault_count; /* of files */
    char faults[RES_JIT_MOST_FAULTS][RES_JIT_NOTE_CAPACITY];
} res_jit_run;

static inline void res_jit_run_begin_sample(res_jit_run *run, uint64_t time_ns)
{
    run->time_ns = time_ns;
    run->serial++;
}

/* A process that was forked from `parent` at `born_ns` begins with its code. `parent` may be NULL,
 * and be destroyed first. `opts` and `run` must outlive the handle. */
RES_MUST_USE res_status res_jit_create(const res_pipeline_opts *opts, res_jit_run *run, int32_t pid,
                                       uint64_t born_ns, res_jit *parent, res_jit **out,
                                       res_error *err);

/* It takes NULL. */
void res_jit_destroy(res_jit *jit);

RES_MUST_USE res_status res_jit_open_dump(res_jit *jit, const char *path, res_error *err);

/* These two are for the sample in hand. *rule is NULL where only the frame pointer is left. */
RES_MUST_USE res_status res_jit_locate(res_jit *jit, const res_mapping *mapping,
                                       uint64_t runtime_addr, bool is_return, uint32_t *location,
                                       res_error *err);

RES_MUST_USE res_status res_jit_find_rule(res_jit *jit, const res_machine *machine,
                                          const res_mapping *mapping, uint64_t runtime_addr,
                                          bool is_return, const res_cfi_rule **rule,
                                          res_error *err);

/* V8's interpreter and builtins have no call frame information, and much of them sets up no frame,
 * so the frame pointer would skip the function that called them. For sampled code without a rule,
 * this gives one if the word on top of the stack, which lies in `mapping`, returns into a
 * JavaScript function. */
RES_MUST_USE res_status res_jit_find_builtin_rule(res_jit *jit, const res_mapping *mapping,
                                                  uint64_t top_word, const res_unwinder *unwinder,
                                                  const res_cfi_rule **rule, res_error *err);

/* Reads the rest of its files, names what waited for them, and adds their faults to the run. It may
 * then go on in a run of another writer. */
RES_MUST_USE res_status res_jit_finish(res_jit *jit, res_error *err);

/* After res_jit_finish, forgets the code that has been replaced. */
RES_MUST_USE res_status res_jit_prune(res_jit *jit, res_error *err);

/* Gives the next remark on the run and forgets its cause. False when there is none left. */
bool res_jit_run_take_note(res_jit_run *run, char text[RES_JIT_NOTE_CAPACITY]);

#endif
