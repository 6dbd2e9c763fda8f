/* The page's instructions: those of the hottest functions, as far as there is room. */
#include "rreport/html.h"

#include "rreport/assembly_listing.h"
#include "rreport/html_packed.h"
#include "support/handles.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_FUNCTIONS = 200, MOST_ROWS = 40000 };

/* The kinds of row. script/report/instructions.js unpacks them. */
enum { GOES_ON, STARTS_PIECE, HAS_NO_CODE, KIND_COUNT };

typedef struct hot_function {
    uint32_t symbol;
    double share; /* the largest of any event */
    res_ids locations;
} hot_function;

typedef struct code_writer {
    page *p;
    const report *r;
    code_library library;
    RES_VEC(hot_function) functions;
    row_figures figures; /* a row for each location of those functions */
    uint32_t *row_of_location;
    res_pool texts;
    res_pool frames; /* of four numbers each, as the page has them */
    size_t row_count;
} code_writer;

static void code_writer_deinit(code_writer *w)
{
    for (size_t i = 0; i < w->functions.count; i++)
        res_vec_deinit(&w->functions.items[i].locations);
    res_vec_deinit(&w->functions);
    row_figures_deinit(&w->figures);
    free(w->row_of_location);
    res_pool_deinit(&w->texts);
    res_pool_deinit(&w->frames);
    code_library_close(&w->library);
}

/* ---- Which functions ---- */

static res_status weigh_event(const res_catalog *catalog, uint32_t event, double *shares,
                              res_error *err)
{
    RES_AUTO_FREE double *heat = NULL;
    RES_TRY(assembly_weigh_functions(catalog, event, &heat, err));
    double whole = 0;
    for (uint32_t i = 0; i < res_catalog_symbol_count(catalog); i++)
        whole += heat[i];
    for (uint32_t i = 0; whole && i < res_catalog_symbol_count(catalog); i++)
        shares[i] = fmax(shares[i], fabs(heat[i] / whole));
    return RES_OK;
}

static int by_falling_share(const void *left, const void *right)
{
    const hot_function *a = left;
    const hot_function *b = right;
    int order = RES_COMPARE(b->share, a->share);
    return order ? order : RES_COMPARE(a->symbol, b->symbol);
}

static res_status choose_functions(code_writer *w, res_error *err)
{
    const res_catalog *catalog = w->r->catalog;
    RES_AUTO_FREE double *shares = NULL;
    RES_TRY(res_allocate(&shares, res_catalog_symbol_count(catalog), err));
    for (uint32_t event = 0; event < res_catalog_event_count(catalog); event++)
        RES_TRY(weigh_event(catalog, event, shares, err));
    for (uint32_t i = 0; i < res_catalog_symbol_count(catalog); i++) {
        if (shares[i] >= CODE_HOT_SHARE &&
            !(res_catalog_symbol(catalog, i)->flags & RES_SYMBOL_UNRESOLVED))
            RES_TRY(res_vec_push(&w->functions, ((hot_function){i, shares[i]}), err));
    }
    res_vec_sort(&w->functions, by_falling_share);
    if (w->functions.count > MOST_FUNCTIONS)
        w->functions.count = MOST_FUNCTIONS;
    return RES_OK;
}

/* Those of the functions' own code, and not of their inlined copies. */
static res_status list_locations(code_writer *w, res_ids *all, res_error *err)
{
    const report *r = w->r;
    RES_SCOPED(res_map_deinit) res_map positions = {0};
    for (uint32_t i = 0; i < w->functions.count; i++)
        RES_TRY(res_map_put(&positions, w->functions.items[i].symbol, i, err));
    for (uint32_t id = 0, position; id < res_result_location_count(r->result); id++) {
        size_t count;
        const res_frame *frames = res_catalog_frames(r->catalog, id, &count);
        if (!res_map_get(&positions, frames[count - 1].function, &position))
            continue;
        RES_TRY(res_vec_push(&w->functions.items[position].locations, id, err));
        RES_TRY(res_vec_push(all, id, err));
    }
    return RES_OK;
}

