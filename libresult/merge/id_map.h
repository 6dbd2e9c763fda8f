/* Maps the ids of a result to those of a writer, and copies each row when it is first used. */
#ifndef MERGE_ID_MAP_H
#define MERGE_ID_MAP_H

#include "file/writer.h"
#include "merge/visibility.h"

#include <result/merge.h>

/* In place of the writer's id, for a stack of which no frame is shown. */
#define RES_STACK_HIDDEN UINT32_MAX

/* Each array maps the source's ids to the writer's; 0 means not yet. */
typedef struct res_id_map {
    res_writer *writer;
    const res_tables *tables;
    res_resolver *resolve;
    void *resolve_context;
    res_visibility visibility; /* borrowed */
    uint32_t hidden_stack;     /* the writer's `[hidden]`; 0 until it is needed */
    uint32_t *modules;
    uint32_t *functions;
    uint32_t *locations;
    uint32_t *stacks;
    uint32_t *label_sets;
    uint32_t *path; /* the callers that a stack waits for */
    RES_VEC(res_frame) frames;
} res_id_map;

/* The map must be zeroed. */
RES_MUST_USE res_status res_id_map_init(res_id_map *map, res_writer *writer,
                                        const res_result *source, res_error *err);
void res_id_map_deinit(res_id_map *map);

/* These copy a row that has not been copied yet. */
RES_MUST_USE res_status res_id_map_copy_stack(res_id_map *map, uint32_t id, res_error *err);
RES_MUST_USE res_status res_id_map_copy_labels(res_id_map *map, uint32_t id, res_error *err);
RES_MUST_USE res_status res_id_map_add_hidden_stack(res_id_map *map, res_error *err);

/* Copies the stacks of all of a run's sums. It reads the tables in order, which is much quicker
 * than following each stack, but it reads them whole, and it hides no frames. */
RES_MUST_USE res_status res_id_map_copy_sums(res_id_map *map, const res_run *run, res_error *err);

/* These replace an id of the source by the writer's. */

static inline RES_MUST_USE res_status res_id_map_translate_stack(res_id_map *map, uint32_t *id,
                                                                 res_error *err)
{
    if (*id && !map->stacks[*id])
        RES_TRY(res_id_map_copy_stack(map, *id, err));
    *id = map->stacks[*id];
    if (*id == RES_STACK_HIDDEN) {
        RES_TRY(res_id_map_add_hidden_stack(map, err));
        *id = map->hidden_stack;
    }
    return RES_OK;
}

static inline RES_MUST_USE res_status res_id_map_translate_labels(res_id_map *map, uint32_t *id,
                                                                  res_error *err)
{
    if (*id && !map->label_sets[*id])
        RES_TRY(res_id_map_copy_labels(map, *id, err));
    *id = map->label_sets[*id];
    return RES_OK;
}

RES_MUST_USE res_status res_id_map_translate_attachments(res_id_map *map, res_error *err);

#endif
