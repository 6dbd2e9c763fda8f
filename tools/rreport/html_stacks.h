/* The stacks from which a page adds up a selection. Where they do not all fit, a light stack keeps
 * its heavy callers and its leaf, and one frame, the gap, stands for what lay between. */
#ifndef RREPORT_HTML_STACKS_H
#define RREPORT_HTML_STACKS_H

#include "page/page.h"
#include "support/pool.h"

typedef struct html_stacks {
    const page *p;
    const res_catalog *catalog;
    float *shares;   /* by the result's stack: of the events' totals, callees included */
    res_ids ranking; /* symbols, by falling self */
    size_t room;     /* in bytes of the page */

    float least_share;  /* of a stack that is kept whole */
    uint8_t *marks;     /* by symbol */
    uint32_t *kept_of;  /* by the result's stack: ours for it, or for its last heavy caller */
    uint32_t *place_of; /* by the result's location: its index in `locations`, or 0 */
    res_ids locations;  /* the result's, after those of the gap and of no stack */
    RES_VEC(res_stack) items;
    res_map folded; /* by parent and location */
    size_t bytes;   /* about what all this takes on the page */
} html_stacks;

RES_MUST_USE res_status html_stacks_init(html_stacks *s, const page *p, const res_catalog *catalog,
                                         size_t room, res_error *err);
void html_stacks_deinit(html_stacks *s);

/* Starts anew, with the stacks that hold `least_share`, or all for 0. Lighter ones keep their leaf
 * if it is among the hottest functions whose names fit in `leaf_room` bytes. */
RES_MUST_USE res_status html_stacks_choose(html_stacks *s, float least_share, size_t leaf_room,
                                           res_error *err);

/* If not, they are incomplete, and must be chosen anew. */
bool html_stacks_fit(const html_stacks *s);

/* Replaces a stack of the result by ours. */
RES_MUST_USE res_status html_stacks_find(html_stacks *s, uint32_t *stack, res_error *err);

/* Adds a StacksData. */
RES_MUST_USE res_status html_add_stacks(page *p, const html_stacks *s, res_error *err);

#endif
