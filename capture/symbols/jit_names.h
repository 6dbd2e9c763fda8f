/* Reads the names that runtimes give their compiled code. The tier and the place are taken out of
 * the name, so that a function is the same in every tier, run and folder. */
#ifndef CAPTURE_SYMBOLS_JIT_NAMES_H
#define CAPTURE_SYMBOLS_JIT_NAMES_H

#include <result/model.h>

/* Longer names are cut. */
enum { RES_JIT_NAME_CAPACITY = 4096 };

typedef struct res_jit_name {
    char function[RES_JIT_NAME_CAPACITY + 32];
    char file[RES_JIT_NAME_CAPACITY]; /* "" if unknown */
    uint32_t line;
    bool is_python; /* the code is one of CPython's trampolines, which are never freed */
} res_jit_name;

/* A name of no known form stays as it is. */
void res_jit_name_parse(const char *text, res_jit_name *name);

/* The function that such a name stands for. It points to the texts. */
res_function res_jit_function_at(const char *name, const char *file, uint32_t line);

#endif
