#include "rreport/assembly_listing.h"

#include "support/event_choice.h"
#include "support/handles.h"
#include "support/text.h"

/* ---- The code at hand ---- */

res_status code_library_open(code_library *library, res_error *err)
{
    const res_result *result = library->r->result;
    RES_TRY(res_allocate(&library->obstacles, res_result_module_count(result), err));
    return code_store_load(&library->store, result, true, err);
}

void code_library_close(code_library *library)
{
    disassembler_close(&library->decoder);
    code_store_deinit(&library->store);
    free((void *)library->obstacles);
}

/* Code from a binary takes the way that embedded code took, so the two cannot differ. */
res_status code_library_fetch(code_library *library, const res_ids *locations, res_error *err)
{
    const report *r = library->r;
    const res_import_opts opts = input_import_opts(r->input, false);
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_SCOPED(res_result_close_scoped) res_result *fetched = NULL;
    RES_TRY(res_writer_create_in_memory(res_result_name(r->result), NULL, &writer, err));
    RES_TRY(code_store_fetch(&library->store, r->result, locations, &(code_origin){&opts}, writer,
                             library->obstacles, err));
    RES_TRY(res_writer_take_result(writer, &fetched, err));
    return code_store_load(&library->store, fetched, false, err);
}

/* ---- Locations ---- */

/* The symbol's outermost place in a location's chain, counted from outside; -1 if it has none. */
static int find_level(const res_catalog *catalog, uint32_t location, uint32_t symbol)
{
    size_t count;
    const res_frame *frames = res_catalog_frames(catalog, location, &count);
    for (size_t level = 0; level < count; level++) {
        if (frames[count - 1 - level].function == symbol)
            return (int)level;
    }
    return -1;
}

res_status assembly_locations(const res_catalog *catalog, uint32_t symbol, res_ids *locations,
                              res_error *err)
{
    for (uint32_t id = 0; id < res_result_location_count(res_catalog_result(catalog)); id++) {
        if (find_level(catalog, id, symbol) >= 0)
            RES_TRY(res_vec_push(locations, id, err));
    }
    return RES_OK;
}

res_status assembly_weigh_functions(const res_catalog *catalog, uint32_t event, double **heat,
                                    res_error *err)
{
    const res_stack *stacks = res_result_stacks(res_catalog_result(catalog));
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(catalog, event, &sums, err));
    RES_TRY(res_allocate(heat, res_catalog_symbol_count(catalog), err));
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, NULL));) {
        size_t count;
        const res_frame *frames = res_catalog_frames(catalog, stacks[sum->stack].location, &count);
        (*heat)[frames[count - 1].function] += sum->stack ? (double)sum->value : 0;
    }
    return RES_OK;
}

typedef struct placed_location {
    uint32_t id;
    const res_module *module;
    const code_piece *piece; /* NULL if its code is missing */
    const char *obstacle;    /* and then why */
    uint64_t offset;
} placed_location;

static placed_location place_location(const code_library *library, uint32_t id)
{
    const res_result *result = library->r->result;
    const res_location *location = res_result_location(result, id);
    placed_location place = {id, res_result_module(result, location->module),
                             code_store_find(&library->store, result, id)};
    if (!code_offset_of(location, &place.offset))
        place.obstacle = "the input has no addresses";
    else if (place.piece && place.piece->is_disputed)
        place.obstacle = "the runs are of different builds, which have no build ids";
    else if (!place.piece && !(place.obstacle = library->obstacles[location->module]))
        place.obstacle = "the address lies in no known function";
    place.piece = place.obstacle ? NULL : place.piece;
    return place;
}

static int compare_builds(const placed_location *a, const placed_location *b)
{
    return strcmp(code_build_name(a->module), code_build_name(b->module));
}

/* Those without code come last in their build. */
static int by_build_then_piece(const void *left, const void *right)
{
    const placed_location *a = left;
    const placed_location *b = right;
    int order = compare_builds(a, b);
    if (order || !a->piece != !b->piece)
        return order ? order : RES_COMPARE(!a->piece, !b->piece);
    return a->piece ? RES_COMPARE(a->piece->file_offset, b->piece->file_offset)
                    : strcmp(a->obstacle, b->obstacle);
}

/* ---- Rows ---- */

void assembly_listing_deinit(assembly_listing *listing)
{
    res_vec_deinit(&listing->rows);
    for (size_t i = 0; i < listing->builds.count; i++)
        res_vec_deinit(&listing->builds.items[i].runs);
    res_vec_deinit(&listing->builds);
    res_vec_deinit(&listing->charges);
    res_arena_deinit(&listing->texts);
    *listing = (assembly_listing){0};
}

const code_frame *code_frame_outermost(const code_frame *frame)
{
    while (frame->caller)
        frame = frame->caller;
    return frame;
}

/* The locations of one piece, and what they say of the function there. */
typedef struct piece_visit {
    const placed_location *places;
    size_t count;
    const char *name;
    const char *recorded_name; /* as the binary spells it */
    bool is_whole;             /* the function is the piece's own */
    instruction_list code;
    res_ids sampled;
} piece_visit;

