/* The parts of names that stay the same from build to build. */
#ifndef CATALOG_NAMES_H
#define CATALOG_NAMES_H

#include <result/model.h>

/* The length of a module's base name without its version: "libc" of "libc-2.31.so". */
size_t res_module_stem_length(const char *name);

/* The length of one of a function's names without the suffixes of compiler clones and without
 * Rust's hash. */
size_t res_function_stem_length(const res_function *function, const char *name);

/* Whether its linkage name is mangled in one of Rust's two ways. */
bool res_function_is_rust(const res_function *function);

/* The name that reports start from; "" if the function has none. */
const char *res_function_shown_name(const res_function *function);

/* What reports call code without a name in this module. The caller frees it. */
char *res_unresolved_name(const char *module_name);

#endif
