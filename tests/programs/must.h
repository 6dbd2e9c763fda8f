/* For the programs that write a test's input: any failure ends them. */
#ifndef TESTS_MUST_H
#define TESTS_MUST_H

#include <result/result.h>
#include <stdio.h>
#include <stdlib.h>

static res_error err;

static inline void must(res_status status)
{
    if (status != RES_OK) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

#endif
