/* Results and files for the tests of libresult. */
#ifndef TESTS_FIXTURES_H
#define TESTS_FIXTURES_H

#include "support/handles.h"
#include "support/vec.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* Runs a call that names `&err` as its last argument, and fails the test with its message. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        res_error err = {0};                                                                       \
        if ((call) != RES_OK)                                                                      \
            fixture_fail(#call, err.message);                                                      \
    } while (0)

/* The same for a call that must fail with this status and these words. */
#define MUST_FAIL(status, words, call)                                                             \
    do {                                                                                           \
        res_error err = {0};                                                                       \
        if ((call) != (status) || !strstr(err.message, words))                                     \
            fixture_fail(#call, err.message);                                                      \
    } while (0)

#define AUTO_RESULT RES_SCOPED(res_result_close_scoped)
#define AUTO_WRITER RES_SCOPED(res_writer_destroy_scoped)
#define AUTO_CATALOG RES_SCOPED(res_catalog_destroy_scoped)
#define AUTO_TABLE RES_SCOPED(res_table_destroy_scoped)

_Noreturn void fixture_fail(const char *what, const char *message);

/* Group set-up and tear-down: the tests work in a folder of their own. */
int fixture_enter_folder(void **state);
int fixture_leave_folder(void **state);

res_bytes fixture_read(const char *path);
void fixture_write(const char *path, const void *bytes, size_t size);

/* Writes text to a relative path, and makes the folders on the way. */
void fixture_put_text(const char *path, const char *text);

/* A number below `bound` from a seeded sequence. */
uint32_t fixture_random(uint64_t *state, uint32_t bound);

/* From this seed on, values are above 0, as some formats need them. */
enum { FIXTURE_POSITIVE_SEED = 1000 };

/* Adds a run that uses every part of the format. Seeds vary its host, build, events and rate. */
res_status fixture_add_run(res_writer *writer, uint64_t seed, size_t sample_count, res_error *err);

/* A result of such runs, for seeds from `seed` on: in a file, or in memory. */
res_status fixture_save(const char *path, uint64_t seed, size_t run_count, size_t sample_count,
                        res_error *err);
res_result *fixture_result(uint64_t seed, size_t run_count, size_t sample_count);

/* Everything in a result, by names rather than ids. The caller frees the text. */
char *fixture_dump(const res_result *result);

/* Every figure of every table. Collapsing keeps the means, and no more. */
char *fixture_report(const res_result *result, bool means_only);

/* Fails with the first line that differs. */
void fixture_assert_same_text(const char *found, const char *expected);

/* `collapse` may be NULL. */
res_status fixture_merge(res_result *const *inputs, size_t count, const char *collapse,
                         res_result **out, res_error *err);

/* Keeps remarks, one to a line. */
typedef struct fixture_remarks {
    char text[4096];
} fixture_remarks;

res_listener fixture_listener(fixture_remarks *remarks);

/* A small run, spelled out. A stack reads root first, as in "app!main;libc.so.6!memcpy"; a frame
 * may go on with "|linkage name|file|build id". Modules whose names have no dot are programs, and
 * functions that have a file are local. */
typedef struct fixture_row {
    const char *stack; /* NULL ends a list */
    int64_t value;
    uint32_t event;
} fixture_row;

/* `events` ends with one that has no name; NULL means cpu-clock alone. */
res_result *fixture_spell(const res_event *events, const fixture_row *rows);

#endif
