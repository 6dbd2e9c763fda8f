/* Counts what a newer kernel or perf has added, by its number. A zeroed tally is empty. */
#ifndef CAPTURE_RECORDS_UNKNOWN_NUMBERS_H
#define CAPTURE_RECORDS_UNKNOWN_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

enum { RES_MOST_UNKNOWN_NUMBERS = 6 };

typedef struct res_unknown_numbers {
    uint64_t count;
    size_t distinct; /* one more than the list holds if there are more */
    int64_t numbers[RES_MOST_UNKNOWN_NUMBERS];
} res_unknown_numbers;

void res_unknown_numbers_add(res_unknown_numbers *tally, int64_t number);

typedef struct res_number_list {
    char text[RES_MOST_UNKNOWN_NUMBERS * 24];
} res_number_list;

/* Such as "57, 58". */
res_number_list res_unknown_numbers_list(const res_unknown_numbers *tally);

#endif
