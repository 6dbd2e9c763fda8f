/* The targets that read Go's table and packages of split DWARF. */
#include "fuzz.h"

#include "capture/symbols/dies.h"
#include "capture/symbols/dwarf_package.h"
#include "capture/unwind/go_frames.h"

enum { MAX_LOOK_UPS = 256, MAX_UNITS = 16 };

/* The bytes hold the trees of inlined calls too, as they do since Go 1.26. */
void fuzz_go_table(const uint8_t *bytes, size_t size)
{
    res_go_table table;
    res_dwarf_cursor all = {bytes, size ? bytes + size : bytes, size && bytes[0] == 0xff};
    if (!res_go_table_open(&table, all))
        return;
    table.inline_trees = all;
    uint64_t tree;
    FUZZ_CHECK(!res_go_table_has_inline_trees(&table) ||
               res_go_table_any_inline_tree(&table, &tree));
    RES_AUTO_VEC res_named_frames frames = {0};
    for (uint64_t i = 0; i < MAX_LOOK_UPS; i++) {
        uint64_t address = table.text_vaddr + i;
        res_go_function function;
        res_go_draft_rule(&table, res_machine_find(i & 1 ? "aarch64" : "x86_64", false), address,
                          &(res_cfi_rule){0});
        if (!res_go_table_find(&table, address, &function))
            continue;
        frames.count = 0;
        FUZZ_MUST(res_go_add_frames(&table, &function, address, &frames, &err));
        FUZZ_CHECK(frames.count && frames.count <= RES_MAX_INLINE_DEPTH);
        for (size_t level = 0; level < frames.count; level++)
            FUZZ_CHECK(strlen(frames.items[level].function.name) +
                           strlen(frames.items[level].file) <
                       RES_MAX_TEXT_BYTES);
    }
}

static res_status visit_ranges(void *unit, Dwarf_Die *die, int tag, uint32_t *scope, res_error *err)
{
    (void)err;
    *scope = (uint32_t)tag;
    uint64_t start;
    uint64_t end;
    res_packaged_ranges ranges = res_packaged_ranges_of(unit, die);
    for (size_t i = 0; i < MAX_LOOK_UPS && res_packaged_ranges_next(&ranges, &start, &end);)
        i++;
    return RES_OK;
}

RES_DEFINE_SCOPED(res_dwarf_package, res_dwarf_package_close)
RES_DEFINE_SCOPED(Dwarf, dwarf_end)

/* One ELF file has the sections of both the binary and its package. */
void fuzz_dwarf_package(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(res_elf_file_close) res_elf_file file = {0};
    if (!res_elf_file_open_memory(&file, bytes, size))
        return;
    RES_SCOPED(res_elf_view_close) res_elf_view view = res_elf_file_header_view(&file);
    if (!res_elf_view_pin_bytes(&view, view.mapping, view.mapping_size))
        return;
    RES_SCOPED(dwarf_end_scoped) Dwarf *dwarf = dwarf_begin_elf(view.elf, DWARF_C_READ, NULL);
    RES_SCOPED(res_dwarf_package_close_scoped) res_dwarf_package *package = NULL;
    FUZZ_MUST(res_dwarf_package_open(res_elf_file_header_view(&file), &package, &err));
    Dwarf_CU *at = NULL;
    Dwarf_Die skeleton;
    for (size_t i = 0; package && i < MAX_UNITS &&
                       dwarf_get_units(dwarf, at, &at, NULL, NULL, &skeleton, NULL) == 0;
         i++) {
        Dwarf_Die root;
        const res_packaged_unit *unit = NULL;
        if (skeleton.cu)
            FUZZ_MUST(res_dwarf_package_find(package, &skeleton, &root, &unit, &err));
        if (unit)
            FUZZ_MUST(res_die_walk(&root, visit_ranges, (void *)unit, &err));
    }
}
