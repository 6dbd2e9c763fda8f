/* A profile's mappings, functions and locations, with drop_frames and keep_frames applied. */
#include "importers/pprof/pattern.h"
#include "importers/pprof/source.h"

#include "format_support/runs.h"
#include "support/text.h"

#include <inttypes.h>

enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_FIELD_END
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE,
    FUNCTION_START_LINE,
    FUNCTION_FIELD_END
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER, LINE_FIELD_END };

typedef struct known_mapping {
    uint64_t bias; /* an address less this is a file offset */
    uint32_t module;
} known_mapping;

typedef struct known_function {
    const char *file;
    uint32_t id; /* 0 if it has no name */
    bool is_dropped;
} known_function;

typedef struct symbol_reader {
    res_pprof_source *source;
    RES_VEC(known_mapping) mappings;
    RES_VEC(known_function) functions;
    res_map mapping_rows;
    res_map function_rows;
    RES_VEC(res_frame) frames;
    res_pool system_names;
    RES_VEC(const char *) first_names; /* of each system name */
    size_t repeated_names;
    size_t lone_names;
    bool has_id_zero;
    bool lacks_function_ids;
    res_pattern *drop; /* either may be NULL */
    res_pattern *keep;
} symbol_reader;

static void symbol_reader_deinit(symbol_reader *reader)
{
    res_vec_deinit(&reader->mappings);
    res_vec_deinit(&reader->functions);
    res_map_deinit(&reader->mapping_rows);
    res_map_deinit(&reader->function_rows);
    res_vec_deinit(&reader->frames);
    res_pool_deinit(&reader->system_names);
    res_vec_deinit(&reader->first_names);
    res_pattern_destroy(reader->drop);
    res_pattern_destroy(reader->keep);
}

static res_status fail_twice(const res_wire_field *field, const char *what, uint64_t id,
                             res_error *err)
{
    return res_wire_fail(&field->content, err, RES_E_CORRUPT, "a second %s has the id %" PRIu64,
                         what, id);
}

static res_status add_row(symbol_reader *reader, res_map *rows, const res_wire_field *field,
                          const char *what, uint64_t id, res_error *err)
{
    size_t row = rows->count;
    reader->has_id_zero |= id == 0;
    RES_TRY(res_map_put(rows, id, (uint32_t)row, err));
    return rows->count > row ? RES_OK : fail_twice(field, what, id, err);
}

/* ---- Mappings ---- */

static res_status add_mapping(void *context, const res_wire_field *field, res_error *err)
{
    symbol_reader *reader = context;
    uint64_t values[MAPPING_FIELD_END];
    res_module module = {RES_SIZE(res_module),
                         .flags = reader->mappings.count ? 0 : RES_MODULE_EXECUTABLE};
    RES_TRY(res_wire_read_flat(field, values, MAPPING_FIELD_END, err));
    RES_TRY(add_row(reader, &reader->mapping_rows, field, "mapping", values[MAPPING_ID], err));
    RES_TRY(res_pprof_text(reader->source, field, values[MAPPING_FILE], &module.path, err));
    RES_TRY(res_pprof_text(reader->source, field, values[MAPPING_BUILD_ID], &module.build_id, err));

    known_mapping mapping = {values[MAPPING_START] - values[MAPPING_OFFSET]};
    if (res_text_starts_with(module.path, RES_PPROF_KERNEL)) {
        module.flags = RES_MODULE_KERNEL;
        module.anchor = module.path + strlen(RES_PPROF_KERNEL);
        module.path = RES_PPROF_KERNEL;
        /* Converters of perf.data pass on the anchor's address in place of an offset. */
        if (values[MAPPING_OFFSET] > INT32_MAX && values[MAPPING_OFFSET] >= values[MAPPING_START])
            mapping.bias = values[MAPPING_OFFSET];
    }
    if (module.path[0] || module.build_id[0])
        RES_TRY(res_writer_add_module(reader->source->writer, &module, &mapping.module, err));
    return res_vec_push(&reader->mappings, mapping, err);
}

/* ---- drop_frames and keep_frames ---- */

static res_status compile_patterns(symbol_reader *reader, res_error *err)
{
    res_pprof_source *source = reader->source;
    const char *drop;
    const char *keep;
    res_error refusal;
    RES_TRY(res_pprof_field_text(source, PROFILE_DROP_FRAMES, &drop, err));
    RES_TRY(res_pprof_field_text(source, PROFILE_KEEP_FRAMES, &keep, err));
    if (!drop[0])
        return RES_OK;
    res_status status = res_pattern_compile(drop, &reader->drop, &refusal);
    if (status == RES_OK && keep[0])
        status = res_pattern_compile(keep, &reader->keep, &refusal);
    if (status == RES_OK)
        return RES_OK;
    if (status == RES_E_NO_MEMORY)
        return res_fail_memory(err);
    res_error_prefix(&refusal, "no frames are dropped, since %s_frames cannot be used",
                     reader->drop ? "keep" : "drop");
    res_pattern_destroy(RES_TAKE(reader->drop));
    return res_note_in_run(source->input, source->writer, source->run, err, "%s", refusal.message);
}

