/* Matches functions across builds. A use is one function in one module. Uses whose modules match
 * are one symbol if they share a linkage name, or a readable name that says as much. */
#include "catalog/catalog.h"

#include "catalog/modules.h"
#include "catalog/names.h"
#include "catalog/source_paths.h"
#include "support/jit_names.h"
#include "support/sets.h"
#include "support/text.h"

/* Function ids for locations without frames. */
enum { UNRESOLVED = 0, LOST = RES_MAX_TABLE_ROWS };

typedef struct use {
    uint32_t module;
    res_symbol symbol;     /* its texts are entries of the catalog's pool, without clone suffixes */
    const char *file_name; /* the end of its path, which tells it from a homonym */
    uint32_t function_flags;
    bool has_exact_path; /* unlike a compiler, which spells a header's path in many ways */
    bool is_name_enough;
} use;

typedef struct matcher {
    res_catalog *catalog;
    const res_tables *tables;
    RES_VEC(use) uses;
    res_ids sets;        /* of uses that are one symbol */
    res_map use_ids;     /* by module and function */
    res_map local_files; /* the first file name seen, by module and local name */
    res_map homonyms;    /* module groups and names that need their file's name */
    res_pool keys;
    res_ids key_uses;
} matcher;

static void matcher_deinit(matcher *m)
{
    res_vec_deinit(&m->uses);
    res_vec_deinit(&m->sets);
    res_map_deinit(&m->use_ids);
    res_map_deinit(&m->local_files);
    res_map_deinit(&m->homonyms);
    res_pool_deinit(&m->keys);
    res_vec_deinit(&m->key_uses);
}

static res_status intern(matcher *m, const char *text, size_t length, const char **out,
                         res_error *err)
{
    uint32_t id;
    RES_TRY(res_pool_intern(&m->catalog->texts, text, length, &id, err));
    *out = m->catalog->texts.entries.items[id];
    return RES_OK;
}

/* A mangled C++ name tells overloads apart, where a readable one without parameters does not.
 * Rust's mangled names, on the other hand, change with every build. */
static bool is_name_enough(const res_function *function)
{
    if (res_function_is_rust(function))
        return true;
    return strchr(function->name, '(') && !res_text_ends_with(function->name, "operator()");
}

static res_status describe_use(matcher *m, uint32_t function_id, use *out, res_error *err)
{
    const res_function *function = &m->tables->functions.items[function_id % LOST];
    res_jit_name jit_name;
    res_function parsed;
    if (res_module_is_jit(&m->tables->modules.items[out->module]) &&
        res_jit_function_parse(function, &jit_name, &parsed)) {
        RES_TRY(res_pool_intern_text(&m->catalog->texts, &parsed.file, err));
        function = &parsed;
    }
    const char *name = function_id == LOST ? RES_LOST_NAME : res_function_shown_name(function);
    const char *linkage = function->linkage_name;
    res_symbol *symbol = &out->symbol;
    *symbol = (res_symbol){RES_SIZE(res_symbol), .file = function->file,
                           .module = res_module_name(&m->tables->modules.items[out->module]),
                           .start_line = function->start_line};
    RES_AUTO_FREE char *stand_in = NULL;
    if (!*name) {
        name = stand_in = res_unresolved_name(symbol->module);
        if (!name)
            return res_fail_memory(err);
        symbol->flags = RES_SYMBOL_UNRESOLVED;
    }
    out->has_exact_path = res_file_is_script(function->file);
    out->function_flags = function->flags | (out->has_exact_path ? RES_FUNCTION_LOCAL : 0);
    out->is_name_enough = is_name_enough(function);
    out->file_name = res_base_name(function->file);
    RES_TRY(res_pool_intern_text(&m->catalog->texts, &out->file_name, err));
    /* A benchmark called lookup.cold is no clone of lookup. */
    size_t stem =
        m->catalog->has_independent_rows ? strlen(name) : res_function_stem_length(function, name);
    RES_TRY(intern(m, name, stem, &symbol->name, err));
    /* Without its hash a Rust symbol is no valid name any more, so it is left whole. */
    size_t length = res_function_is_rust(function) ? strlen(linkage)
                                                   : res_function_stem_length(function, linkage);
    return intern(m, linkage, length, &symbol->linkage_name, err);
}

