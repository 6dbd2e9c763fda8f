#include "capture/symbols/symtab.h"

#include "support/text.h"

#include <limits.h>

/* What has been seen of one name that a local symbol has. */
struct res_name_use {
    const res_elf_symbol *original; /* one that is no clone */
    const char *file;
    bool is_homonym;
};

void res_symtab_deinit(res_symtab *table)
{
    res_vec_deinit(&table->symbols);
    res_vec_deinit(&table->ranges);
    res_pool_deinit(&table->local_names);
    res_vec_deinit(&table->local_name_uses);
}

bool res_symbol_section_open(res_symbol_section *out, const res_elf_view *view, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return false;
    out->section = section;
    out->symbols = res_elf_view_read(view, section);
    out->names = res_elf_view_read(view, elf_getscn(view->elf, header.sh_link));
    return out->symbols && out->names && !((char *)out->names->d_buf)[out->names->d_size - 1];
}

const char *res_symbol_section_get(const res_symbol_section *section, size_t index,
                                   GElf_Sym *symbol)
{
    if (index > INT_MAX || !gelf_getsym(section->symbols, (int)index, symbol))
        return NULL;
    const Elf_Data *names = section->names;
    return symbol->st_name < names->d_size ? (const char *)names->d_buf + symbol->st_name : "";
}

static bool may_name_code(const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (!*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
        return false;
    /* Assembly often gives no type. "$x" and its like only mark where Arm code begins. */
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && name[0] != '$' && name[0] != '.');
}

/* .symtab spells the version in the name, and .dynsym keeps it in a section apart. */
static bool is_old_version(const char *name, Elf_Data *versions, size_t index)
{
    enum { HIDDEN = 0x8000 };
    GElf_Versym version;
    if (gelf_getversym(versions, (int)index, &version))
        return version & HIDDEN;
    return strchr(name, '@') && !strstr(name, "@@");
}

