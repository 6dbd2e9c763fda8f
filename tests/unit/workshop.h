/* A scratch folder in which tests build binaries and ask other tools about them. */
#ifndef UNIT_WORKSHOP_H
#define UNIT_WORKSHOP_H

#include "importers/native/symbols.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A test that runs in an empty folder, which is also HOME. */
#define workshop_test(test) cmocka_unit_test_setup_teardown(test, workshop_enter, workshop_leave)
int workshop_enter(void **state);
int workshop_leave(void **state);

/* All text that these return lives until the test ends. */
char *workshop_text(const char *format, ...) RES_PRINTF(1);
const char *workshop_path(const char *name);

/* Runs a shell command, which must succeed. Returns its output without the last newline. */
char *workshop_run(const char *format, ...) RES_PRINTF(1);

/* What a recording on this host would say of the file now, with or without its build id. */
res_binary_query workshop_query(const char *name, bool has_build_id);

/* From readelf and nm. */
typedef struct workshop_code {
    uint64_t elf_vaddr;
    uint64_t file_offset;
    uint64_t size;
} workshop_code;
workshop_code workshop_text_section(const char *name);
uint64_t workshop_offset_of(const char *name, const char *symbol);

/* Both stay open until the test ends. */
res_symbols *workshop_open(const res_binary_search *search, res_binary_query query);
res_symbols *workshop_open_file(const char *name);

/* The outermost function at an offset; its name is "" if there is none. */
res_function workshop_function_at(res_symbols *symbols, uint64_t offset);

#endif