static res_status find_use(matcher *m, uint32_t module, uint32_t function, uint32_t *id,
                           res_error *err)
{
    if (res_map_get(&m->use_ids, res_pair_key(module, function), id))
        return RES_OK;
    use fresh = {.module = module};
    RES_TRY(describe_use(m, function, &fresh, err));
    *id = (uint32_t)m->uses.count;
    RES_TRY(res_vec_push(&m->uses, fresh, err));
    RES_TRY(res_sets_add(&m->sets, err));
    return res_map_put(&m->use_ids, res_pair_key(module, function), *id, err);
}

/* Gives the location its frames, with uses where the symbols will be. */
static res_status list_frames(matcher *m, uint32_t id, res_error *err)
{
    res_catalog *catalog = m->catalog;
    res_location location = m->tables->locations.items[id];
    res_range chain = m->tables->chains.items[id];
    const res_frame *frames = m->tables->frames.items + chain.first;
    res_frame none = {"", id == 0 ? LOST : UNRESOLVED};
    if (chain.count == 0) {
        frames = &none;
        chain.count = 1;
    } else if (catalog->flags & RES_CATALOG_NO_INLINE) {
        frames += chain.count - 1;
        chain.count = 1;
    }
    catalog->chains[id] = (res_range){(uint32_t)catalog->frames.count, chain.count};
    for (uint32_t i = 0; i < chain.count; i++) {
        res_frame frame = frames[i];
        RES_TRY(find_use(m, location.module, frame.function, &frame.function, err));
        RES_TRY(res_vec_push(&catalog->frames, frame, err));
        if (location.flags & RES_LOCATION_NO_ADDRESS)
            m->uses.items[frame.function].has_exact_path = true;
    }
    return RES_OK;
}

static uint64_t group_and_name(const matcher *m, const use *u)
{
    return res_pair_key(m->catalog->module_groups[u->module], res_pool_entry_id(u->symbol.name));
}

/* Only V8 gives JIT functions a line. */
static bool has_script_line(const matcher *m, const use *u)
{
    return u->symbol.start_line && *u->symbol.file &&
           res_module_is_jit(&m->tables->modules.items[u->module]);
}

static uint64_t name_and_file(const use *u)
{
    return res_pair_key(res_pool_entry_id(u->symbol.name), res_pool_entry_id(u->file_name));
}

/* Adds to `shared` the names that one run has on several lines of a script. `marks` holds, by
 * stack, the number of the last run that has reached it. */
static res_status find_shared_names(matcher *m, uint32_t run_number, uint32_t *marks,
                                    res_map *shared, res_error *err)
{
    const res_run *run = m->catalog->result->runs.items[run_number - 1];
    RES_SCOPED(res_map_deinit) res_map lines = {0};
    for (size_t e = 0; e < run->events.count; e++) {
        for (size_t i = 0; i < run->events.items[e].sums.count; i++) {
            for (uint32_t id = run->events.items[e].sums.items[i].stack;
                 id && marks[id] != run_number; id = m->tables->stacks.items[id].parent) {
                marks[id] = run_number;
                res_range chain = m->catalog->chains[m->tables->stacks.items[id].location];
                const use *u = &m->uses.items[m->catalog->frames.items[chain.first].function];
                if (!has_script_line(m, u))
                    continue;
                const char *path = u->symbol.file;
                RES_TRY(res_pool_intern_text(&m->catalog->texts, &path, err));
                uint64_t key =
                    res_pair_key(res_pool_entry_id(u->symbol.name), res_pool_entry_id(path));
                uint32_t line;
                if (!res_map_get(&lines, key, &line))
                    RES_TRY(res_map_put(&lines, key, (uint32_t)u->symbol.start_line, err));
                else if (line != (uint32_t)u->symbol.start_line)
                    RES_TRY(res_map_put(shared, name_and_file(u), 0, err));
            }
        }
    }
    return RES_OK;
}

/* V8 leaves the class out of a method's name, so a script may have many functions called `run`.
 * These become run:12 and run:40. A function that only moves from run to run keeps its name. */
static res_status tell_lines_apart(matcher *m, res_error *err)
{
    size_t first = 0;
    while (first < m->uses.count && !has_script_line(m, &m->uses.items[first]))
        first++;
    if (first == m->uses.count)
        return RES_OK;
    RES_SCOPED(res_map_deinit) res_map shared = {0};
    RES_AUTO_FREE uint32_t *marks = NULL;
    RES_TRY(res_allocate(&marks, m->tables->stacks.count, err));
    for (uint32_t run = 1; run <= m->catalog->result->runs.count; run++)
        RES_TRY(find_shared_names(m, run, marks, &shared, err));
    for (size_t i = first; i < m->uses.count; i++) {
        use *u = &m->uses.items[i];
        uint32_t unused;
        if (!has_script_line(m, u) || !res_map_get(&shared, name_and_file(u), &unused))
            continue;
        char name[RES_JIT_FUNCTION_CAPACITY];
        res_jit_name_with_line(u->symbol.name, u->symbol.start_line, name);
        RES_TRY(intern(m, name, strlen(name), &u->symbol.name, err));
    }
    return RES_OK;
}

