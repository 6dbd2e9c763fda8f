/* Checks that the runs of a merge belong together: that their events connect them, and that
 * nothing about them makes their mean misleading. */
#ifndef MERGE_COMPATIBILITY_H
#define MERGE_COMPATIBILITY_H

#include "catalog/event_families.h"
#include "model/result.h"

typedef enum res_run_attribute {
    RES_RUN_ATTRIBUTE_COMMAND,
    RES_RUN_ATTRIBUTE_CPU,
    RES_RUN_ATTRIBUTE_COUNT
} res_run_attribute;

/* The first value that was met of something, and the first that differs from it. */
typedef struct res_first_difference {
    const char *values[2];
    const char *inputs[2];
} res_first_difference;

/* A zeroed one is empty. */
typedef struct res_compatibility {
    res_pool texts;
    res_families families;
    RES_VEC(struct res_family {
        const char *event;
        const char *input;
        res_first_difference modes;
    }) family_data;
    res_ids sets;          /* of families that inputs connect */
    uint32_t input_family; /* one of the present input's, plus one */
    res_first_difference traits[RES_RUN_ATTRIBUTE_COUNT];
} res_compatibility;

void res_compatibility_deinit(res_compatibility *compatibility);

/* Call it before the runs of each result. */
void res_compatibility_enter(res_compatibility *compatibility);

RES_MUST_USE res_status res_compatibility_add(res_compatibility *compatibility,
                                              const res_result *result, const res_run *run,
                                              res_error *err);

/* Remarks on what differs. RES_E_MISMATCH if some inputs share no event with the others. */
RES_MUST_USE res_status res_compatibility_conclude(res_compatibility *compatibility,
                                                   const res_listener *listener, res_error *err);

#endif
