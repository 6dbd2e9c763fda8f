#include "capture/symbols/line_table.h"

#include "capture/symbols/address_ranges.h"
#include "capture/symbols/dies.h"
#include "support/text.h"

#include <dwarf.h>

/* A file or a folder. */
typedef struct entry {
    const char *name;
    uint64_t folder;
    const char *path; /* once it has been asked for */
} entry;

typedef RES_VEC(entry) entries;

typedef struct row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
} row;

struct res_line_table {
    Elf *elf;
    const char *folder;
    res_arena *text;
    size_t offset_size;
    entries folders;
    entries files;

    res_dwarf_cursor program; /* what has not been run yet */
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t first_special_opcode;
    res_dwarf_cursor operand_counts;

    /* Rows ascend within a sequence, which covers one stretch of code. */
    RES_VEC(row) rows;
    res_ids sequence_ends;
    res_address_ranges sequences;
};

RES_DEFINE_SCOPED(res_line_table, res_line_table_close)

void res_line_table_close(res_line_table *table)
{
    if (!table)
        return;
    res_vec_deinit(&table->folders);
    res_vec_deinit(&table->files);
    res_vec_deinit(&table->rows);
    res_vec_deinit(&table->sequence_ends);
    res_vec_deinit(&table->sequences);
    free(table);
}

/* Before DWARF 5, the lists count from 1 and end with an empty name. */
static res_status read_old_entries(res_dwarf_cursor *in, bool are_files, entries *list,
                                   res_error *err)
{
    entry found = {""};
    do {
        RES_TRY(res_vec_push(list, found, err));
        found.name = res_dwarf_text(in);
        if (are_files && *found.name) {
            found.folder = res_dwarf_leb128(in, false);
            res_dwarf_leb128(in, false); /* time */
            res_dwarf_leb128(in, false); /* size */
        }
    } while (*found.name);
    return RES_OK;
}

typedef struct string_sections {
    res_dwarf_cursor common;
    res_dwarf_cursor of_lines;
} string_sections;

/* A field is text or a number. */
static entry read_field(const res_line_table *table, const string_sections *strings,
                        res_dwarf_cursor *in, uint64_t form)
{
    res_dwarf_cursor section = form == DW_FORM_strp ? strings->common : strings->of_lines;
    switch (form) {
    case DW_FORM_string:
        return (entry){res_dwarf_text(in)};
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        res_dwarf_take(&section, res_dwarf_fixed(in, table->offset_size));
        return (entry){res_dwarf_text(&section)};
    case DW_FORM_udata:
        return (entry){"", res_dwarf_leb128(in, false)};
    case DW_FORM_data1:
        return (entry){"", res_dwarf_fixed(in, 1)};
    case DW_FORM_data2:
        return (entry){"", res_dwarf_fixed(in, 2)};
    case DW_FORM_data4:
        return (entry){"", res_dwarf_fixed(in, 4)};
    case DW_FORM_data8:
        return (entry){"", res_dwarf_fixed(in, 8)};
    case DW_FORM_data16:
        return (entry){"", res_dwarf_fixed(in, 16)};
    default:
        res_dwarf_take(in, form == DW_FORM_block ? res_dwarf_leb128(in, false) : UINT64_MAX);
        return (entry){""};
    }
}

static res_status read_entries(const res_line_table *table, const string_sections *strings,
                               res_dwarf_cursor *in, entries *list, res_error *err)
{
    uint64_t field_count = res_dwarf_fixed(in, 1);
    const res_dwarf_cursor first_field = *in;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        res_dwarf_leb128(in, false);
    uint64_t count = res_dwarf_leb128(in, false);
    for (uint64_t i = 0; i < count && field_count && !in->has_failed; i++) {
        entry found = {""};
        res_dwarf_cursor fields = first_field;
        for (uint64_t j = 0; j < field_count; j++) {
            uint64_t meaning = res_dwarf_leb128(&fields, false);
            entry value = read_field(table, strings, in, res_dwarf_leb128(&fields, false));
            if (meaning == DW_LNCT_path)
                found.name = value.name;
            else if (meaning == DW_LNCT_directory_index)
                found.folder = value.folder;
        }
        RES_TRY(res_vec_push(list, found, err));
    }
    return RES_OK;
}

