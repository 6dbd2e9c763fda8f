#include "capture/symbols/debug_info.h"

#include "capture/symbols/cxx_names.h"
#include "capture/symbols/dwarf_package.h"
#include "capture/symbols/inflate.h"
#include "capture/symbols/line_table.h"
#include "capture/symbols/unit_index.h"
#include "support/text.h"

#include <elfutils/libdwelf.h>
#include <limits.h>

/* Larger DWARF stays mapped, since little of it will be read. */
#define MOST_PINNED_BYTES (32U << 20)

static const char GARBLED[] =
    "its DWARF cannot all be read, so lines and inlined calls are missing";

/* A function's code, in line or out of line. */
typedef struct scope {
    Dwarf_Die die;
    uint32_t caller; /* the scope that it is inlined into */
} scope;

/* A function out of line. The calls inlined into it are read when it is first hit. */
typedef struct body {
    Dwarf_Die die;
    RES_VEC(scope) scopes;     /* the first is its own */
    res_address_ranges ranges; /* of the others */
} body;

typedef struct unit {
    Dwarf_Die die;
    Dwarf_Die root;                    /* the same, or its other half in a .dwo */
    const res_packaged_unit *packaged; /* NULL unless that half is in a .dwp */
    const char *folder;                /* of compilation; NULL if unknown */
    int language;
    bool has_read_all;         /* and not only the usual places of functions */
    res_address_ranges ranges; /* of its bodies */
} unit;

struct res_debug_info {
    const res_binary *binary;
    const res_symtab *symtab;
    Dwarf *dwarf;
    bool is_pinned;
    res_elf_view shared_view;
    Dwarf *shared;
    res_dwarf_package *package;
    bool has_sought_package;
    const char **fault;
    res_unit_index index;
    RES_VEC(unit) units; /* those that were hit */
    res_map unit_of_id;
    RES_VEC(res_function) functions;
    res_map function_of_origin;
    RES_VEC(body) bodies;
    RES_VEC(res_line_table *) line_tables;
    res_map line_table_of_unit;
    res_map symbol_of_declaration; /* where a function also has a copy out of line */
    res_cxx_names cxx_names;
    res_arena text;
    res_inflated_sections sections;
};

RES_DEFINE_SCOPED(res_debug_info, res_debug_info_close)

static bool is_needed_section(const char *name)
{
    static const char *const needed[] = {"info",     "abbrev", "str",      "str_offsets", "line",
                                         "line_str", "ranges", "rnglists", "addr",        "types"};
    for (size_t i = 0; i < RES_COUNT_OF(needed); i++)
        if (res_text_equals(name, needed[i]))
            return true;
    return false;
}

/* libdw inflates every section that it knows, so the others are hidden from it in our copy of the
 * headers. *is_pinned tells whether all that is left is safe from changes to the file. */
static Dwarf *begin_dwarf(const res_elf_view *view, res_inflated_sections *sections,
                          bool *is_pinned)
{
    uint64_t room = MOST_PINNED_BYTES;
    *is_pinned = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(view->elf, section));) {
        GElf_Shdr header;
        const char *name = res_elf_section_header(view->elf, section, &header);
        bool is_dwarf =
            res_text_starts_with(name, ".debug_") || res_text_starts_with(name, ".zdebug_");
        if (is_dwarf && !is_needed_section(strchr(name, '_') + 1)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (is_dwarf || res_text_equals(name, ".gnu_debugaltlink")) {
            bool is_compressed = header.sh_flags & SHF_COMPRESSED;
            if (is_compressed && res_elf_section_recall(view, section, sections))
                continue;
            if (header.sh_size <= room && res_elf_view_pin(view, section))
                room -= header.sh_size;
            else
                *is_pinned = false;
            if (is_compressed)
                res_elf_section_inflate(view, section, sections);
        }
    }
    return dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
}

/* False if a dwz file is needed and missing: libdw would then open any file of that name. */
static bool attach_shared_file(res_debug_info *info, res_supplement_link link)
{
    const char *path = link.path;
    const void *id = link.checksum;
    ssize_t id_size =
        path ? (ssize_t)link.checksum_size : dwelf_dwarf_gnu_debugaltlink(info->dwarf, &path, &id);
    if (id_size <= 0)
        return id_size == 0 && !link.path;
    char build_id[RES_BUILD_ID_CAPACITY];
    bool is_pinned;
    res_build_id_spell(id, id_size, build_id);
    info->shared_view = res_binary_shared_debug_view(info->binary, path, build_id);
    info->shared = begin_dwarf(&info->shared_view, &info->sections, &is_pinned);
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    return info->shared != NULL;
}

