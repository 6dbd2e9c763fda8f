/* A scratch folder in which tests build binaries and ask other tools about them. */
#ifndef UNIT_SCRATCH_H
#define UNIT_SCRATCH_H

#include "capture/symbols/symbols.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A test that runs in an empty folder, which is also HOME. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* All text that these return lives until the test ends. */
char *scratch_text(const char *format, ...) RES_PRINTF(1);
const char *scratch_path(const char *name);

/* Runs a shell command, which must succeed. Returns its output without the last newline. */
char *scratch_run(const char *format, ...) RES_PRINTF(1);

/* What a recording on this host would say of the file now, with or without its build id. */
res_binary_query scratch_query(const char *name, bool has_build_id);

/* From readelf and nm. */
typedef struct scratch_code {
    uint64_t elf_vaddr;
    uint64_t file_offset;
    uint64_t size;
} scratch_code;
scratch_code scratch_text_section(const char *name);
uint64_t scratch_offset_of(const char *name, const char *symbol);

/* Both stay open until the test ends. */
res_symbols *scratch_open(const res_binary_search *search, res_binary_query query);
res_symbols *scratch_open_file(const char *name);

/* The outermost function at an offset; its name is "" if there is none. */
res_function scratch_function_at(res_symbols *symbols, uint64_t offset);

#endif