static res_status read_header(res_line_table *table, res_dwarf_cursor section, res_error *err)
{
    uint64_t size = res_dwarf_fixed(&section, 4);
    table->offset_size = size == UINT32_MAX ? 8 : 4;
    res_dwarf_cursor whole =
        res_dwarf_take(&section, size == UINT32_MAX ? res_dwarf_fixed(&section, 8) : size);
    uint64_t version = res_dwarf_fixed(&whole, 2);
    if (version < 2 || version > 5)
        return RES_OK;
    res_dwarf_take(&whole, version >= 5 ? 2 : 0); /* sizes of addresses and segments */
    res_dwarf_cursor in = res_dwarf_take(&whole, res_dwarf_fixed(&whole, table->offset_size));
    table->instruction_size = (uint8_t)res_dwarf_fixed(&in, 1);
    res_dwarf_take(&in, version >= 4 ? 2 : 1); /* what only VLIW and debuggers need */
    table->line_base = (int8_t)res_dwarf_fixed(&in, 1);
    table->line_range = (uint8_t)res_dwarf_fixed(&in, 1);
    table->first_special_opcode = (uint8_t)res_dwarf_fixed(&in, 1);
    table->operand_counts = res_dwarf_take(&in, table->first_special_opcode - 1U);
    if (version >= 5) {
        string_sections strings = {res_dwarf_section(table->elf, ".debug_str"),
                                   res_dwarf_section(table->elf, ".debug_line_str")};
        RES_TRY(read_entries(table, &strings, &in, &table->folders, err));
        RES_TRY(read_entries(table, &strings, &in, &table->files, err));
    } else {
        RES_TRY(read_old_entries(&in, false, &table->folders, err));
        RES_TRY(read_old_entries(&in, true, &table->files, err));
    }
    if (in.has_failed || !table->line_range)
        table->files.count = 0;
    else
        table->program = whole;
    return RES_OK;
}

res_status res_line_table_open(Dwarf_Die *unit, const char *folder, res_arena *text,
                               res_line_table **out, res_error *err)
{
    RES_SCOPED(res_line_table_close_scoped) res_line_table *table = NULL;
    RES_TRY(res_allocate(&table, 1, err));
    table->elf = dwarf_getelf(dwarf_cu_getdwarf(unit->cu));
    table->folder = folder ? folder : "";
    table->text = text;
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0) {
        res_dwarf_cursor section = res_dwarf_section(table->elf, ".debug_line");
        res_dwarf_take(&section, offset);
        RES_TRY(read_header(table, section, err));
    }
    *out = RES_TAKE(table);
    return RES_OK;
}

/* ".." stays: behind a symbolic link it cannot be cancelled. NULL if memory runs out. */
static const char *join(res_arena *text, const char *folder, const char *name)
{
    if (!name || name[0] == '/' || !*folder)
        return name;
    /* A folder that is itself relative, as in reproducible builds, may be there already. */
    if (folder[0] == '.' && res_text_starts_with(name, folder) && name[strlen(folder)] == '/')
        return name;
    while (res_text_starts_with(name, "./"))
        name += 1 + strspn(name + 1, "/");
    return res_arena_printf(text, "%s%s%s", folder, res_text_ends_with(folder, "/") ? "" : "/",
                            name);
}

res_status res_line_table_path(res_line_table *table, uint64_t number, const char **path,
                               res_error *err)
{
    *path = "";
    entry *file = number < table->files.count ? &table->files.items[number] : NULL;
    if (!file || !*file->name || file->folder >= table->folders.count)
        return RES_OK;
    if (!file->path) {
        const char *inner = join(table->text, table->folders.items[file->folder].name, file->name);
        bool is_whole = file->folder == 0 && *table->folders.items[0].name;
        file->path = is_whole ? inner : join(table->text, table->folder, inner);
    }
    if (!file->path)
        return res_fail_memory(err);
    *path = file->path;
    return RES_OK;
}

