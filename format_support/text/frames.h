/* Stacks for sources that give names but no addresses. */
#ifndef FORMAT_SUPPORT_TEXT_FRAMES_H
#define FORMAT_SUPPORT_TEXT_FRAMES_H

#include "support/vec.h"

#include <result/writer.h>

/* NULL counts as "". The name "[MODULE]", or none, stands for unresolved code. */
typedef struct res_text_frame {
    const char *name;
    const char *linkage_name;
    const char *module_name;
    const char *function_file; /* where the function is defined */
    const char *file;
    uint32_t line;
    uint32_t module; /* the writer's id; 0 adds a module called module_name */
    bool is_local;   /* all its code is in function_file, so another file means another function */
    bool is_homonym; /* only function_file tells it from another function of its name */
    bool is_inlined; /* into the frame before it */
} res_text_frame;

typedef RES_VEC(res_text_frame) res_text_frames;

/* Gives 0 for "" and "[unknown]". `build_id` may be NULL. */
RES_MUST_USE res_status res_add_text_module(res_writer *writer, const char *name,
                                            const char *build_id, uint32_t flags, uint32_t *id,
                                            res_error *err);

/* Extends *stack (0: none) towards the leaf by `frames`, which come root first. */
RES_MUST_USE res_status res_add_text_frames(res_writer *writer, const res_text_frame *frames,
                                            size_t count, uint32_t *stack, res_error *err);

#endif
