/* Checks that the runs of a merge belong together: that their events connect them, and that
 * nothing about them makes their mean misleading. */
#ifndef MERGE_KINSHIP_H
#define MERGE_KINSHIP_H

#include "model/result.h"

typedef enum res_trait { RES_TRAIT_COMMAND, RES_TRAIT_CPU, RES_TRAIT_COUNT } res_trait;

/* The first value that was met of something, and the first that differs from it. */
typedef struct res_contrast {
    const char *values[2];
    const char *inputs[2];
} res_contrast;

/* A zeroed one is empty. */
typedef struct res_kinship {
    res_pool texts;
    res_pool families;
    RES_VEC(struct res_family {
        const char *event;
        const char *input;
        res_contrast modes;
    }) family_data;
    res_ids sets;          /* of families that inputs connect */
    uint32_t input_family; /* one of the present input's, plus one */
    res_contrast traits[RES_TRAIT_COUNT];
} res_kinship;

void res_kinship_deinit(res_kinship *kinship);

/* Call it before the runs of each result. */
void res_kinship_enter(res_kinship *kinship);

RES_MUST_USE res_status res_kinship_add(res_kinship *kinship, const res_result *result,
                                        const res_run *run, res_error *err);

/* Remarks on what differs. RES_E_MISMATCH if some inputs share no event with the others. */
RES_MUST_USE res_status res_kinship_conclude(res_kinship *kinship, const res_listener *listener,
                                             res_error *err);

#endif
