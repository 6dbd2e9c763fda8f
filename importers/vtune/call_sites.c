#include "importers/vtune/call_sites.h"

#include "format_support/text/records.h"
#include "support/text.h"

/* The values of dd_function_instance.type that are no real function. */
enum { INLINED = 1, LOOP = 2 };

/* What a row of dd_code_location says. */
typedef struct res_vtune_place {
    res_text_frame frame;
    bool is_loop;
} res_vtune_place;

res_status res_vtune_call_sites_init(res_vtune_call_sites *sites, res_vtune_db *db,
                                     res_writer *writer, res_error *err)
{
    *sites = (res_vtune_call_sites){db, writer};
    /* Not parent_raw, which leaves frames out. */
    sites->sites = res_vtune_table_open(db, "dd_callsite", "parent code_loc");
    sites->locations = res_vtune_table_open(db, "dd_code_location", "func_range mod_seg ?src_loc");
    sites->ranges = res_vtune_table_open(db, "dd_function_range", "func_inst");
    sites->instances = res_vtune_table_open(db, "dd_function_instance", "function ?type");
    sites->functions =
        res_vtune_table_open(db, "dd_function", "name ?full_name ?mangled_name ?src_file");
    sites->lines = res_vtune_table_open(db, "dd_source_location", "src_file line");
    sites->files = res_vtune_table_open(db, "dd_source_file", "name ?path");
    sites->segments = res_vtune_table_open(db, "dd_module_segment", "mod_file");
    sites->modules = res_vtune_table_open(db, "dd_module_file", "bin_name ?bin_path");
    RES_TRY(res_vtune_db_check(db, err));
    if (!sites->sites || !sites->locations || !sites->ranges || !sites->instances ||
        !sites->functions)
        return res_fail(err, RES_E_FORMAT,
                        "it is an SQLite database, but not VTune's: it lacks the table dd_callsite "
                        "or those of its functions");
    res_vtune_table *processes = res_vtune_table_open(db, "dd_process", "?name");
    while (res_vtune_table_next(processes)) {
        const char *name = res_vtune_table_text(processes, "name");
        RES_TRY(res_pool_intern_text(&sites->programs, &name, err));
    }
    return RES_OK;
}

void res_vtune_call_sites_deinit(res_vtune_call_sites *sites)
{
    res_pool_deinit(&sites->texts);
    res_pool_deinit(&sites->programs);
    res_vec_deinit(&sites->places);
    res_map_deinit(&sites->place_of_location);
    res_map_deinit(&sites->stack_of_site);
    res_vec_deinit(&sites->frames);
    res_vec_deinit(&sites->frame_sites);
}

static bool follow(res_vtune_table *from, const char *column, res_vtune_table *to)
{
    return res_vtune_table_seek(to, res_vtune_table_number(from, column));
}

/* The path, unless it is absent or one of Windows, of which reports could not tell the name. */
static const char *path_or_name(const char *path, const char *name)
{
    return res_text_equals(res_base_name(path), name) ? path : name;
}

static res_status read_file(res_vtune_call_sites *sites, res_vtune_table *from, const char **path,
                            res_error *err)
{
    follow(from, "src_file", sites->files);
    *path = path_or_name(res_vtune_table_text(sites->files, "path"),
                         res_vtune_table_text(sites->files, "name"));
    return res_pool_intern_text(&sites->texts, path, err);
}

static res_status read_module(res_vtune_call_sites *sites, res_text_frame *frame, res_error *err)
{
    follow(sites->locations, "mod_seg", sites->segments);
    follow(sites->segments, "mod_file", sites->modules);
    const char *name = res_vtune_table_text(sites->modules, "bin_name");
    frame->module_name = path_or_name(res_vtune_table_text(sites->modules, "bin_path"), name);
    uint32_t program;
    bool is_program = res_pool_find(&sites->programs, name, strlen(name), &program);
    RES_TRY(res_pool_intern_text(&sites->texts, &frame->module_name, err));
    return res_add_text_module(sites->writer, frame->module_name, NULL,
                               is_program ? RES_MODULE_EXECUTABLE : 0, &frame->module, err);
}

