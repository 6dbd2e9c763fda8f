/* The commands to record: one, or with --versus two that are started alike. */
#ifndef RCOLLECT_TARGETS_SIDES_H
#define RCOLLECT_TARGETS_SIDES_H

#include "rcollect/options.h"
#include "support/arena.h"

typedef struct command_side {
    const char *label;    /* "base" or "new"; NULL without --versus */
    char *const *shown;   /* the command as the result names it */
    char *const *started; /* the same, or a shell that runs it */
    size_t index;         /* 0 for the base, whatever their order */
} command_side;

typedef struct side_list {
    command_side sides[2];
    size_t count;
    char pair[RES_RUN_ID_TEXT_SIZE]; /* names the present pair of runs; "" without --versus */
    res_arena words;
} side_list;

RES_MUST_USE res_status sides_init(side_list *list, const collect_options *options, res_error *err);

void sides_deinit(side_list *list);

/* Names a new pair, and puts its sides in random order, so that a drift favours neither. */
RES_MUST_USE res_status sides_begin_pair(side_list *list, res_error *err);

#endif