/* Neighbouring ranges are joined, or an inlined call that spans two would not lie inside either. */
static res_status add_ranges(res_address_ranges *ranges, const res_packaged_unit *packaged,
                             Dwarf_Die *die, uint32_t id, res_error *err)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    res_packaged_ranges list =
        packaged ? res_packaged_ranges_of(packaged, die) : (res_packaged_ranges){0};
    for (ptrdiff_t at = 0; packaged ? res_packaged_ranges_next(&list, &start, &end)
                                    : (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        res_address_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
        if (last && last->id == id && last->end == start && start < end)
            last->end = end;
        else if (!res_is_discarded_code(start))
            RES_TRY(res_address_ranges_add(ranges, start, end, id, err));
    }
    return RES_OK;
}

/* Of units that claim the same code, the linker kept the first one's, so ids count down. */
static uint32_t flip_unit_id(size_t id)
{
    return UINT32_MAX - (uint32_t)id;
}

/* .debug_aranges would be quicker, but clang leaves it out and it can be incomplete. */
static res_status index_units(res_debug_info *info, uint64_t stamp, res_error *err)
{
    res_unit_index *index = &info->index;
    RES_TRY(res_unit_index_recall(index, stamp, err));
    if (index->die_offsets.count)
        return RES_OK;
    Dwarf_Die die;
    uint8_t type;
    int stop;
    for (Dwarf_CU *at = NULL;
         (stop = dwarf_get_units(info->dwarf, at, &at, NULL, &type, &die, NULL)) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        uint32_t id = flip_unit_id(index->die_offsets.count);
        RES_TRY(add_ranges(&index->extents, NULL, &die, id, err));
        RES_TRY(res_vec_push(&index->die_offsets, dwarf_dieoffset(&die), err));
    }
    res_address_ranges_sort(&index->extents);
    if (stop > 0)
        res_unit_index_store(index, stamp);
    else if (res_dwarf_section(dwarf_getelf(info->dwarf), ".debug_info").at)
        *info->fault = GARBLED;
    return RES_OK;
}

res_status res_debug_info_open(const res_binary *binary, const res_elf_view *view,
                               const res_symtab *symtab, const char **fault, res_debug_info **out,
                               res_error *err)
{
    RES_SCOPED(res_debug_info_close_scoped) res_debug_info *info = NULL;
    *out = NULL;
    RES_TRY(res_allocate(&info, 1, err));
    info->binary = binary;
    info->symtab = symtab;
    info->fault = fault;
    res_supplement_link link = res_supplement_link_read(view); /* before it is hidden */
    info->dwarf = begin_dwarf(view, &info->sections, &info->is_pinned);
    GElf_Shdr header;
    if (!info->dwarf && res_elf_find_section(view->elf, ".debug_info", &header) &&
        header.sh_type != SHT_NOBITS)
        *fault = GARBLED;
    if (!info->dwarf)
        return RES_OK;
    if (!attach_shared_file(info, link)) {
        *fault = "the DWARF that it shares through dwz was not found, so it has no lines";
        return RES_OK;
    }
    /* Memory may have run out for a section, and another run would then see more of the file. */
    RES_TRY(index_units(info, info->sections.has_failed ? 0 : view->stamp, err));
    *out = RES_TAKE(info);
    return RES_OK;
}

void res_debug_info_close(res_debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->units.count; i++)
        res_vec_deinit(&info->units.items[i].ranges);
    for (size_t i = 0; i < info->bodies.count; i++) {
        res_vec_deinit(&info->bodies.items[i].scopes);
        res_vec_deinit(&info->bodies.items[i].ranges);
    }
    for (size_t i = 0; i < info->line_tables.count; i++)
        res_line_table_close(info->line_tables.items[i]);
    res_vec_deinit(&info->units);
    res_map_deinit(&info->unit_of_id);
    res_unit_index_deinit(&info->index);
    res_vec_deinit(&info->functions);
    res_map_deinit(&info->function_of_origin);
    res_vec_deinit(&info->bodies);
    res_vec_deinit(&info->line_tables);
    res_map_deinit(&info->line_table_of_unit);
    res_map_deinit(&info->symbol_of_declaration);
    res_cxx_names_deinit(&info->cxx_names);
    res_arena_deinit(&info->text);
    res_dwarf_package_close(info->package);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    res_elf_view_close(&info->shared_view);
    res_inflated_sections_deinit(&info->sections);
    free(info);
}

