/* A result's samples, added up as far as a page cannot tell them apart. A track is what a user can
 * select apart from time, and a cell holds the samples of one track, tick and stack. */
#ifndef RREPORT_HTML_CELLS_H
#define RREPORT_HTML_CELLS_H

#include "rreport/html_packed.h"
#include "rreport/html_stacks.h"

typedef struct html_cell {
    uint32_t track;
    uint32_t stack;
    uint64_t tick; /* from its run's origin, as --time counts */
    int64_t value;
    int64_t count;
} html_cell;

typedef struct html_cells {
    html_stacks *stacks;
    const uint32_t *entry_of; /* by run: its place in the page's list of runs */
    bool keeps_ids;           /* of threads and processes */
    uint64_t least_ticks;     /* time is not coarsened beyond so many */

    uint64_t longest_ns;
    uint64_t tick_ns;
    uint64_t first_tick;
    uint64_t last_tick;
    res_pool texts;
    res_pool tracks;
    RES_VEC(html_cell) items;
    bool is_full; /* they are incomplete */

    html_packed packed_tracks;
    html_packed packed_cells;
} html_cells;

/* Fills cells that have only their first four fields, and packs them into about `room` bytes, in
 * ticks as short as that allows. If they cannot fit, it sets `is_full`. */
RES_MUST_USE res_status html_cells_gather(html_cells *c, size_t room, res_error *err);

/* Leaves them zeroed. */
void html_cells_deinit(html_cells *c);

/* Adds their members of a SamplesData. */
void html_add_cells(page *p, const html_cells *c);

#endif
