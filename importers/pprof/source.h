/* A pprof profile on its way in. */
#ifndef IMPORTERS_PPROF_SOURCE_H
#define IMPORTERS_PPROF_SOURCE_H

#include "format_support/input.h"
#include "format_support/pprof_conventions.h"
#include "importers/pprof/wire.h"

#include "support/pool.h"

enum {
    RES_PPROF_MAX_ROWS = 1 << 22, /* strings, comments, mappings, functions or locations */
    RES_PPROF_MAX_DEPTH = 1 << 20,
    RES_PPROF_MAX_STACKS = 1 << 23 /* nodes of the call tree */
};

/* The fields of the message Profile in proto/pprof.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DROP_FRAMES,
    PROFILE_KEEP_FRAMES,
    PROFILE_TIME,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE,
    PROFILE_DOC_URL,
    PROFILE_FIELD_END
};

/* What drop_frames does to a stack that passes through a location. */
typedef enum res_pprof_cut { CUT_NOTHING, CUT_CALLEES, CUT_LOCATION } res_pprof_cut;

typedef struct res_pprof_location {
    uint64_t source_id;
    uint32_t id;
    res_pprof_cut cut;
} res_pprof_location;

typedef struct res_pprof_source {
    const res_input *input;
    res_writer *writer;
    uint32_t run;
    res_wire whole;
    /* Fields come in any order, so each kind is read in a pass of its own, over its stretch. */
    res_wire stretches[PROFILE_FIELD_END];
    res_wire_field last[PROFILE_FIELD_END];
    RES_VEC(const char *) strings;
    res_arena arena;

    bool has_two_sides; /* of which only `side` is read */
    res_side side;
    bool lacks_kernel;
    bool is_partial;

    uint32_t event_count;
    uint32_t count_column;   /* the one that holds numbers of samples, or RES_NOT_FOUND */
    uint32_t counted_column; /* the one that those samples were taken of, or RES_NOT_FOUND */

    RES_VEC(res_pprof_location) locations;
    res_map location_rows; /* those whose id is not their row plus 1 */
    bool has_cuts;
} res_pprof_source;

static inline res_wire res_pprof_wire_of(const res_input *input)
{
    return (res_wire){input->bytes, input->bytes, input->bytes + input->size};
}

/* Checks the profile's outermost fields, finds their stretches and reads the strings. */
RES_MUST_USE res_status res_pprof_survey(res_pprof_source *source, res_error *err);

void res_pprof_source_deinit(res_pprof_source *source);

typedef res_status res_pprof_visitor(void *context, const res_wire_field *field, res_error *err);

/* Visits every occurrence of one of the profile's fields. */
RES_MUST_USE res_status res_pprof_visit(const res_pprof_source *source, unsigned number,
                                        res_pprof_visitor *visit, void *context, res_error *err);

/* Looks up a string that `field` refers to. */
RES_MUST_USE res_status res_pprof_text(const res_pprof_source *source, const res_wire_field *field,
                                       uint64_t index, const char **text, res_error *err);

/* The text of one of the profile's own fields; "" if it is absent. */
RES_MUST_USE res_status res_pprof_field_text(const res_pprof_source *source, unsigned number,
                                             const char **text, res_error *err);

/* Adds a property to the run, unless `value` is empty. */
RES_MUST_USE res_status res_pprof_keep(const res_pprof_source *source, const char *key,
                                       const char *value, res_error *err);

/* Writes the modules, functions and locations, and fills `locations`. */
RES_MUST_USE res_status res_pprof_read_symbols(res_pprof_source *source, res_error *err);

/* NULL if the profile has no location of this id. */
static inline const res_pprof_location *res_pprof_find_location(const res_pprof_source *source,
                                                                uint64_t id)
{
    const res_pprof_location *rows = source->locations.items;
    uint32_t row;
    if (id - 1 < source->locations.count && rows[id - 1].source_id == id)
        return &rows[id - 1];
    return res_map_get(&source->location_rows, id, &row) ? &rows[row] : NULL;
}

/* Whether any sample has a value below 0 in `column`. */
RES_MUST_USE res_status res_pprof_has_negative(res_pprof_source *source, uint32_t column,
                                               bool *has_negative, res_error *err);

RES_MUST_USE res_status res_pprof_read_samples(res_pprof_source *source, res_error *err);

/* Sets has_two_sides if `pprof -diff_base` saved the profile. That labels the samples of the base,
 * and negates them. */
RES_MUST_USE res_status res_pprof_find_sides(res_pprof_source *source, res_error *err);

#endif