typedef struct unit_reading {
    res_debug_info *info;
    unit *unit;
    body *body;
} unit_reading;

static res_status note_copy_out_of_line(res_debug_info *info, Dwarf_Die *die, uint64_t start,
                                        res_error *err)
{
    const res_elf_symbol *symbol =
        dwarf_hasattr(die, DW_AT_abstract_origin) ? res_symtab_find(info->symtab, start) : NULL;
    if (!symbol || symbol->start != start)
        return RES_OK;
    Dwarf_Die declaration = res_die_declaration(die);
    return res_map_put(&info->symbol_of_declaration, res_die_key(&declaration),
                       (uint32_t)(symbol - info->symtab->symbols.items), err);
}

static bool is_cxx_language(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* Functions inside functions are common only in C++, for its lambdas. Most of a C++ unit is named
 * classes and inlined calls, and those hardly ever hold a function's code. */
static bool is_unusual_place(const unit *u, Dwarf_Die *die, int tag, bool is_in_function)
{
    if (!is_cxx_language(u->language))
        return tag == DW_TAG_subprogram;
    return tag == DW_TAG_inlined_subroutine ||
           (res_tag_is_class(tag) && !is_in_function && dwarf_hasattr(die, DW_AT_name));
}

static res_status visit_body(void *context, Dwarf_Die *die, int tag, uint32_t *current,
                             res_error *err)
{
    res_debug_info *info = ((unit_reading *)context)->info;
    unit *u = ((unit_reading *)context)->unit;
    if (!u->has_read_all && is_unusual_place(u, die, tag, *current != RES_NO_SCOPE))
        *current = RES_SKIP_CHILDREN;
    else if (tag == DW_TAG_subprogram)
        *current = 0;
    /* Most are declarations, and asking for an attribute's presence does not read the entry. */
    if (tag != DW_TAG_subprogram ||
        (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges)))
        return RES_OK;
    size_t first = u->ranges.count;
    RES_TRY(res_vec_reserve(&info->bodies, 1, err));
    RES_TRY(add_ranges(&u->ranges, u->packaged, die, (uint32_t)info->bodies.count, err));
    if (u->ranges.count == first)
        return RES_OK;
    info->bodies.items[info->bodies.count++] = (body){*die};
    return note_copy_out_of_line(info, die, u->ranges.items[first].start, err);
}

static res_status visit_inlined_call(void *context, Dwarf_Die *die, int tag, uint32_t *current,
                                     res_error *err)
{
    body *b = ((unit_reading *)context)->body;
    if (tag == DW_TAG_subprogram)
        *current = RES_SKIP_CHILDREN;
    if (tag != DW_TAG_inlined_subroutine)
        return RES_OK;
    scope call = {*die, *current == RES_NO_SCOPE ? 0 : *current};
    *current = (uint32_t)b->scopes.count;
    RES_TRY(res_vec_push(&b->scopes, call, err));
    return add_ranges(&b->ranges, ((unit_reading *)context)->unit->packaged, die, *current, err);
}