/* The length of a name before its parameters. */
static size_t bare_length(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    static const char call[] = "operator()";
    const char *at = name;
    while (*at && (*at != '(' || res_text_starts_with(at, anonymous))) {
        if (*at == '(')
            at += strlen(anonymous);
        else
            at += res_text_starts_with(at, call) ? strlen(call) : 1;
    }
    return (size_t)(at - name);
}

static res_status decide_drop(symbol_reader *reader, const char *name, bool *is_dropped,
                              res_error *err)
{
    if (!reader->drop)
        return RES_OK;
    /* The old PowerPC ABI puts a dot before a function's code. */
    name += name[0] == '.';
    size_t length = bare_length(name);
    bool is_kept = false;
    RES_TRY(res_pattern_match(reader->drop, name, length, is_dropped, err));
    if (*is_dropped && reader->keep)
        RES_TRY(res_pattern_match(reader->keep, name, length, &is_kept, err));
    *is_dropped &= !is_kept;
    return RES_OK;
}

/* Patterns that have had no effect yet go back out: names may be resolved later. Applied twice,
 * they could drop more than once. */
static res_status keep_patterns(const res_pprof_source *source, res_error *err)
{
    const char *text;
    if (source->has_cuts)
        return RES_OK;
    RES_TRY(res_pprof_field_text(source, PROFILE_DROP_FRAMES, &text, err));
    RES_TRY(res_pprof_keep(source, RES_PPROF_DROP_FRAMES, text, err));
    RES_TRY(res_pprof_field_text(source, PROFILE_KEEP_FRAMES, &text, err));
    return res_pprof_keep(source, RES_PPROF_KEEP_FRAMES, text, err);
}

/* ---- Functions ---- */

/* Reports tell functions apart by linkage name and pprof by name, so a system name that several
 * names share can serve only one of them. */
static res_status settle_names(symbol_reader *reader, res_function *function, res_error *err)
{
    if (!function->name[0])
        function->name = function->linkage_name;
    if (!function->linkage_name[0]) {
        reader->lone_names++;
        return RES_OK;
    }
    bool is_repeated = res_text_equals(function->name, function->linkage_name);
    reader->repeated_names += is_repeated;
    if (is_repeated) {
        function->linkage_name = "";
        return RES_OK;
    }
    RES_TRY(res_pool_intern_text(&reader->system_names, &function->linkage_name, err));
    uint32_t id = res_pool_entry_id(function->linkage_name);
    if (id == reader->first_names.count)
        return res_vec_push(&reader->first_names, function->name, err);
    if (!res_text_equals(reader->first_names.items[id], function->name))
        function->linkage_name = "";
    return RES_OK;
}

/* A .NET profiler has written no ids at all, and referred to functions by position. */
static res_status list_function(symbol_reader *reader, const res_wire_field *field, uint64_t id,
                                res_error *err)
{
    res_map *rows = &reader->function_rows;
    uint32_t row;
    if (!id && rows->count == 1 && res_map_get(rows, 0, &row)) {
        reader->lacks_function_ids = true;
        res_map_remove(rows, 0);
        RES_TRY(res_map_put(rows, 1, row, err));
    }
    if (!id && reader->lacks_function_ids)
        id = rows->count + 1;
    return add_row(reader, rows, field, "function", id, err);
}

static res_status add_function(void *context, const res_wire_field *field, res_error *err)
{
    symbol_reader *reader = context;
    const res_pprof_source *source = reader->source;
    uint64_t values[FUNCTION_FIELD_END];
    res_function function = {RES_SIZE(res_function)};
    RES_TRY(res_wire_read_flat(field, values, FUNCTION_FIELD_END, err));
    RES_TRY(list_function(reader, field, values[FUNCTION_ID], err));
    RES_TRY(res_pprof_text(source, field, values[FUNCTION_NAME], &function.name, err));
    RES_TRY(
        res_pprof_text(source, field, values[FUNCTION_SYSTEM_NAME], &function.linkage_name, err));
    RES_TRY(res_pprof_text(source, field, values[FUNCTION_FILE], &function.file, err));
    if (values[FUNCTION_START_LINE] <= UINT32_MAX)
        function.start_line = values[FUNCTION_START_LINE];
    RES_TRY(settle_names(reader, &function, err));

    known_function known = {function.file};
    if (function.name[0]) {
        RES_TRY(decide_drop(reader, function.name, &known.is_dropped, err));
        RES_TRY(res_writer_add_function(source->writer, &function, &known.id, err));
    }
    return res_vec_push(&reader->functions, known, err);
}

/* ---- Locations ---- */