static void piece_visit_deinit(piece_visit *visit)
{
    res_vec_deinit(&visit->code);
    res_vec_deinit(&visit->sampled);
}

static res_status survey_piece(piece_visit *visit, const report *r, uint32_t symbol, res_error *err)
{
    for (const placed_location *place = visit->places; place < visit->places + visit->count;
         place++) {
        size_t count;
        const res_frame *frames = res_result_frames(r->result, place->id, &count);
        size_t level = (size_t)find_level(r->catalog, place->id, symbol);
        visit->is_whole |= level == 0;
        if (level < count)
            visit->recorded_name =
                res_result_function(r->result, frames[count - 1 - level].function)->name;
        if (!(res_result_location(r->result, place->id)->flags & RES_LOCATION_RETURN))
            RES_TRY(res_vec_push(&visit->sampled,
                                 (uint32_t)(place->offset - place->piece->file_offset), err));
    }
    return RES_OK;
}

/* A function may be inlined into itself, or into a clone of itself. The innermost copy counts. */
static const code_frame *find_own_frame(const piece_visit *visit, const code_frame *frame)
{
    for (; frame; frame = frame->caller) {
        if (res_text_equals(frame->function, visit->name) ||
            res_text_equals(frame->function, visit->recorded_name) ||
            (visit->is_whole && !frame->caller))
            return frame;
    }
    return NULL;
}

static uint32_t index_of(const piece_visit *visit, const placed_location *place)
{
    return instructions_find(&visit->code,
                             place->offset - place->piece->file_offset + place->piece->address);
}

/* `row_of` is indexed as the piece's instructions are. */
static void renumber(instruction *code, const uint32_t *row_of, const instruction *all)
{
    if (code->target_index != RES_NOT_FOUND)
        code->target_index = row_of[code->target_index];
    /* A loop of the function around an inlined one is not that one's. */
    if (code->loop != RES_NOT_FOUND)
        code->loop = row_of[all[code->loop].target_index] == RES_NOT_FOUND ? RES_NOT_FOUND
                                                                           : row_of[code->loop];
}

static res_status add_piece(assembly_listing *listing, code_library *library, uint32_t symbol,
                            const placed_location *places, size_t count, res_error *err)
{
    const char *name = res_catalog_symbol(library->r->catalog, symbol)->name;
    RES_SCOPED(piece_visit_deinit) piece_visit visit = {places, count, name, name};
    RES_AUTO_FREE uint32_t *row_of = NULL;
    RES_TRY(survey_piece(&visit, library->r, symbol, err));
    RES_TRY(instructions_decode(&visit.code, &library->decoder, places->piece, &visit.sampled,
                                &listing->texts, err));
    RES_TRY(res_allocate(&row_of, visit.code.count, err));
    for (size_t i = 0; i < count; i++)
        row_of[index_of(&visit, &places[i])] = 1;
    size_t first_row = listing->rows.count;
    for (size_t i = 0; i < visit.code.count; i++) {
        const instruction *code = &visit.code.items[i];
        assembly_row row = {*code, places->piece, find_own_frame(&visit, code->frame),
                            i == 0 || row_of[i - 1] == RES_NOT_FOUND};
        row_of[i] = row.own || row_of[i] ? (uint32_t)listing->rows.count : RES_NOT_FOUND;
        if (row_of[i] == RES_NOT_FOUND)
            continue;
        RES_TRY(res_vec_push(&listing->rows, row, err));
        listing->builds.items[listing->builds.count - 1].has_undecoded |= code->is_undecoded;
    }
    for (size_t row = first_row; row < listing->rows.count; row++)
        renumber(&listing->rows.items[row].code, row_of, visit.code.items);
    for (size_t i = 0; i < count; i++)
        RES_TRY(res_vec_push(&listing->charges,
                             ((row_charge){places[i].id, row_of[index_of(&visit, &places[i])]}),
                             err));
    listing->has_code = true;
    return RES_OK;
}

static res_status add_missing(assembly_listing *listing, const placed_location *places,
                              size_t count, res_error *err)
{
    assembly_row row = {
        {.text = res_arena_printf(&listing->texts, "(no code: %s)", places->obstacle),
         .target_index = RES_NOT_FOUND,
         .loop = RES_NOT_FOUND},
        .follows_gap = true};
    if (!row.code.text)
        return res_fail_memory(err);
    listing->obstacle = places->obstacle;
    for (size_t i = 0; i < count; i++)
        RES_TRY(res_vec_push(&listing->charges,
                             ((row_charge){places[i].id, (uint32_t)listing->rows.count}), err));
    return res_vec_push(&listing->rows, row, err);
}

/* ---- Builds ---- */