static res_status add_up(code_writer *w, const res_ids *locations, res_error *err)
{
    RES_AUTO_VEC row_charges charges = {0};
    RES_TRY(res_allocate(&w->row_of_location, res_result_location_count(w->r->result), err));
    for (uint32_t i = 0; i < locations->count; i++) {
        w->row_of_location[locations->items[i]] = i;
        RES_TRY(res_vec_push(&charges, ((row_charge){locations->items[i], i}), err));
    }
    return row_figures_gather(&w->figures, w->r, &charges, locations->count, true, err);
}

/* ---- The data ---- */

static res_status find_text(code_writer *w, const char *text, uint32_t *id, res_error *err)
{
    return res_pool_intern(&w->texts, text, strlen(text), id, err);
}

/* Gives the frame's index plus one. */
static res_status find_frame(code_writer *w, const code_frame *innermost, uint32_t *id,
                             res_error *err)
{
    RES_AUTO_VEC RES_VEC(const code_frame *) chain = {0};
    for (const code_frame *frame = innermost; frame; frame = frame->caller)
        RES_TRY(res_vec_push(&chain, frame, err));
    *id = 0;
    for (size_t i = chain.count; i-- > 0 && !(*id && w->r->folds_inlines); ++*id) {
        uint32_t numbers[4] = {0, 0, chain.items[i]->line, *id};
        RES_TRY(find_text(w, chain.items[i]->function, &numbers[0], err));
        RES_TRY(find_text(w, chain.items[i]->file, &numbers[1], err));
        RES_TRY(res_pool_intern(&w->frames, numbers, sizeof numbers, id, err));
    }
    return RES_OK;
}

/* How far another row lies from this one, doubled and plus one; 0 for none. */
static void pack_link(html_packed *list, uint32_t from, uint32_t to)
{
    html_pack_signed(list, to == RES_NOT_FOUND ? 0 : 2 * ((int64_t)to - from) + 1);
}

static res_status add_rows(code_writer *w, const assembly_listing *listing,
                           const assembly_build *build, res_error *err)
{
    RES_SCOPED(html_packed_deinit) html_packed list = {0};
    page_open_array(w->p, "starts");
    for (uint32_t i = build->first_row; i < build->end_row; i++) {
        const assembly_row *row = &listing->rows.items[i];
        uint64_t kind = !row->piece ? HAS_NO_CODE : row->follows_gap ? STARTS_PIECE : GOES_ON;
        uint32_t text;
        uint32_t mark;
        uint32_t frame;
        char address[32];
        snprintf(address, sizeof address, "0x%" PRIx64, row->code.address);
        if (kind == STARTS_PIECE)
            page_add_text(w->p, NULL, address);
        RES_TRY(find_text(w, row->code.text, &text, err));
        RES_TRY(find_text(w, assembly_flow_mark(row), &mark, err));
        RES_TRY(find_frame(w, row->code.frame, &frame, err));
        html_pack(&list, (uint64_t)row->code.size * KIND_COUNT + kind);
        html_pack(&list, text);
        html_pack(&list, mark);
        html_pack(&list, frame);
        pack_link(&list, i, row->code.target_index);
        pack_link(&list, i, row->code.loop);
    }
    page_close_array(w->p);
    page_add_count(w->p, "rowCount", build->end_row - build->first_row);
    html_add_packed(w->p, "rows", &list);
    return RES_OK;
}

static res_status add_build(code_writer *w, const assembly_listing *listing, size_t index,
                            res_error *err)
{
    const assembly_build *build = &listing->builds.items[index];
    page_open_object(w->p, NULL);
    page_add_text(w->p, "path", build->module->path);
    page_add_text(w->p, "id", build->module->build_id);
    page_open_array(w->p, "runCounts");
    for (uint32_t event = 0; event < res_catalog_event_count(w->r->catalog); event++)
        page_add_count(w->p, NULL, assembly_run_count(listing, index, w->r->catalog, event));
    page_close_array(w->p);
    page_open_array(w->p, "runs");
    for (size_t i = 0; i < build->runs.count; i++)
        page_add_count(w->p, NULL, build->runs.items[i] + UINT64_C(1));
    page_close_array(w->p);
    RES_TRY(add_rows(w, listing, build, err));
    page_close_object(w->p);
    return RES_OK;
}