static res_status read_function(res_vtune_call_sites *sites, res_text_frame *frame, res_error *err)
{
    frame->name = res_vtune_table_text(sites->functions, "name");
    /* The symbol matches other tools' recordings. Without one, the full name has the parameters
     * that keep overloads apart. */
    const char *linkage = res_vtune_table_text(sites->functions, "mangled_name");
    if (!res_text_starts_with(linkage, "_Z"))
        linkage = res_vtune_table_text(sites->functions, "full_name");
    frame->linkage_name = res_text_equals(linkage, frame->name) ? "" : linkage;
    RES_TRY(res_pool_intern_text(&sites->texts, &frame->name, err));
    RES_TRY(res_pool_intern_text(&sites->texts, &frame->linkage_name, err));
    RES_TRY(read_file(sites, sites->functions, &frame->function_file, err));
    frame->is_local = *frame->function_file != '\0';
    return RES_OK;
}

static res_status find_place(res_vtune_call_sites *sites, int64_t location, res_vtune_place *place,
                             res_error *err)
{
    uint32_t index;
    if (res_map_get(&sites->place_of_location, (uint64_t)location, &index)) {
        *place = sites->places.items[index];
        return RES_OK;
    }
    res_vtune_table_seek(sites->locations, location);
    follow(sites->locations, "func_range", sites->ranges);
    follow(sites->ranges, "func_inst", sites->instances);
    follow(sites->instances, "function", sites->functions);
    follow(sites->locations, "src_loc", sites->lines);
    int64_t type = res_vtune_table_number(sites->instances, "type");
    int64_t line = res_vtune_table_number(sites->lines, "line");
    *place = (res_vtune_place){{.is_inlined = type == INLINED,
                                .line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0},
                               .is_loop = type == LOOP};
    RES_TRY(read_file(sites, sites->lines, &place->frame.file, err));
    RES_TRY(read_module(sites, &place->frame, err));
    if (!place->is_loop)
        RES_TRY(read_function(sites, &place->frame, err));
    RES_TRY(res_map_put(&sites->place_of_location, (uint64_t)location,
                        (uint32_t)sites->places.count, err));
    return res_vec_push(&sites->places, *place, err);
}

/* A loop is a call site of its own below its function. The function takes the innermost loop's
 * line, which is where the code was. Gives the call site above the function. */
static res_status push_frame(res_vtune_call_sites *sites, int64_t *site, uint32_t *depth,
                             res_error *err)
{
    res_vtune_place innermost = {0};
    res_vtune_place place = {0};
    RES_TRY(res_vec_push(&sites->frame_sites, *site, err));
    do {
        /* A row takes more than a byte, so a small file's circle shows early. */
        if (++*depth > RES_MAX_LIST_ITEMS || *depth > sites->db->input->size)
            return res_fail(err, RES_E_LIMIT,
                            "table dd_callsite, row %" PRId64 ": its callers form a circle, or are "
                            "more than the limit of %u",
                            sites->frame_sites.items[0], RES_MAX_LIST_ITEMS);
        res_vtune_table_seek(sites->sites, *site);
        *site = res_vtune_table_number(sites->sites, "parent");
        RES_TRY(find_place(sites, res_vtune_table_number(sites->sites, "code_loc"), &place, err));
        if (!innermost.frame.line)
            innermost = place;
    } while (place.is_loop && *site >= 0);
    place.frame.file = innermost.frame.file;
    place.frame.line = innermost.frame.line;
    return res_vec_push(&sites->frames, place.frame, err);
}

static void reverse(res_text_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        res_text_frame frame = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = frame;
    }
}

res_status res_vtune_stack(res_vtune_call_sites *sites, int64_t site, uint32_t *stack,
                           res_error *err)
{
    res_text_frames *frames = &sites->frames;
    frames->count = sites->frame_sites.count = 0;
    *stack = 0;
    /* Inlined code shares a location with its holder, so a known stack cannot end the walk there.
     */
    bool needs_holder = false;
    for (uint32_t depth = 0; site >= 0 && (needs_holder || !res_map_get(&sites->stack_of_site,
                                                                        (uint64_t)site, stack));) {
        RES_TRY(push_frame(sites, &site, &depth, err));
        needs_holder = frames->items[frames->count - 1].is_inlined;
    }
    for (size_t end = frames->count; end > 0;) {
        size_t first = end - 1;
        while (first > 0 && frames->items[first - 1].is_inlined)
            first--;
        reverse(frames->items + first, end - first);
        RES_TRY(res_add_text_frames(sites->writer, frames->items + first, end - first, stack, err));
        RES_TRY(res_map_put(&sites->stack_of_site, (uint64_t)sites->frame_sites.items[first],
                            *stack, err));
        end = first;
    }
    return RES_OK;
}