/* Gives each stack the build of its innermost frame that lies in one, plus one. */
static res_status find_builds_of_stacks(const assembly_listing *listing, const res_result *result,
                                        uint32_t **of_stack, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool names = {0};
    RES_AUTO_FREE uint32_t *of_module = NULL;
    uint32_t id;
    for (size_t i = 0; i < listing->builds.count; i++) {
        const char *name = code_build_name(listing->builds.items[i].module);
        RES_TRY(res_pool_intern(&names, name, strlen(name), &id, err));
    }
    RES_TRY(res_allocate(&of_module, res_result_module_count(result), err));
    for (uint32_t i = 0; i < res_result_module_count(result); i++) {
        const char *name = code_build_name(res_result_module(result, i));
        of_module[i] = res_pool_find(&names, name, strlen(name), &id) ? id + 1 : 0;
    }
    const res_stack *stacks = res_result_stacks(result);
    RES_TRY(res_allocate(of_stack, res_result_stack_count(result), err));
    for (uint32_t i = 1; i < res_result_stack_count(result); i++) {
        uint32_t build = of_module[res_result_location(result, stacks[i].location)->module];
        (*of_stack)[i] = build ? build : (*of_stack)[stacks[i].parent];
    }
    return RES_OK;
}

static res_status find_runs(assembly_listing *listing, const report *r, res_error *err)
{
    RES_AUTO_FREE uint32_t *builds = NULL;
    RES_TRY(find_builds_of_stacks(listing, r->result, &builds, err));
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(r->result, i)); i++) {
        size_t met = 0;
        for (uint32_t event = 0; event < res_run_event_count(run); event++) {
            size_t count;
            for (const res_sum *sum = res_run_sums(run, event, &count); count--; sum++) {
                uint32_t build = builds[sum->stack];
                res_ids *runs = build ? &listing->builds.items[build - 1].runs : NULL;
                if (!runs || (runs->count && runs->items[runs->count - 1] == i))
                    continue;
                RES_TRY(res_vec_push(runs, i, err));
                listing->has_shared_run |= ++met > 1 && res_run_weight(run) > 1;
            }
        }
    }
    return RES_OK;
}

res_status assembly_listing_init(assembly_listing *listing, code_library *library, uint32_t symbol,
                                 const res_ids *locations, res_error *err)
{
    RES_AUTO_FREE placed_location *places = NULL;
    size_t count = locations->count;
    RES_TRY(res_allocate(&places, count, err));
    for (size_t i = 0; i < count; i++)
        places[i] = place_location(library, locations->items[i]);
    qsort(places, count, sizeof *places, by_build_then_piece);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const placed_location *place = &places[first];
        while (end < count && by_build_then_piece(place, &places[end]) == 0)
            end++;
        if (first == 0 || compare_builds(place - 1, place))
            RES_TRY(res_vec_push(&listing->builds,
                                 ((assembly_build){place->module, (uint32_t)listing->rows.count}),
                                 err));
        RES_TRY(place->piece ? add_piece(listing, library, symbol, place, end - first, err)
                             : add_missing(listing, place, end - first, err));
        listing->builds.items[listing->builds.count - 1].end_row = (uint32_t)listing->rows.count;
    }
    return listing->builds.count > 1 ? find_runs(listing, library->r, err) : RES_OK;
}

/* ---- What the views share ---- */

uint64_t assembly_run_count(const assembly_listing *listing, size_t build,
                            const res_catalog *catalog, uint32_t event)
{
    if (listing->builds.count == 1)
        return res_catalog_event(catalog, event)->run_count;
    const res_ids *runs = &listing->builds.items[build].runs;
    uint64_t count = 0;
    size_t next = 0;
    for (res_run_sources at = {0}; res_next_run_sources(catalog, event, &at);) {
        while (next < runs->count && runs->items[next] < at.items->run)
            next++;
        count += next < runs->count && runs->items[next] == at.items->run ? at.run_count : 0;
    }
    return count;
}

void assembly_warnings(const assembly_listing *listing, const report *r,
                       const char *warnings[ASSEMBLY_MOST_WARNINGS + 1])
{
    bool lacks_id = false;
    bool has_undecoded = false;
    for (size_t i = 0; i < listing->builds.count; i++) {
        lacks_id |= !*listing->builds.items[i].module->build_id &&
                    assembly_run_count(listing, i, r->catalog, r->event) > 1;
        has_undecoded |= listing->builds.items[i].has_undecoded;
    }
    if (listing->builds.count > 1)
        *warnings++ = "The function ran in several builds. Each is listed apart, for its own runs.";
    if (listing->has_shared_run)
        *warnings++ = "A collapsed run holds several of them, and counts in full for each.";
    if (lacks_id)
        *warnings++ = "The binary has no build id, so nothing shows that all runs had this code.";
    if (has_undecoded)
        *warnings++ = "Some bytes could not be decoded. They are shown as such, up to the next "
                      "address that is known to begin an instruction.";
    *warnings = NULL;
}

const char *assembly_flow_mark(const assembly_row *row)
{
    const instruction *code = &row->code;
    if (code->flow == FLOW_ON)
        return "";
    if (code->flow == FLOW_RETURN)
        return "\u2190";
    if (code->flow == FLOW_CALL || !code->has_target ||
        code->target - row->piece->address >= row->piece->size)
        return "\u2192";
    return code->target > code->address ? "\u2193" : "\u2191";
}