/* A caller's location has no samples of its own, and is left out. */
static void add_charge(const code_writer *w, row_charge charge)
{
    const row_figures *figures = &w->figures;
    uint32_t row = w->row_of_location[charge.location];
    if (!row_figures_has_any(figures, row))
        return;
    page_open_array(w->p, NULL);
    page_add_count(w->p, NULL, charge.location);
    page_add_count(w->p, NULL, charge.row);
    page_open_array(w->p, NULL);
    for (uint32_t event = 0, next = 1; event < res_catalog_event_count(w->r->catalog); event++) {
        bool is_next = next < figures->events.count && figures->events.items[next] == event;
        int64_t sum = event == w->r->event ? row_figures_of(figures, 0)[row].self
                      : is_next            ? row_figures_of(figures, next++)[row].self
                                           : 0;
        page_add_value(w->p, NULL, res_catalog_event(w->r->catalog, event), sum, 1);
    }
    page_close_array(w->p);
    page_close_array(w->p);
}

static res_status add_function(code_writer *w, const hot_function *function, res_error *err)
{
    RES_SCOPED(assembly_listing_deinit) assembly_listing listing = {0};
    res_error failure;
    res_status status = assembly_listing_init(&listing, &w->library, function->symbol,
                                              &function->locations, &failure);
    if (status != RES_OK && status != RES_E_UNSUPPORTED)
        return res_fail(err, status, "%s", failure.message);
    const char *obstacle = status != RES_OK                        ? failure.message
                           : !listing.has_code && listing.obstacle ? listing.obstacle
                                                                   : "";
    if (!*obstacle && w->row_count + listing.rows.count > MOST_ROWS)
        return RES_OK;
    const char *warnings[ASSEMBLY_MOST_WARNINGS + 1] = {0};
    if (!*obstacle)
        assembly_warnings(&listing, w->r, warnings);
    w->row_count += listing.rows.count;
    page_open_object(w->p, NULL);
    page_add_symbol(w->p, "symbol", res_catalog_symbol(w->r->catalog, function->symbol));
    page_add_text(w->p, "obstacle", obstacle);
    page_open_array(w->p, "warnings");
    for (const char **text = warnings; *text; text++)
        page_add_text(w->p, NULL, *text);
    page_close_array(w->p);
    page_open_array(w->p, "builds");
    for (size_t i = 0; !*obstacle && i < listing.builds.count; i++)
        RES_TRY(add_build(w, &listing, i, err));
    page_close_array(w->p);
    page_open_array(w->p, "charges");
    for (size_t i = 0; !*obstacle && i < listing.charges.count; i++)
        add_charge(w, listing.charges.items[i]);
    page_close_array(w->p);
    page_close_object(w->p);
    return RES_OK;
}

static void add_pools(const code_writer *w)
{
    page_open_array(w->p, "texts");
    for (size_t i = 0; i < w->texts.entries.count; i++)
        page_add_text(w->p, NULL, w->texts.entries.items[i]);
    page_close_array(w->p);
    page_open_array(w->p, "frames");
    for (size_t i = 0; i < w->frames.entries.count; i++) {
        const uint32_t *numbers = (const void *)w->frames.entries.items[i];
        page_open_array(w->p, NULL);
        for (size_t k = 0; k < 4; k++)
            page_add_count(w->p, NULL, numbers[k]);
        page_close_array(w->p);
    }
    page_close_array(w->p);
}

static bool has_addresses(const res_result *result)
{
    uint64_t offset;
    for (uint32_t id = 0; id < res_result_location_count(result); id++) {
        if (code_offset_of(res_result_location(result, id), &offset))
            return true;
    }
    return false;
}

res_status html_add_code(page *p, const report *r, res_error *err)
{
    RES_SCOPED(code_writer_deinit) code_writer w = {p, r, .library.r = r};
    RES_AUTO_VEC res_ids locations = {0};
    if (has_addresses(r->result)) {
        RES_TRY(choose_functions(&w, err));
        RES_TRY(list_locations(&w, &locations, err));
        RES_TRY(add_up(&w, &locations, err));
        RES_TRY(code_library_open(&w.library, err));
        RES_TRY(code_library_fetch(&w.library, &locations, err));
    }
    page_open_object(p, "code");
    page_open_array(p, "functions");
    for (size_t i = 0; i < w.functions.count; i++)
        RES_TRY(add_function(&w, &w.functions.items[i], err));
    page_close_array(p);
    add_pools(&w);
    page_close_object(p);
    return RES_OK;
}
