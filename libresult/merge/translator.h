/* Carries rows of a result's tables into a writer, each once and only if something uses it. */
#ifndef MERGE_TRANSLATOR_H
#define MERGE_TRANSLATOR_H

#include "file/writer.h"

#include <result/merge.h>

/* Each array maps the source's ids to the writer's; 0 means not yet. */
typedef struct res_translator {
    res_writer *writer;
    const res_tables *tables;
    res_resolver *resolve;
    void *resolve_context;
    uint32_t *modules;
    uint32_t *functions;
    uint32_t *locations;
    uint32_t *stacks;
    uint32_t *label_sets;
    uint32_t *path; /* the callers that a stack waits for */
    RES_VEC(res_frame) frames;
} res_translator;

/* The translator must be zeroed. */
RES_MUST_USE res_status res_translator_init(res_translator *t, res_writer *writer,
                                            const res_result *source, res_error *err);
void res_translator_deinit(res_translator *t);

/* These carry a row that has not been carried yet. */
RES_MUST_USE res_status res_translator_carry_stack(res_translator *t, uint32_t id, res_error *err);
RES_MUST_USE res_status res_translator_carry_labels(res_translator *t, uint32_t id, res_error *err);

/* Carries the stacks of all of a run's sums. It reads the tables in order, which is much quicker
 * than following each stack, but it reads them whole. */
RES_MUST_USE res_status res_translator_carry_sums(res_translator *t, const res_run *run,
                                                  res_error *err);

/* These replace an id of the source by the writer's. */

static inline RES_MUST_USE res_status res_translate_stack(res_translator *t, uint32_t *id,
                                                          res_error *err)
{
    if (*id && !t->stacks[*id])
        RES_TRY(res_translator_carry_stack(t, *id, err));
    *id = t->stacks[*id];
    return RES_OK;
}

static inline RES_MUST_USE res_status res_translate_labels(res_translator *t, uint32_t *id,
                                                           res_error *err)
{
    if (*id && !t->label_sets[*id])
        RES_TRY(res_translator_carry_labels(t, *id, err));
    *id = t->label_sets[*id];
    return RES_OK;
}

RES_MUST_USE res_status res_translate_attachments(res_translator *t, res_error *err);

#endif
