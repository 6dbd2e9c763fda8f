/* The targets that read what a runtime writes about its code. */
#include "fuzz.h"

#include "capture/symbols/elf_file.h"
#include "capture/symbols/perf_map.h"
#include "capture/unwind/jit_cfi.h"
#include "support/jit_names.h"

#include <string.h>

enum { MAX_LOOK_UPS = 64 };

RES_DEFINE_SCOPED(res_cfi, res_cfi_close)

/* Whatever is found must hold the address, and code that was announced can be found. */
static void look_through(res_jit_table *table)
{
    for (size_t i = 0; i < table->codes.count && i < MAX_LOOK_UPS; i++) {
        const res_jit_code *code = &table->codes.items[i];
        uint64_t runtime_addr = code->start + code->size / 2;
        res_jit_match match;
        FUZZ_MUST(res_jit_table_find(table, runtime_addr, code->earliest_ns, &match, &err));
        FUZZ_CHECK(match.code);
        code = &table->codes.items[match.code - 1];
        FUZZ_CHECK(runtime_addr - code->start < code->size);
        res_function function = res_jit_code_function(code);
        FUZZ_CHECK(strlen(function.name) + strlen(function.file) < sizeof(res_jit_name));
    }
}

static void prune_and_look_through(res_jit_table *table)
{
    look_through(table);
    FUZZ_MUST(res_jit_table_prune(table, UINT64_MAX, &err));
    look_through(table);
}

void fuzz_perf_map(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(fuzz_file_close) fuzz_file file = fuzz_file_create(bytes, size);
    res_perf_map_file map = {0};
    FUZZ_MUST(res_perf_map_read(&map, file.path, false, &err));
    FUZZ_MUST(res_perf_map_read(&map, file.path, true, &err));
    prune_and_look_through(&map.table);
    res_jit_table_deinit(&map.table);
}

void fuzz_jitdump(const uint8_t *bytes, size_t size)
{
    RES_SCOPED(fuzz_file_close) fuzz_file file = fuzz_file_create(bytes, size);
    RES_SCOPED(res_jitdump_deinit) res_jitdump dump = {res_open_regular(file.path), true};
    RES_SCOPED(res_cfi_close_scoped) res_cfi *cfi = NULL;
    const res_machine *machine = res_machine_find(size % 4 ? "x86_64" : "aarch64", false);
    FUZZ_MUST(res_cfi_open(NULL, machine, &cfi, &err));
    FUZZ_MUST(res_jitdump_read(&dump, 1, &err));
    FUZZ_MUST(res_jitdump_read(&dump, UINT64_MAX, &err));
    for (size_t i = 0; dump.table.codes.count && i < MAX_LOOK_UPS; i++) {
        const res_jit_code *code = &dump.table.codes.items[i % dump.table.codes.count];
        uint64_t offset = i % code->size;
        const char *name = "";
        uint32_t line;
        const res_cfi_rule *rule;
        FUZZ_MUST(res_jitdump_find_line(&dump, code, offset, &name, &line, &err));
        FUZZ_CHECK(strlen(name) < size);
        FUZZ_MUST(res_jit_cfi_compile(cfi, machine, &dump, code, offset, i & 1, &rule, &err));
    }
    prune_and_look_through(&dump.table);
}
