/* Makes stacks of the call sites in a VTune database. */
#ifndef IMPORTERS_VTUNE_CALL_SITES_H
#define IMPORTERS_VTUNE_CALL_SITES_H

#include "format_support/text/frames.h"
#include "importers/vtune/database.h"
#include "support/pool.h"

typedef struct res_vtune_call_sites {
    res_vtune_db *db;
    res_writer *writer;
    res_vtune_table *sites, *locations, *ranges, *instances, *functions, *lines, *files, *segments,
        *modules;
    res_pool texts;
    res_pool programs; /* the names of the processes */
    RES_VEC(struct res_vtune_place) places;
    res_map place_of_location;
    res_map stack_of_site;
    /* The part of a stack that is new, leaf first: the frames, and the call site of each. */
    res_text_frames frames;
    RES_VEC(int64_t) frame_sites;
} res_vtune_call_sites;

RES_MUST_USE res_status res_vtune_call_sites_init(res_vtune_call_sites *sites, res_vtune_db *db,
                                                  res_writer *writer, res_error *err);
void res_vtune_call_sites_deinit(res_vtune_call_sites *sites);

/* The stack whose leaf is the row `site` of dd_callsite. */
RES_MUST_USE res_status res_vtune_stack(res_vtune_call_sites *sites, int64_t site, uint32_t *stack,
                                        res_error *err);

#endif
