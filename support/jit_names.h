/* Reads the names that runtimes give their compiled code. The tier and the place are taken out of
 * the name, so that a function is the same in every tier, run and folder. */
#ifndef SUPPORT_JIT_NAMES_H
#define SUPPORT_JIT_NAMES_H

#include <result/model.h>

/* Longer names are cut. */
enum { RES_JIT_NAME_CAPACITY = 4096, RES_JIT_FUNCTION_CAPACITY = RES_JIT_NAME_CAPACITY + 32 };

typedef struct res_jit_name {
    char function[RES_JIT_FUNCTION_CAPACITY];
    char file[RES_JIT_NAME_CAPACITY]; /* "" if unknown */
    uint32_t line;
    bool is_python; /* the code is one of CPython's trampolines, which are never freed */
} res_jit_name;

/* A name of no known form stays as it is. */
void res_jit_name_parse(const char *text, res_jit_name *name);

/* The function that such a name stands for. It points to the texts. */
res_function res_jit_function_at(const char *name, const char *file, uint32_t line);

/* Whether the function still has the name that its runtime wrote, as in a result of release 1.0.
 * If so, *out is the function that it stands for, and points into `name`. */
bool res_jit_function_parse(const res_function *function, res_jit_name *name, res_function *out);

/* What a function is called where its script has another of its name. */
void res_jit_name_with_line(const char *name, uint64_t line, char out[RES_JIT_FUNCTION_CAPACITY]);

bool res_module_is_jit(const res_module *module);

/* Whether the file is in a language such as Python, where any file may define any name. */
bool res_file_is_script(const char *file);

#endif
