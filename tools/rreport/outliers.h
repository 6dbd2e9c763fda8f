/* Finds the runs whose value of an event lies far from the others'. */
#ifndef RREPORT_OUTLIERS_H
#define RREPORT_OUTLIERS_H

#include "rreport/report.h"
#include "support/vec.h"

enum { OUTLIERS_FEWEST_RUNS = 4 };

typedef struct outlier {
    uint32_t run;
    double percent; /* off the median of the runs' means; not finite if that is 0 */
} outlier;

/* A zeroed one is empty. */
typedef struct outliers {
    RES_VEC(outlier) runs; /* in the order of the result */
    size_t judged;         /* the whole runs that have the event */
} outliers;

void outliers_deinit(outliers *found);

/* `whole` is that of one of the event's tables. */
RES_MUST_USE res_status outliers_find(const report *r, uint32_t event, const res_row *whole,
                                      outliers *found, res_error *err);

#endif