/* Lengthens file names where a run has one function name in a/models.py and in b/models.py. */
static res_status tell_folders_apart(matcher *m, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool names = {0};
    RES_AUTO_FREE res_source_path *paths = NULL;
    RES_TRY(res_allocate(&paths, m->uses.count, err));
    for (size_t i = 0; i < m->uses.count; i++) {
        const use *u = &m->uses.items[i];
        if (!u->has_exact_path || !(u->function_flags & RES_FUNCTION_LOCAL) || !*u->file_name)
            continue;
        uint64_t key[] = {group_and_name(m, u), res_pool_entry_id(u->file_name)};
        RES_TRY(res_pool_intern(&names, key, sizeof key, &paths[i].name, err));
        paths[i].path = u->symbol.file;
    }
    RES_TRY(res_source_paths_shorten(m->catalog, paths, m->uses.count, names.entries.count, err));
    for (size_t i = 0; i < m->uses.count; i++) {
        use *u = &m->uses.items[i];
        if (!paths[i].path)
            continue;
        u->function_flags |= RES_FUNCTION_HOMONYM;
        RES_TRY(intern(m, paths[i].path, strlen(paths[i].path), &u->file_name, err));
    }
    return RES_OK;
}

static res_status find_homonyms(matcher *m, res_error *err)
{
    for (size_t i = 0; i < m->uses.count; i++) {
        const use *u = &m->uses.items[i];
        uint64_t key = res_pair_key(u->module, res_pool_entry_id(u->symbol.name));
        uint32_t file = res_pool_entry_id(u->file_name);
        uint32_t first_file = file;
        if ((u->function_flags & RES_FUNCTION_LOCAL) && *u->file_name &&
            !res_map_get(&m->local_files, key, &first_file))
            RES_TRY(res_map_put(&m->local_files, key, file, err));
        if (first_file != file || (u->function_flags & RES_FUNCTION_HOMONYM))
            RES_TRY(res_map_put(&m->homonyms, group_and_name(m, u), 0, err));
    }
    return RES_OK;
}

/* Joins the use with all others that go by `name` in the same scope. */
static res_status join_by(matcher *m, uint32_t id, const char *name, res_error *err)
{
    const use *u = &m->uses.items[id];
    const res_module *module = &m->tables->modules.items[u->module];
    const char *scope = "";
    uint32_t unused;
    if (res_text_starts_with(u->symbol.name, "func@0x"))
        scope = *module->build_id ? module->build_id : module->path;
    else if (res_map_get(&m->homonyms, group_and_name(m, u), &unused))
        scope = u->file_name;
    RES_TRY(res_pool_intern_text(&m->catalog->texts, &scope, err));

    uint32_t key[] = {m->catalog->module_groups[u->module], res_pool_entry_id(scope),
                      u->symbol.flags ? RES_NOT_FOUND : res_pool_entry_id(name)};
    uint32_t key_id;
    RES_TRY(res_pool_intern(&m->keys, key, sizeof key, &key_id, err));
    if (key_id == m->key_uses.count)
        return res_vec_push(&m->key_uses, id, err);
    res_sets_join(&m->sets, id, m->key_uses.items[key_id]);
    return RES_OK;
}

static res_status join_uses(matcher *m, res_error *err)
{
    for (uint32_t i = 0; i < m->uses.count; i++) {
        res_symbol symbol = m->uses.items[i].symbol;
        RES_TRY(res_cancel_check_at(&m->catalog->cancel, i, err));
        if (*symbol.linkage_name)
            RES_TRY(join_by(m, i, symbol.linkage_name, err));
        if (!*symbol.linkage_name || m->uses.items[i].is_name_enough)
            RES_TRY(join_by(m, i, symbol.name, err));
    }
    return RES_OK;
}

/* Known text before "", then in byte order. */
static int compare_known(const char *a, const char *b)
{
    return !*a || !*b ? RES_COMPARE(!*a, !*b) : strcmp(a, b);
}

