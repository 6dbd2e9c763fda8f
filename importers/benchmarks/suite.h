/* The measurements of a benchmark tool. Each benchmark becomes a row, and run N holds the Nth
 * repetition of each. */
#ifndef IMPORTERS_BENCHMARKS_SUITE_H
#define IMPORTERS_BENCHMARKS_SUITE_H

#include "format_support/json/reader.h"
#include "support/pool.h"

/* Its texts must outlive the suite's use. */
typedef struct res_suite_metric {
    const char *name;
    const char *unit;
    uint32_t decimals; /* the most that are worth keeping */
} res_suite_metric;

typedef struct res_suite_value {
    res_number number;
    uint32_t row;
    uint32_t metric;
    bool is_mean; /* of all repetitions; it serves as one where the file lists none */
} res_suite_value;

/* Set `input` and `info.struct_size`; the rest starts zeroed. */
typedef struct res_suite {
    const res_input *input;
    res_run_info info;
    const char *first_metric; /* the one that is shown first and gated; may be NULL */
    res_arena texts;
    RES_VEC(const char *) notes;
    res_pool row_keys;
    res_pool names;
    res_ids name_uses;
    RES_VEC(const char *) rows;
    RES_VEC(res_suite_metric) metrics;
    RES_VEC(res_suite_value) values;
    RES_VEC(int64_t) exit_statuses; /* by run, as far as they are known */
} res_suite;

void res_suite_deinit(res_suite *suite);

/* Finds or adds a row. Benchmarks of one name that differ in `number` are rows of their own. */
RES_MUST_USE res_status res_suite_find_row(res_suite *suite, const char *name, int64_t number,
                                           uint32_t *row, res_error *err);

/* Finds a metric by its name, or adds it. Faults are reported at the reader's place. */
RES_MUST_USE res_status res_suite_find_metric(res_suite *suite, res_json_reader *json,
                                              res_suite_metric metric, uint32_t *index);

/* A run keeps the first status that is not 0. */
RES_MUST_USE res_status res_suite_add_exit(res_suite *suite, size_t repetition, int64_t status,
                                           res_error *err);

/* Takes the start from the current value, if that is an ISO 8601 time with its zone. */
void res_suite_read_start(res_suite *suite, res_json_reader *json);

/* `note` is NULL if memory ran out. */
RES_MUST_USE res_status res_suite_add_note(res_suite *suite, const char *note, res_error *err);

RES_MUST_USE res_status res_suite_write(res_suite *suite, res_writer *writer, res_error *err);

#endif