/* libdw opens a .dwo itself and checks its id, but would block on a FIFO. */
static bool open_split_file(unit *u, const char *name, Dwarf_Die *split)
{
    char path[PATH_MAX];
    bool is_relative = name[0] != '/' && u->folder;
    snprintf(path, sizeof path, "%s/%s", is_relative ? u->folder : "", name);
    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular(path);
    return stream && dwarf_cu_info(u->die.cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
           split->addr;
}

/* Leaves the root as it is unless the unit has another half, and that is found. */
static res_status find_split_unit(res_debug_info *info, unit *u, res_error *err)
{
    const char *name = res_die_text(&u->die, DW_AT_dwo_name);
    if (!name && !(name = res_die_text(&u->die, DW_AT_GNU_dwo_name)))
        return RES_OK;
    if (!info->has_sought_package) {
        info->has_sought_package = true;
        RES_TRY(res_dwarf_package_open(res_binary_package_view(info->binary), &info->package, err));
    }
    Dwarf_Die split;
    if (info->package)
        RES_TRY(res_dwarf_package_find(info->package, &u->die, &split, &u->packaged, err));
    if (u->packaged || open_split_file(u, name, &split))
        u->root = split;
    else
        *info->fault = "no .dwo or .dwp file has all its split DWARF, so inlined calls are missing";
    return RES_OK;
}

static res_status read_bodies(res_debug_info *info, unit *u, bool reads_all, res_error *err)
{
    u->has_read_all = reads_all;
    u->ranges.count = 0;
    res_status status = res_die_walk(&u->root, visit_body, &(unit_reading){info, u}, err);
    res_address_ranges_sort(&u->ranges);
    return status;
}

static res_status read_unit(res_debug_info *info, unit *u, res_error *err)
{
    u->folder = res_die_text(&u->die, DW_AT_comp_dir);
    u->root = u->die;
    RES_TRY(find_split_unit(info, u, err));
    u->language = dwarf_srclang(&u->root);
    return read_bodies(info, u, false, err);
}

/* *out is NULL if no unit holds the address, and lasts until the next call. */
static res_status find_unit(res_debug_info *info, uint64_t elf_vaddr, unit **out, res_error *err)
{
    *out = NULL;
    const res_address_range *found = res_address_ranges_find(&info->index.extents, elf_vaddr);
    if (!found)
        return RES_OK;
    uint32_t position = (uint32_t)info->units.count;
    if (!res_map_get(&info->unit_of_id, found->id, &position)) {
        unit hit = {0};
        if (!dwarf_offdie(info->dwarf, info->index.die_offsets.items[flip_unit_id(found->id)],
                          &hit.die))
            return RES_OK;
        RES_TRY(res_vec_push(&info->units, hit, err));
        RES_TRY(res_map_put(&info->unit_of_id, found->id, position, err));
        RES_TRY(read_unit(info, &info->units.items[position], err));
    }
    *out = &info->units.items[position];
    return RES_OK;
}

/* *out is NULL if no function holds the address. */
static res_status find_body(res_debug_info *info, unit *u, uint64_t elf_vaddr, body **out,
                            res_error *err)
{
    if (!u->has_read_all && !res_address_ranges_find(&u->ranges, elf_vaddr))
        RES_TRY(read_bodies(info, u, true, err));
    const res_address_range *found = res_address_ranges_find(&u->ranges, elf_vaddr);
    body *b = *out = found ? &info->bodies.items[found->id] : NULL;
    if (!b || b->scopes.count)
        return RES_OK;
    RES_TRY(res_vec_push(&b->scopes, ((scope){b->die, RES_NO_SCOPE}), err));
    res_status status = res_die_walk(&b->die, visit_inlined_call, &(unit_reading){info, u, b}, err);
    res_address_ranges_sort(&b->ranges);
    return status;
}

/* The table of `home`, which with LTO or dwz need not be the unit that was hit. */
static res_status find_line_table(res_debug_info *info, const unit *u, Dwarf_CU *home,
                                  res_line_table **out, res_error *err)
{
    Dwarf_Die die = u->die;
    uint32_t id = (uint32_t)info->line_tables.count;
    if (!res_map_get(&info->line_table_of_unit, (uintptr_t)home, &id)) {
        if (home != u->root.cu)
            dwarf_cu_die(home, &die, NULL, NULL, NULL, NULL, NULL, NULL);
        const char *folder = res_die_text(&die, DW_AT_comp_dir);
        RES_TRY(res_vec_push(&info->line_tables, NULL, err));
        RES_TRY(res_line_table_open(&die, folder ? folder : u->folder, &info->text,
                                    &info->line_tables.items[id], err));
        RES_TRY(res_map_put(&info->line_table_of_unit, (uintptr_t)home, id, err));
    }
    *out = info->line_tables.items[id];
    return RES_OK;
}

static res_status read_file_attribute(res_debug_info *info, const unit *u, Dwarf_Die *die,
                                      unsigned attribute, const char **path, res_error *err)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    res_line_table *table;
    *path = "";
    if (dwarf_formudata(res_die_attribute(die, attribute, &found), &number) != 0)
        return RES_OK;
    RES_TRY(find_line_table(info, u, found.cu, &table, err));
    return res_line_table_path(table, number, path, err);
}

static bool is_cxx(const unit *u, Dwarf_Die *declaration)
{
    Dwarf_Die home;
    int language = dwarf_diecu(declaration, &home, NULL, NULL) ? dwarf_srclang(&home) : -1;
    return is_cxx_language(language < 0 ? u->language : language);
}

/* The symbol of the function's copy out of line, or NULL. Linkers fold functions whose code is
 * identical, so one that does not hold the function's name is not believed. */
