/* A profile's mappings, locations and functions. */
#include "exporters/pprof/profile.h"

#include "support/text.h"

enum { PAGE_MASK = 0xfff, FIRST_ADDRESS = 0x400000 };

/* The stretch of a module that the samples touch. */
typedef struct mapped_module {
    Pprof__Mapping mapping;
    uint64_t lowest_offset;
    uint64_t highest_offset;
    uint32_t location_count;
} mapped_module;

typedef struct symbol_writer {
    res_pprof_profile *profile;
    mapped_module *modules;
    uint64_t mapping_count;
    uint64_t next_address;
    bool repeats_names;
    res_map function_ids; /* by function and file, since pprof's lines have no file */
    RES_VEC(Pprof__Line) lines;
    RES_VEC(Pprof__Line *) line_pointers;
} symbol_writer;

static void symbol_writer_deinit(symbol_writer *writer)
{
    free(writer->modules);
    res_map_deinit(&writer->function_ids);
    res_vec_deinit(&writer->lines);
    res_vec_deinit(&writer->line_pointers);
}

/* pprof looks an address up as it stands, so a return address must point into the call. */
static uint64_t call_offset(const res_location *location)
{
    return location->file_offset -
           ((location->flags & RES_LOCATION_RETURN) && location->file_offset);
}

/* ---- Mappings ---- */

static void note_location(symbol_writer *writer, uint32_t id)
{
    const res_pprof_profile *profile = writer->profile;
    const res_location *location = res_result_location(profile->result, id);
    mapped_module *module = &writer->modules[location->module];
    uint64_t offset = call_offset(location);
    if (!module->location_count++ || offset < module->lowest_offset)
        module->lowest_offset = offset;
    if (offset > module->highest_offset)
        module->highest_offset = offset;

    size_t count;
    const res_frame *frames = res_result_frames(profile->result, id, &count);
    if (!count)
        return;
    module->mapping.has_functions = true;
    module->mapping.has_filenames |= frames[0].file[0] != '\0';
    module->mapping.has_line_numbers |= frames[0].line != 0;
    module->mapping.has_inline_frames |=
        (count > 1 || frames[0].line) && !(profile->opts->flags & RES_EXPORT_NO_INLINE);
}

/* Of several programs, such as a shell and what it starts, the one that most code ran in. */
static uint32_t find_main_program(const symbol_writer *writer)
{
    const res_result *result = writer->profile->result;
    uint32_t best = 0;
    for (uint32_t id = 1; id < res_result_module_count(result); id++) {
        if ((res_result_module(result, id)->flags & RES_MODULE_EXECUTABLE) &&
            (!best || writer->modules[id].location_count > writer->modules[best].location_count))
            best = id;
    }
    return best;
}

/* A result has no run-time addresses, so mappings are laid out a page apart. */
static void place(symbol_writer *writer, mapped_module *module)
{
    Pprof__Mapping *mapping = &module->mapping;
    mapping->file_offset = module->lowest_offset & ~(uint64_t)PAGE_MASK;
    uint64_t span = (module->highest_offset | PAGE_MASK) - mapping->file_offset;
    if (span < (UINT64_MAX - writer->next_address) / 4 && writer->next_address < INT64_MAX) {
        mapping->memory_start = writer->next_address;
        mapping->memory_limit = mapping->memory_start + span + 1;
        writer->next_address = mapping->memory_limit + PAGE_MASK + 1;
    } else {
        /* These are no offsets into any real file, and only overlapping can keep them. */
        mapping->memory_start = mapping->file_offset;
        mapping->memory_limit = UINT64_MAX;
    }
}

static res_status write_mapping(symbol_writer *writer, uint32_t id, res_error *err)
{
    res_pprof_profile *profile = writer->profile;
    const res_module *module = res_result_module(profile->result, id);
    Pprof__Mapping *mapping = &writer->modules[id].mapping;
    mapping->id = ++writer->mapping_count;
    place(writer, &writer->modules[id]);
    /* As in perf, the kernel's name ends in its anchor. */
    const char *anchor = res_text_equals(module->path, RES_PPROF_KERNEL) ? module->anchor : "";
    const char *path = res_arena_printf(&profile->arena, "%s%s", module->path, anchor);
    if (!path)
        return res_fail_memory(err);
    RES_TRY(res_pprof_stream_text(&profile->stream, path, &mapping->filename, err));
    RES_TRY(res_pprof_stream_text(&profile->stream, module->build_id, &mapping->build_id, err));
    return res_pprof_stream_append(&profile->stream, mapping, mapping, err);
}

static res_status write_mappings(symbol_writer *writer, res_error *err)
{
    const res_pprof_profile *profile = writer->profile;
    uint32_t module_count = res_result_module_count(profile->result);
    RES_TRY(res_allocate(&writer->modules, module_count, err));
    for (uint32_t id = 0; id < module_count; id++)
        pprof__mapping__init(&writer->modules[id].mapping);
    for (uint32_t id = 0; id < profile->location_ids.count - 1; id++) {
        if (profile->location_ids.items[id])
            note_location(writer, id);
    }

    uint32_t main_program = find_main_program(writer);
    if (main_program)
        RES_TRY(write_mapping(writer, main_program, err));
    for (uint32_t id = 1; id < module_count; id++) {
        if (id != main_program && writer->modules[id].location_count)
            RES_TRY(write_mapping(writer, id, err));
    }
    return RES_OK;
}

