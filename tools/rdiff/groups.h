/* More than two groups of runs: their order, their names and a row's chart over them. */
#ifndef RDIFF_GROUPS_H
#define RDIFF_GROUPS_H

#include "rdiff/diff.h"
#include "support/pool.h"

/* Sets the diff's groups to the values of its split key among `all`, in order. */
RES_MUST_USE res_status groups_order(diff *d, const res_result *all, const res_pool *values,
                                     res_error *err);

/* Sets the group and the side of each run of the diff's result. */
RES_MUST_USE res_status groups_assign(diff *d, res_error *err);

/* The group at which the row steps or that stands out; "" if the runs show none. Where no row is
 * tested, it is that of the clearest difference. */
const char *groups_name_of(const diff *d, const diff_event *of, const res_change *change);

/* What people call the two means and the group of a row. */
typedef struct group_titles {
    const char *sides[2];
    const char *group;
    const char *chart;
} group_titles;

const group_titles *groups_titles(const diff *d);

enum { GROUPS_MOST_BARS = 60 };

/* A row's mean in each group, or if there are more than `limit`, the most unusual mean of each
 * stretch of them. */
typedef struct group_chart {
    size_t count;
    double heights[GROUPS_MOST_BARS]; /* from 0 to 1; NaN without runs */
    double means[GROUPS_MOST_BARS];
    uint32_t groups[GROUPS_MOST_BARS];
} group_chart;

RES_MUST_USE res_status groups_chart(const diff *d, const diff_event *of, const res_change *change,
                                     size_t limit, group_chart *chart, res_error *err);

#endif
