/* A result in memory: its tables and runs, and the bytes that hold its time lines. */
#ifndef MODEL_RESULT_H
#define MODEL_RESULT_H

#include "model/run.h"

/* A file, or its stand-in in memory. */
typedef struct res_storage {
    int fd; /* -1 for `memory` */
    res_bytes memory;
    uint64_t size;
} res_storage;

struct res_result {
    char *name;
    uint32_t flags; /* RES_RESULT_* */
    res_tables tables;
    RES_VEC(res_run *) runs;
    res_storage storage;
};

/* An empty result; res_result_close ends it. */
RES_MUST_USE res_status res_result_create(const char *name, res_result **out, res_error *err);

#endif