/* Takes from each use what comes first, whatever order the uses come in. */
static void absorb(res_symbol *into, const res_symbol *other)
{
    bool is_mangled = res_text_starts_with(into->name, "_Z");
    int order = RES_COMPARE(res_text_starts_with(other->name, "_Z"), is_mangled);
    if ((order ? order : strcmp(other->name, into->name)) < 0)
        into->name = other->name;
    if (compare_known(other->linkage_name, into->linkage_name) < 0)
        into->linkage_name = other->linkage_name;
    if (strcmp(other->module, into->module) < 0)
        into->module = other->module;
    order = compare_known(other->file, into->file);
    /* Line 0 means unknown, and wraps to the end. */
    if (order < 0 || (order == 0 && other->start_line - 1 < into->start_line - 1)) {
        into->file = other->file;
        into->start_line = other->start_line;
    }
}

static res_status number_symbols(matcher *m, res_error *err)
{
    res_catalog *catalog = m->catalog;
    RES_AUTO_FREE uint32_t *symbol_of = NULL;
    RES_TRY(res_allocate(&symbol_of, m->uses.count, err));
    for (uint32_t i = 0; i < m->uses.count; i++) {
        uint32_t leader = res_sets_leader(&m->sets, i);
        symbol_of[i] = leader == i ? (uint32_t)catalog->symbols.count : symbol_of[leader];
        if (leader == i)
            RES_TRY(res_vec_push(&catalog->symbols, m->uses.items[i].symbol, err));
        else
            absorb(&catalog->symbols.items[symbol_of[i]], &m->uses.items[i].symbol);
    }
    for (size_t i = 0; i < catalog->frames.count; i++)
        catalog->frames.items[i].function = symbol_of[catalog->frames.items[i].function];
    catalog->unknown_symbol = symbol_of[catalog->unknown_symbol];
    return RES_OK;
}

/* Locations that no sum reaches must have no say in names, since a copy would not have them. */
static res_status list_reached_frames(matcher *m, res_error *err)
{
    const res_result *result = m->catalog->result;
    RES_AUTO_FREE bool *stacks = NULL;
    RES_AUTO_FREE bool *locations = NULL;
    RES_TRY(res_allocate(&stacks, m->tables->stacks.count, err));
    RES_TRY(res_allocate(&locations, m->tables->locations.count, err));
    for (size_t r = 0; r < result->runs.count; r++) {
        const res_run *run = result->runs.items[r];
        for (size_t e = 0; e < run->events.count; e++) {
            for (size_t i = 0; i < run->events.items[e].sums.count; i++)
                stacks[run->events.items[e].sums.items[i].stack] = true;
        }
    }
    for (size_t id = m->tables->stacks.count - 1; id > 0; id--) {
        stacks[m->tables->stacks.items[id].parent] |= stacks[id];
        locations[m->tables->stacks.items[id].location] |= stacks[id];
    }
    RES_TRY(res_vec_push(&m->catalog->frames, ((res_frame){"", m->catalog->unknown_symbol}), err));
    for (uint32_t id = 0; id < m->tables->locations.count; id++) {
        m->catalog->chains[id] = (res_range){RES_UNKNOWN_FRAME, 1};
        RES_TRY(res_cancel_check_at(&m->catalog->cancel, id, err));
        if (locations[id])
            RES_TRY(list_frames(m, id, err));
    }
    return RES_OK;
}

res_status res_catalog_match_symbols(res_catalog *catalog, res_error *err)
{
    RES_SCOPED(matcher_deinit) matcher m = {catalog, &catalog->result->tables};
    RES_TRY(res_allocate(&catalog->module_groups, m.tables->modules.count, err));
    RES_TRY(res_modules_group(catalog->result, catalog->module_groups, err));
    RES_TRY(res_allocate(&catalog->chains, m.tables->locations.count, err));
    RES_TRY(find_use(&m, 0, UNRESOLVED, &catalog->unknown_symbol, err));
    RES_TRY(list_reached_frames(&m, err));
    RES_TRY(tell_lines_apart(&m, err));
    RES_TRY(tell_folders_apart(&m, err));
    RES_TRY(find_homonyms(&m, err));
    RES_TRY(join_uses(&m, err));
    return number_symbols(&m, err);
}

int res_symbol_compare(const res_symbol *a, const res_symbol *b)
{
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->module, b->module);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : strcmp(a->linkage_name, b->linkage_name);
}