/* ---- Functions and locations ---- */

static res_function describe(const res_pprof_profile *profile, uint32_t function)
{
    if (profile->is_returning)
        return *res_result_function(profile->result, function);
    const res_symbol *symbol = res_catalog_symbol(profile->catalog, function);
    return (res_function){.name = symbol->name,
                          .linkage_name = symbol->linkage_name,
                          .file = symbol->file,
                          .start_line = symbol->start_line};
}

static res_status intern_function(symbol_writer *writer, const res_frame *frame, uint32_t *id,
                                  res_error *err)
{
    res_pprof_stream *stream = &writer->profile->stream;
    res_function function = describe(writer->profile, frame->function);
    const char *file = frame->file[0] || frame->line ? frame->file : function.file;
    Pprof__Function encoded = PPROF__FUNCTION__INIT;
    RES_TRY(res_pprof_stream_text(stream, file, &encoded.filename, err));
    uint64_t key = res_pair_key(frame->function, (uint32_t)encoded.filename);
    if (res_map_get(&writer->function_ids, key, id))
        return RES_OK;
    encoded.id = *id = (uint32_t)writer->function_ids.count + 1;
    RES_TRY(res_map_put(&writer->function_ids, key, *id, err));

    RES_TRY(res_pprof_stream_text(stream, function.name, &encoded.name, err));
    RES_TRY(res_pprof_stream_text(stream, function.linkage_name, &encoded.system_name, err));
    /* pprof cuts parameters and template arguments from a name that equals its system name,
     * which folds different functions together. */
    if (!encoded.system_name || encoded.system_name == encoded.name)
        encoded.system_name = writer->repeats_names ? encoded.name : 0;
    if (res_text_equals(file, function.file))
        encoded.start_line = (int64_t)function.start_line;
    return res_pprof_stream_append(stream, function, &encoded, err);
}

static res_status write_location(symbol_writer *writer, Pprof__Location *location,
                                 const res_frame *frames, size_t count, res_error *err)
{
    RES_TRY(res_vec_extend(&writer->lines, count, err));
    RES_TRY(res_vec_extend(&writer->line_pointers, count, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t function;
        Pprof__Line *line = writer->line_pointers.items[i] = &writer->lines.items[i];
        RES_TRY(intern_function(writer, &frames[i], &function, err));
        pprof__line__init(line);
        line->function_id = function;
        line->line = frames[i].line;
    }
    location->line = writer->line_pointers.items;
    location->n_line = count;
    return res_pprof_stream_append(&writer->profile->stream, location, location, err);
}

static const res_frame *frames_of(const res_pprof_profile *profile, uint32_t id, size_t *count)
{
    const res_frame *frames = res_result_frames(profile->result, id, count);
    if (profile->is_returning) {
        if (*count > 1 && (profile->opts->flags & RES_EXPORT_NO_INLINE)) {
            frames += *count - 1;
            *count = 1;
        }
        return frames;
    }
    /* Without lines, pprof names a location after its file, as reports do, and may yet resolve
     * it. What is no file, such as [unknown] or [vdso], it would name otherwise. */
    uint32_t module = res_result_location(profile->result, id)->module;
    if (!*count && module && res_module_name(res_result_module(profile->result, module))[0] != '[')
        return NULL;
    return res_catalog_frames(profile->catalog, id, count);
}

static res_status write_known_location(symbol_writer *writer, uint32_t id, res_error *err)
{
    const res_location *location = res_result_location(writer->profile->result, id);
    const Pprof__Mapping *mapping = &writer->modules[location->module].mapping;
    Pprof__Location encoded = PPROF__LOCATION__INIT;
    encoded.id = writer->profile->location_ids.items[id];
    encoded.mapping_id = mapping->id;
    if (!(location->flags & RES_LOCATION_NO_ADDRESS))
        encoded.address = call_offset(location) - mapping->file_offset + mapping->memory_start;
    size_t count;
    const res_frame *frames = frames_of(writer->profile, id, &count);
    return write_location(writer, &encoded, frames, count, err);
}

res_status res_pprof_write_symbols(res_pprof_profile *profile, res_error *err)
{
    RES_SCOPED(symbol_writer_deinit) symbol_writer writer = {profile};
    writer.next_address = FIRST_ADDRESS;
    writer.repeats_names = profile->is_returning &&
                           res_text_equals(res_run_value(profile->runs.items[0], RES_PPROF_NAMES),
                                           RES_PPROF_NAMES_REPEATED);
    RES_TRY(write_mappings(&writer, err));

    const res_ids *ids = &profile->location_ids;
    for (uint32_t id = 0; id < ids->count - 1; id++) {
        if (ids->items[id])
            RES_TRY(write_known_location(&writer, id, err));
    }
    Pprof__Location no_stack = PPROF__LOCATION__INIT;
    res_frame unknown = {"", res_catalog_unknown_symbol(profile->catalog)};
    no_stack.id = ids->items[ids->count - 1];
    return no_stack.id ? write_location(&writer, &no_stack, &unknown, 1, err) : RES_OK;
}