static const char *borrow_symbol(const res_debug_info *info, Dwarf_Die *declaration)
{
    uint32_t id;
    const char *name = dwarf_diename(declaration);
    if (!name || !res_map_get(&info->symbol_of_declaration, res_die_key(declaration), &id))
        return NULL;
    const char *symbol = info->symtab->symbols.items[id].name;
    name += name[0] == '~';
    return res_text_starts_with(name, "operator") ||
                   memmem(symbol, strlen(symbol), name, strcspn(name, "<"))
               ? symbol
               : NULL;
}

static res_status name_function(res_debug_info *info, const unit *u, Dwarf_Die *die,
                                res_function *function, res_error *err)
{
    Dwarf_Die declaration = res_die_declaration(die);
    const char *symbol = res_die_linkage_name(die);
    const char *name = res_die_text(die, DW_AT_name);
    if (!symbol && is_cxx(u, &declaration)) {
        symbol = borrow_symbol(info, &declaration);
        if (!symbol)
            RES_TRY(res_cxx_names_spell(&info->cxx_names, die, &info->text, &name, err));
        else if (!(symbol = res_arena_copy(&info->text, symbol, res_symbol_stem_length(symbol))))
            return res_fail_memory(err);
    }
    function->name = name ? name : "";
    if (symbol)
        RES_TRY(res_function_set_symbol(function, symbol, &info->text, err));
    if (*function->file && res_symtab_is_homonym(info->symtab, symbol ? symbol : function->name))
        function->flags |= RES_FUNCTION_HOMONYM;
    return RES_OK;
}

static res_status describe_function(res_debug_info *info, const unit *u, Dwarf_Die *die,
                                    bool wants_name, res_function *out, res_error *err)
{
    Dwarf_Die origin = *die;
    if (dwarf_tag(die) == DW_TAG_inlined_subroutine &&
        !res_die_follow(die, DW_AT_abstract_origin, &origin))
        origin = *die;
    uint32_t id = (uint32_t)info->functions.count;
    if (!res_map_get(&info->function_of_origin, res_die_key(&origin), &id)) {
        res_function function = res_function_named("");
        function.flags = res_die_flag(&origin, DW_AT_external) ? 0 : RES_FUNCTION_LOCAL;
        function.start_line = res_die_number(&origin, DW_AT_decl_line);
        RES_TRY(read_file_attribute(info, u, &origin, DW_AT_decl_file, &function.file, err));
        RES_TRY(res_vec_push(&info->functions, function, err));
        RES_TRY(res_map_put(&info->function_of_origin, res_die_key(&origin), id, err));
    }
    res_function *function = &info->functions.items[id];
    if (wants_name && !*function->name)
        RES_TRY(name_function(info, u, &origin, function, err));
    *out = *function;
    return RES_OK;
}

res_status res_debug_info_look_up(res_debug_info *info, uint64_t elf_vaddr, bool names_outermost,
                                  res_named_frames *frames, res_error *err)
{
    unit *u = NULL;
    if (info->is_pinned || res_binary_is_intact(info->binary))
        RES_TRY(find_unit(info, elf_vaddr, &u, err));
    if (!u)
        return RES_OK;

    res_named_frame frame = {res_function_named(""), "", 0};
    res_line_table *lines;
    body *b;
    RES_TRY(find_line_table(info, u, u->root.cu, &lines, err));
    RES_TRY(res_line_table_find(lines, elf_vaddr, &frame.file, &frame.line, err));
    RES_TRY(find_body(info, u, elf_vaddr, &b, err));
    if (!b)
        return *frame.file ? res_vec_push(frames, frame, err) : RES_OK;
    const res_address_range *found = res_address_ranges_find(&b->ranges, elf_vaddr);
    for (scope *at = &b->scopes.items[found ? found->id : 0];; at = &b->scopes.items[at->caller]) {
        bool is_inlined = at->caller != RES_NO_SCOPE;
        RES_TRY(describe_function(info, u, &at->die, is_inlined || names_outermost, &frame.function,
                                  err));
        if (!is_inlined)
            return res_vec_push(frames, frame, err);
        if (*frame.function.name)
            RES_TRY(res_vec_push(frames, frame, err));
        frame.line = (uint32_t)res_die_number(&at->die, DW_AT_call_line);
        RES_TRY(read_file_attribute(info, u, &at->die, DW_AT_call_file, &frame.file, err));
    }
}
