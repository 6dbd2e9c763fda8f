/* Notices runs of different inputs that have different ids and yet seem to be one run: a copy of a
 * file that was imported, or an export in a format that has no room for ids. */
#ifndef MERGE_LOOKALIKES_H
#define MERGE_LOOKALIKES_H

#include "model/result.h"

/* A zeroed one is empty. */
typedef struct res_lookalikes {
    res_map input_of; /* by fingerprint */
    uint64_t count;
} res_lookalikes;

void res_lookalikes_deinit(res_lookalikes *lookalikes);

/* `digests` has one for each event of the run, of its values by function. `input` is the entry of
 * `inputs` that names the run's input. */
RES_MUST_USE res_status res_lookalikes_add(res_lookalikes *lookalikes, const res_run *run,
                                           const uint64_t *digests, const res_pool *inputs,
                                           uint32_t input, const res_listener *listener,
                                           res_error *err);

/* Tells of those that were too many to name. */
void res_lookalikes_conclude(const res_lookalikes *lookalikes, const res_listener *listener);

#endif
