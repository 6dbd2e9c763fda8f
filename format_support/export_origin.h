/* The ids of the runs that an export was made from, as one word that pprof and perf.data have room
 * for. An import gives them back, so that a merge counts an export and its source once. */
#ifndef FORMAT_SUPPORT_EXPORT_ORIGIN_H
#define FORMAT_SUPPORT_EXPORT_ORIGIN_H

#include <result/convert.h>

#define RES_ORIGIN_PREFIX "libresult-runs="

enum {
    RES_ORIGIN_LISTED_RUNS = 16,
    RES_ORIGIN_SIZE =
        sizeof RES_ORIGIN_PREFIX + (RES_ORIGIN_LISTED_RUNS + 1UL) * RES_RUN_ID_TEXT_SIZE
};

/* The word for the runs in use, whatever their order. Returns `word`. */
const char *res_origin_format(const res_catalog *catalog, char word[RES_ORIGIN_SIZE]);

/* If `word` is such a word, sets the imported run's id and returns the value for its property
 * RES_PROPERTY_EXPORT_OF. Otherwise NULL. */
const char *res_origin_parse(const char *word, res_run_id *id);

#endif