static res_status read_section(res_symtab *table, const res_elf_view *view,
                               const res_symbol_section *section, bool is_exported, res_error *err)
{
    table->last_read = *section;
    GElf_Shdr place;
    Elf_Data *versions =
        is_exported
            ? res_elf_view_read(view, res_elf_find_section(view->elf, ".gnu.version", &place))
            : NULL;
    GElf_Ehdr header;
    uint64_t thumb_bit = gelf_getehdr(view->elf, &header) && header.e_machine == EM_ARM;
    const char *file = "";
    const char *name;
    GElf_Sym found;
    for (size_t i = 0; (name = res_symbol_section_get(section, i, &found)); i++) {
        GElf_Shdr home;
        table->is_garbled |= found.st_name >= section->names->d_size;
        if (GELF_ST_TYPE(found.st_info) == STT_FILE)
            file = name;
        if (!may_name_code(&found, name) ||
            !gelf_getshdr(elf_getscn(view->elf, found.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        res_elf_symbol symbol = {.start = found.st_value & ~thumb_bit,
                                 .name = name,
                                 .order = (uint32_t)table->symbols.count,
                                 .binding = (uint8_t)GELF_ST_BIND(found.st_info),
                                 .type = GELF_ST_TYPE(found.st_info),
                                 .has_size = found.st_size != 0,
                                 .is_exported = is_exported,
                                 .is_old_version = is_old_version(name, versions, i)};
        symbol.file = symbol.binding == STB_LOCAL ? file : "";
        symbol.indirect_name = symbol.type == STT_GNU_IFUNC ? name : NULL;
        symbol.end = symbol.has_size ? symbol.start + found.st_size : home.sh_addr + home.sh_size;
        if (symbol.start >= home.sh_addr && symbol.start < symbol.end)
            RES_TRY(res_vec_push(&table->symbols, symbol, err));
    }
    return RES_OK;
}

res_status res_symtab_read(res_symtab *table, const res_elf_view *view, res_error *err)
{
    static const char *const names[] = {".symtab", ".dynsym"};
    for (size_t i = 0; i < RES_COUNT_OF(names); i++) {
        GElf_Shdr header;
        res_symbol_section section;
        Elf_Scn *found = res_elf_find_section(view->elf, names[i], &header);
        if (res_symbol_section_open(&section, view, found))
            RES_TRY(read_section(table, view, &section, header.sh_type == SHT_DYNSYM, err));
        else
            table->is_garbled |= found && header.sh_type != SHT_NOBITS;
    }
    return RES_OK;
}

/* The vDSO's prefix tells its functions from libc's wrappers of the same names. */
static size_t underscores(const res_elf_symbol *symbol)
{
    return res_text_starts_with(symbol->name, "__vdso_") ? 0 : strspn(symbol->name, "_");
}

/* perf takes the longest name. Among weak C names the shortest is the usual one: open, not open64.
 */
static int64_t length_rank(const res_elf_symbol *symbol)
{
    int64_t length = (int64_t)strlen(symbol->name);
    return symbol->binding == STB_WEAK && !res_text_starts_with(symbol->name, "_Z") ? length
                                                                                    : -length;
}

/* By address, and then the best alias first: the name that callers write. Exported names come
 * first, so that a machine with debug files chooses as one without them does. */
static int compare_symbols(const void *left, const void *right)
{
    const res_elf_symbol *a = left;
    const res_elf_symbol *b = right;
    int order = RES_COMPARE(a->start, b->start);
    if (!order)
        order = RES_COMPARE(b->has_size, a->has_size);
    if (!order)
        order = RES_COMPARE(a->type == STT_NOTYPE, b->type == STT_NOTYPE);
    if (!order)
        order = RES_COMPARE(b->is_exported, a->is_exported);
    if (!order)
        order = RES_COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
    if (!order)
        order = RES_COMPARE(underscores(a), underscores(b));
    if (!order)
        order = RES_COMPARE(a->is_old_version, b->is_old_version);
    if (!order)
        order = RES_COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
    if (!order)
        order = RES_COMPARE(length_rank(a), length_rank(b));
    /* A constructor's two symbols read alike, and DWARF gives inlined copies the second. */
    if (!order && res_text_starts_with(a->name, "_Z") && res_text_starts_with(b->name, "_Z"))
        order = strcmp(b->name, a->name);
    return order ? order : RES_COMPARE(a->order, b->order);
}

/* Keeps one symbol to an address, and no labels inside functions. */
static void drop_aliases(res_symtab *table)
{
    res_elf_symbol *symbols = table->symbols.items;
    size_t kept = 0;
    uint64_t covered_end = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        res_elf_symbol symbol = symbols[i];
        res_elf_symbol *last = kept ? &symbols[kept - 1] : NULL;
        if (last && last->start == symbol.start && !last->indirect_name)
            last->indirect_name = symbol.indirect_name;
        if ((last && last->start == symbol.start) ||
            (!symbol.has_size && symbol.start < covered_end))
            continue;
        if (last && !last->has_size && last->end > symbol.start)
            last->end = symbol.start;
        if (symbol.has_size && symbol.end > covered_end)
            covered_end = symbol.end;
        symbols[kept++] = symbol;
    }
    table->symbols.count = kept;
}

/* Whether `text` begins with one of the words, as a whole part of a dotted name. */
static bool starts_with_part(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (res_text_starts_with(text, *words) && strchr(".", text[strlen(*words)]))
            return true;
    return false;
}

/* The length of a symbol without what compilers append. Not every dot counts: Go's names have them.
 * Link-time optimisation renames functions that clash, so those are no clones of each other. */
static size_t stem_length(const char *name, bool *is_clone)
{
    static const char *const clones[] = {".cold", ".isra", ".constprop", ".part", NULL};
    static const char *const renamings[] = {".lto_priv", ".llvm", NULL};
    size_t length = strcspn(name, "@");
    *is_clone = false;
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        bool marks_clone = starts_with_part(dot, clones);
        *is_clone |= marks_clone;
        if ((marks_clone || starts_with_part(dot, renamings)) && (size_t)(dot - name) < length)
            length = (size_t)(dot - name);
    }
    return length;
}

size_t res_symbol_stem_length(const char *symbol)
{
    bool is_clone;
    return stem_length(symbol, &is_clone);
}

static void note_use(struct res_name_use *use, const res_elf_symbol *symbol, bool is_clone)
{
    if (!is_clone) {
        use->is_homonym |= use->original != NULL;
        use->original = symbol;
    }
    if (*symbol->file) {
        use->is_homonym |= use->file && !res_text_equals(use->file, symbol->file);
        use->file = symbol->file;
    }
}

static res_status find_homonyms(res_symtab *table, res_error *err)
{
    bool is_clone;
    uint32_t id;
    for (size_t i = 0; i < table->symbols.count; i++) {
        const res_elf_symbol *symbol = &table->symbols.items[i];
        if (symbol->binding != STB_LOCAL)
            continue;
        RES_TRY(res_pool_intern(&table->local_names, symbol->name,
                                stem_length(symbol->name, &is_clone), &id, err));
        RES_TRY(res_vec_extend(&table->local_name_uses, id + 1, err));
        note_use(&table->local_name_uses.items[id], symbol, is_clone);
    }
    for (size_t i = 0; table->local_name_uses.count && i < table->symbols.count; i++) {
        const res_elf_symbol *symbol = &table->symbols.items[i];
        /* Older versions of an exported function are not what is meant. */
        if (symbol->binding != STB_LOCAL && !symbol->is_old_version &&
            res_pool_find(&table->local_names, symbol->name, stem_length(symbol->name, &is_clone),
                          &id))
            note_use(&table->local_name_uses.items[id], symbol, is_clone);
    }
    return RES_OK;
}

res_status res_symtab_index(res_symtab *table, res_error *err)
{
    res_vec_sort(&table->symbols, compare_symbols);
    drop_aliases(table);
    for (size_t i = 0; i < table->symbols.count; i++) {
        const res_elf_symbol *symbol = &table->symbols.items[i];
        RES_TRY(
            res_address_ranges_add(&table->ranges, symbol->start, symbol->end, (uint32_t)i, err));
    }
    res_address_ranges_sort(&table->ranges);
    return find_homonyms(table, err);
}

const res_elf_symbol *res_symtab_find(const res_symtab *table, uint64_t elf_vaddr)
{
    const res_address_range *range = res_address_ranges_find(&table->ranges, elf_vaddr);
    return range ? &table->symbols.items[range->id] : NULL;
}

bool res_symtab_is_homonym(const res_symtab *table, const char *symbol)
{
    uint32_t id;
    return res_pool_find(&table->local_names, symbol, res_symbol_stem_length(symbol), &id) &&
           table->local_name_uses.items[id].is_homonym;
}