static size_t sequence_start(const res_line_table *table, size_t sequence)
{
    return sequence ? table->sequence_ends.items[sequence - 1] : 0;
}

/* Of the rows at one address the last counts, and one that changes nothing is not needed. */
static res_status add_row(res_line_table *table, row state, res_error *err)
{
    if (table->rows.count > sequence_start(table, table->sequence_ends.count)) {
        row *last = &table->rows.items[table->rows.count - 1];
        if (last->address == state.address)
            *last = state;
        if (last->file == state.file && last->line == state.line)
            return RES_OK;
    }
    return res_vec_push(&table->rows, state, err);
}

static res_status end_sequence(res_line_table *table, uint64_t end, res_error *err)
{
    size_t id = table->sequence_ends.count;
    size_t first = sequence_start(table, id);
    if (first == table->rows.count || res_is_discarded_code(table->rows.items[first].address)) {
        table->rows.count = first;
        return RES_OK;
    }
    RES_TRY(res_vec_push(&table->sequence_ends, (uint32_t)table->rows.count, err));
    return res_address_ranges_add(&table->sequences, table->rows.items[first].address, end,
                                  (uint32_t)id, err);
}

static const row first_state = {0, 1, 1};

static res_status run_extended_opcode(res_line_table *table, row *state, res_error *err)
{
    res_dwarf_cursor in = res_dwarf_take(&table->program, res_dwarf_leb128(&table->program, false));
    uint64_t opcode = res_dwarf_fixed(&in, 1);
    if (opcode == DW_LNE_set_address)
        state->address = res_dwarf_fixed(&in, res_dwarf_left(&in));
    if (opcode == DW_LNE_end_sequence) {
        RES_TRY(end_sequence(table, state->address, err));
        *state = first_state;
    }
    return RES_OK;
}

static uint64_t special_advance(const res_line_table *table, unsigned opcode)
{
    return (uint64_t)((opcode - table->first_special_opcode) / table->line_range) *
           table->instruction_size;
}

static res_status run_opcode(res_line_table *table, row *state, res_error *err)
{
    res_dwarf_cursor *in = &table->program;
    unsigned opcode = (unsigned)res_dwarf_fixed(in, 1);
    if (opcode >= table->first_special_opcode) {
        state->address += special_advance(table, opcode);
        state->line +=
            (uint32_t)table->line_base + (opcode - table->first_special_opcode) % table->line_range;
        return add_row(table, *state, err);
    }
    switch (opcode) {
    case 0:
        return run_extended_opcode(table, state, err);
    case DW_LNS_copy:
        return add_row(table, *state, err);
    case DW_LNS_advance_pc:
        state->address += res_dwarf_leb128(in, false) * table->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        state->address += special_advance(table, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += res_dwarf_fixed(in, 2);
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)res_dwarf_leb128(in, true);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)res_dwarf_leb128(in, false);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts.at[opcode - 1]; i++)
            res_dwarf_leb128(in, false);
    }
    return RES_OK;
}

res_status res_line_table_find(res_line_table *table, uint64_t elf_vaddr, const char **path,
                               uint32_t *line, res_error *err)
{
    if (res_dwarf_left(&table->program)) {
        for (row state = first_state; res_dwarf_left(&table->program);)
            RES_TRY(run_opcode(table, &state, err));
        res_address_ranges_sort(&table->sequences);
    }
    *path = "";
    *line = 0;
    const res_address_range *sequence = res_address_ranges_find(&table->sequences, elf_vaddr);
    if (!sequence)
        return RES_OK;
    size_t low = sequence_start(table, sequence->id);
    for (size_t high = table->sequence_ends.items[sequence->id]; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (table->rows.items[middle].address <= elf_vaddr)
            low = middle;
        else
            high = middle;
    }
    *line = table->rows.items[low].line;
    return res_line_table_path(table, table->rows.items[low].file, path, err);
}