/* Lines come innermost first. *kept_from is set to the frame after the last dropped one. */
static res_status add_line(symbol_reader *reader, const res_wire_field *field, size_t *kept_from,
                           res_error *err)
{
    uint64_t values[LINE_FIELD_END];
    uint32_t row;
    RES_TRY(res_wire_read_flat(field, values, LINE_FIELD_END, err));
    if (!res_map_get(&reader->function_rows, values[LINE_FUNCTION], &row)) {
        if (!values[LINE_FUNCTION])
            return RES_OK;
        return res_wire_fail(&field->content, err, RES_E_CORRUPT,
                             "a line refers to function %" PRIu64 ", which does not exist",
                             values[LINE_FUNCTION]);
    }
    const known_function *function = &reader->functions.items[row];
    if (!function->id)
        return RES_OK;
    if (reader->frames.count == RES_MAX_INLINE_DEPTH)
        return res_wire_fail(&field->content, err, RES_E_LIMIT,
                             "a location is past the limit of %u lines", RES_MAX_INLINE_DEPTH);
    if (function->is_dropped)
        *kept_from = reader->frames.count + 1;
    uint32_t line = values[LINE_NUMBER] <= INT32_MAX ? (uint32_t)values[LINE_NUMBER] : 0;
    return res_vec_push(&reader->frames, ((res_frame){function->file, function->id, line}), err);
}

/* pprof takes a mapping that does not exist for none. */
static res_location locate(const symbol_reader *reader, uint64_t mapping_id, uint64_t address)
{
    uint32_t row;
    known_mapping mapping = {0};
    if (res_map_get(&reader->mapping_rows, mapping_id, &row))
        mapping = reader->mappings.items[row];
    if (!address)
        return (res_location){0, mapping.module, RES_LOCATION_NO_ADDRESS};
    return (res_location){address - mapping.bias, mapping.module, 0};
}

static res_status list_location(symbol_reader *reader, const res_wire_field *field,
                                res_pprof_location known, res_error *err)
{
    res_pprof_source *source = reader->source;
    uint32_t row = (uint32_t)source->locations.count;
    if (res_pprof_find_location(source, known.source_id))
        return fail_twice(field, "location", known.source_id, err);
    if (known.source_id != row + 1)
        RES_TRY(res_map_put(&source->location_rows, known.source_id, row, err));
    reader->has_id_zero |= known.source_id == 0;
    source->has_cuts |= known.cut != CUT_NOTHING;
    return res_vec_push(&source->locations, known, err);
}

static res_status add_location(void *context, const res_wire_field *field, res_error *err)
{
    symbol_reader *reader = context;
    uint64_t values[LOCATION_LINE];
    size_t kept_from = 0;
    reader->frames.count = 0;
    RES_TRY(res_vec_reserve(&reader->frames, 1, err));
    RES_TRY(res_wire_read_flat(field, values, LOCATION_LINE, err));
    for (res_wire wire = field->content; res_wire_has_more(&wire);) {
        res_wire_field line;
        RES_TRY(res_wire_next(&wire, &line, err));
        if (line.number == LOCATION_LINE)
            RES_TRY(add_line(reader, &line, &kept_from, err));
    }

    res_pprof_location known = {values[LOCATION_ID]};
    if (kept_from)
        known.cut = kept_from == reader->frames.count ? CUT_LOCATION : CUT_CALLEES;
    if (known.cut == CUT_LOCATION)
        kept_from = 0;
    res_location location = locate(reader, values[LOCATION_MAPPING], values[LOCATION_ADDRESS]);
    RES_TRY(res_writer_add_location(reader->source->writer, &location,
                                    reader->frames.items + kept_from,
                                    reader->frames.count - kept_from, &known.id, err));
    return list_location(reader, field, known, err);
}

res_status res_pprof_read_symbols(res_pprof_source *source, res_error *err)
{
    RES_SCOPED(symbol_reader_deinit) symbol_reader reader = {source};
    source->locations.count = 0; /* the other side has read them too */
    res_map_deinit(&source->location_rows);
    RES_TRY(compile_patterns(&reader, err));
    RES_TRY(res_pprof_visit(source, PROFILE_MAPPING, add_mapping, &reader, err));
    RES_TRY(res_pprof_visit(source, PROFILE_FUNCTION, add_function, &reader, err));
    RES_TRY(res_pprof_visit(source, PROFILE_LOCATION, add_location, &reader, err));
    if (reader.has_id_zero)
        RES_TRY(res_note_in_run(source->input, source->writer, source->run, err, "%s",
                                reader.lacks_function_ids
                                    ? "its functions have the reserved id 0, which pprof refuses; "
                                      "they were numbered in their order"
                                    : "uses the reserved id 0, which pprof refuses; it was read "
                                      "like any other id"));
    RES_TRY(keep_patterns(source, err));
    return res_pprof_keep(source, RES_PPROF_NAMES,
                          reader.repeated_names > reader.lone_names ? RES_PPROF_NAMES_REPEATED
                                                                    : RES_PPROF_NAMES_VERBATIM,
                          err);
}
