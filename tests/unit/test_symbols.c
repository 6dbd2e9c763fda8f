/* Names, lines and inline chains of binaries, judged by LLVM's and GNU's tools. */
#include "scratch.h"

#include "support/pool.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>

#define PROGRAMS SOURCE_DIR "/tests/programs/symbols"
#define CHAIN "-O2 " PROGRAMS "/chain.c " PROGRAMS "/other.c"

static const char *name_at(res_symbols *symbols, uint64_t offset)
{
    return scratch_function_at(symbols, offset).name;
}

/* As "NAME FILE:LINE" for each level, which is also what `expected_chains` gives. */
static const char *chain_at(res_symbols *symbols, uint64_t offset, size_t *depth)
{
    const res_named_frame *frames;
    const char *chain = "";
    assert_int_equal(res_symbols_look_up(symbols, offset, &frames, depth, NULL), RES_OK);
    for (size_t i = 0; i < *depth; i++)
        chain = scratch_text("%s %s %s:%u", chain, frames[i].function.name,
                             *frames[i].file ? frames[i].file : "??", frames[i].line);
    return chain;
}

/* A line for each byte of the code. */
static char *expected_chains(const char *name, scratch_code code)
{
    return scratch_run("printf '%%x\\n' $(seq %" PRIu64 " %" PRIu64 ") | llvm-addr2line -afie %s |"
                       "awk '/^0x/ { if (NR > 1) print \"\"; next }"
                       "     { sub(/\\/\\.\\//, \"/\"); printf \" %%s\", $1 }'",
                       code.elf_vaddr, code.elf_vaddr + code.size - 1, name);
}

/* `judged` is the same binary with all its DWARF inside. */
static void assert_chains_agree(const char *name, const char *judged)
{
    scratch_code code = scratch_text_section(judged);
    res_symbols *symbols = scratch_open_file(name);
    char *rest = expected_chains(judged, code);
    size_t deepest = 0;
    for (uint64_t i = 0; i < code.size; i++) {
        const char *expected = strsep(&rest, "\n");
        size_t depth;
        const char *chain = chain_at(symbols, code.file_offset + i, &depth);
        /* Padding between functions belongs to none, and start-up code has no lines. */
        if (depth > 1 || (depth && strchr(expected, '/')))
            assert_string_equal(chain, expected);
        deepest = depth > deepest ? depth : deepest;
    }
    assert_int_equal(deepest, 3);
    assert_null(res_symbols_fault(symbols));
    res_function other = scratch_function_at(symbols, scratch_offset_of(judged, "other"));
    assert_true(res_text_ends_with(other.file, "/symbols/other.c"));
    assert_int_equal(other.start_line, 10);
}

static void assert_main_is_named_despite(const char *name, const char *fault)
{
    res_symbols *symbols = scratch_open_file(name);
    assert_string_equal(name_at(symbols, scratch_offset_of(name, "main")), "main");
    assert_non_null(res_symbols_fault(symbols));
    assert_non_null(strstr(res_symbols_fault(symbols), fault));
}

static void chains_agree_for_every_toolchain(void **state)
{
    (void)state;
    static const char *const builds[] = {
        "gcc -g",
        "gcc -gdwarf-4 -no-pie",
        "gcc -gdwarf-2 -gz",
        "gcc -g -flto",
        "clang -gdwarf-5 -fuse-ld=lld",
        "clang -gdwarf-4 -no-pie -ffunction-sections",
    };
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        const char *name = scratch_text("app%zu", i);
        print_message("%s\n", builds[i]);
        scratch_run("%s " CHAIN " -o %s", builds[i], name);
        assert_chains_agree(name, name);
    }
}

/* The judge is the same code built without splitting, since LLVM 14 misreads .dwo files. */
static void split_dwarf_is_read(void **state)
{
    (void)state;
    static const char *const builds[] = {"gcc -gdwarf-5", "gcc -gdwarf-4", "clang -gdwarf-5"};
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        const char *name = scratch_text("app%zu", i);
        scratch_run("%s " CHAIN " -o whole && %s -gsplit-dwarf " CHAIN " -o %s", builds[i],
                    builds[i], name);
        assert_chains_agree(name, "whole");
    }
}

static void split_dwarf_is_read_from_a_package(void **state)
{
    (void)state;
    static const char *const builds[][2] = {{"gcc -gdwarf-4", "dwp"},
                                            {"clang -gdwarf-4", "llvm-dwp"},
                                            {"clang -gdwarf-5", "llvm-dwp"},
                                            {"clang -gdwarf-5 -ffunction-sections", "llvm-dwp"}};
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        const char *name = scratch_text("app%zu", i);
        print_message("%s\n", builds[i][0]);
        scratch_run("%s " CHAIN " -o whole && %s -gsplit-dwarf " CHAIN " -o %s &&"
                    "%s *.dwo -o %s.dwp && rm *.dwo",
                    builds[i][0], builds[i][0], name, builds[i][1], name);
        assert_chains_agree(name, "whole");
    }
    scratch_run("cp app0 misled && cp app2.dwp misled.dwp");
    assert_main_is_named_despite("misled", ".dwp");
}

static void relative_paths_get_the_compile_directory(void **state)
{
    (void)state;
    scratch_run("cp -r " PROGRAMS " symbols && gcc -O2 -g ./symbols/chain.c symbols/other.c");
    res_function found =
        scratch_function_at(scratch_open_file("a.out"), scratch_offset_of("a.out", "main"));
    assert_string_equal(found.file, scratch_path("symbols/chain.c"));
}

/* The linker leaves the lines of what it discards at address 0, from where they reach real code. */
static void discarded_code_lends_no_lines(void **state)
{
    (void)state;
    scratch_run("(cat " PROGRAMS "/chain.c; echo 'void unused(void) {';"
                " yes 'sink++;' | head -n 1500; echo '}') > big.c &&"
                "gcc -O2 -g -ffunction-sections -Wl,--gc-sections -I" PROGRAMS " big.c " PROGRAMS
                "/other.c");
    scratch_code code = scratch_text_section("a.out");
    res_symbols *symbols = scratch_open_file("a.out");
    uint32_t last_line = 0;
    for (uint64_t i = 0; i < code.size; i++) {
        const res_named_frame *frames;
        size_t count;
        assert_int_equal(res_symbols_look_up(symbols, code.file_offset + i, &frames, &count, NULL),
                         RES_OK);
        if (count && res_text_ends_with(frames[0].file, "big.c") && frames[0].line > last_line)
            last_line = frames[0].line;
    }
    assert_int_equal(last_line, 29);
}

static void debug_files_are_found_and_checked(void **state)
{
    (void)state;
    scratch_run("gcc -g -Wl,--build-id=none " CHAIN " -o whole && mkdir .debug &&"
                "objcopy --only-keep-debug whole .debug/linked.dbg &&"
                "objcopy -S --add-gnu-debuglink=.debug/linked.dbg whole linked");
    assert_chains_agree("linked", "whole");
    scratch_run("echo >> .debug/linked.dbg");
    uint64_t main_offset = scratch_offset_of("whole", "main");
    assert_true(res_text_starts_with(name_at(scratch_open_file("linked"), main_offset), "func@"));

    scratch_run("gcc -g -Wl,--build-id=0xabcdef12 " CHAIN " -o whole && strip whole -o bare &&"
                "mkdir -p .debug/.build-id/ab/cdef12 && objcopy --only-keep-debug "
                "--compress-debug-sections whole .debug/.build-id/ab/cdef12/debug");
    assert_chains_agree("bare", "whole");
}

static void dwarf_shared_by_dwz_is_read(void **state)
{
    (void)state;
    scratch_run("gcc -g " CHAIN " -o whole && cp whole a && cp whole b && dwz -m common a b");
    assert_chains_agree("a", "whole");
    scratch_run("rm common && mkfifo common");
    assert_main_is_named_despite("a", "dwz");
}

static void dwarf_in_a_supplementary_file_is_read(void **state)
{
    (void)state;
    scratch_run("gcc -g " CHAIN " -o whole && cp whole a && cp whole b && dwz -5 -m common a b &&"
                "readelf -wa a 2>&1 | grep -c 'DW_AT_abstract_origin *DW_FORM_ref_sup4'");
    assert_chains_agree("a", "whole");
    scratch_run("gcc -g " CHAIN " -O1 -o c && cp c d && rm common && dwz -5 -m common c d");
    assert_main_is_named_despite("a", "dwz");
}

static void a_garbled_table_loses_only_its_own_names(void **state)
{
    (void)state;
    scratch_run("gcc -g " CHAIN " -o whole && yes | head -c 300 > junk &&"
                "objcopy --update-section .debug_info=junk whole no_dwarf");
    assert_main_is_named_despite("no_dwarf", "DWARF");
    scratch_run("at=$(readelf -SW whole | sed -n 's/.* SYMTAB *[0-9a-f]* //p' | cut -d' ' -f1) &&"
                "cp whole garbled && dd if=junk of=garbled bs=1 seek=$((0x$at)) conv=notrunc 2>&1");
    res_symbols *symbols = scratch_open_file("garbled");
    assert_string_equal(name_at(symbols, scratch_offset_of("whole", "main")), "main");
    assert_string_equal(res_symbols_fault(symbols),
                        "its symbol table is garbled, so names are missing");
}

static void stripped_code_is_named_by_address_or_mini_debug_info(void **state)
{
    (void)state;
    scratch_run("gcc " CHAIN " -o whole && strip whole -o bare &&"
                "objcopy --only-keep-debug whole mini && xz mini &&"
                "objcopy --add-section .gnu_debugdata=mini.xz bare packed");
    uint64_t offset = scratch_offset_of("whole", "single");
    const char *address = scratch_run("nm whole | sed -n 's/^0*\\(.*\\) t single$/\\1/p'");
    assert_string_equal(name_at(scratch_open_file("bare"), offset + 5),
                        scratch_text("func@0x%s", address));
    assert_string_equal(name_at(scratch_open_file("packed"), offset + 5), "single");
}

static void local_functions_of_one_name_are_marked(void **state)
{
    (void)state;
    static const char *const builds[][2] = {{"-g", PROGRAMS "/chain.c"}, {"-g0", "chain.c"}};
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        const char *name = scratch_text("app%zu", i);
        scratch_run("gcc %s " CHAIN " -o %s", builds[i][0], name);
        res_symbols *symbols = scratch_open_file(name);
        res_function twin = scratch_function_at(symbols, scratch_offset_of(name, "twin"));
        assert_int_equal(twin.flags, RES_FUNCTION_LOCAL | RES_FUNCTION_HOMONYM);
        assert_string_equal(twin.file, builds[i][1]);
        assert_int_equal(scratch_function_at(symbols, scratch_offset_of(name, "single")).flags,
                         RES_FUNCTION_LOCAL);
        assert_int_equal(scratch_function_at(symbols, scratch_offset_of(name, "main")).flags, 0);
    }
}

static void symbols_are_chosen_bounded_and_demangled(void **state)
{
    (void)state;
    static const char *const every_16_bytes[] = {"alias",        "",
                                                 "outer",        "nested",
                                                 "outer",        "sizeless",
                                                 NULL,           "core::fmt::write",
                                                 "mycrate::run", "ns::work(int) [clone .cold]",
                                                 "versioned",    "main.first",
                                                 "main.second"};
    scratch_run("gcc -nostdlib -static -Wl,-e,alias " PROGRAMS "/labels.s");
    res_symbols *symbols = scratch_open_file("a.out");
    scratch_code code = scratch_text_section("a.out");
    for (size_t i = 0; i < RES_COUNT_OF(every_16_bytes); i++) {
        const char *expected = every_16_bytes[i];
        if (!expected)
            expected = scratch_text("func@0x%" PRIx64, code.elf_vaddr + 16 * i);
        res_function found = scratch_function_at(symbols, code.file_offset + 16 * i + 15);
        assert_string_equal(found.name, expected);
        assert_int_equal(*found.linkage_name == '_', strstr(expected, "::") != NULL);
        assert_false(found.flags & RES_FUNCTION_HOMONYM);
    }
}

static void libc_has_the_names_that_callers_write_with_or_without_debug_files(void **state)
{
    (void)state;
    static const char *const usual[] = {"free", "calloc", "write", "open", "strtod", "snprintf"};
    scratch_run("cp $(gcc -print-file-name=libc.so.6) known && "
                "head -c 36 /dev/zero > none && "
                "objcopy --update-section .note.gnu.build-id=none -R .gnu_debuglink known bare");
    static const char *const files[] = {"known", "bare"};
    for (size_t f = 0; f < RES_COUNT_OF(files); f++) {
        res_symbols *symbols = scratch_open_file(files[f]);
        scratch_code code = scratch_text_section(files[f]);
        for (size_t i = 0; i < RES_COUNT_OF(usual); i++) {
            uint64_t address =
                strtoull(scratch_run("nm -D %s | grep ' %s@@'", files[f], usual[i]), NULL, 16);
            assert_string_equal(
                scratch_function_at(symbols, address - code.elf_vaddr + code.file_offset).name,
                usual[i]);
        }
    }
}

static void collect_names(const char *name, res_pool *names)
{
    scratch_code code = scratch_text_section(name);
    res_symbols *symbols = scratch_open_file(name);
    for (uint64_t i = 0; i < code.size; i++) {
        const res_named_frame *frames;
        size_t count;
        assert_int_equal(res_symbols_look_up(symbols, code.file_offset + i, &frames, &count, NULL),
                         RES_OK);
        for (size_t level = 0; level < count; level++) {
            const char *text = frames[level].function.name;
            assert_int_equal(res_pool_intern_text(names, &text, NULL), RES_OK);
        }
    }
}

static void inlined_cxx_functions_read_as_their_symbols_would(void **state)
{
    (void)state;
    scratch_run("g++ -DINLINE= -c " PROGRAMS "/names.cpp -o apart.o");
    static const char *const builds[] = {"-g", "-gdwarf-4 -flto"};
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        const char *name = scratch_text("app%zu", i);
        scratch_run("g++ -w -O2 %s '-DINLINE=__attribute__((always_inline))' " PROGRAMS
                    "/names.cpp -o %s",
                    builds[i], name);
        RES_SCOPED(res_pool_deinit) res_pool names = {0};
        collect_names(name, &names);
        char *rest = scratch_run("nm -C apart.o | sed -n 's/^[0-9a-f]* t //p'");
        size_t count = 0;
        uint32_t id;
        for (const char *line; (line = strsep(&rest, "\n")); count++)
            if (!res_pool_find(&names, line, strlen(line), &id))
                fail_msg("%s: no function is called %s", builds[i], line);
        assert_true(count >= 17);
    }
}

static void stubs_are_named_after_their_targets(void **state)
{
    (void)state;
    /* A compiler, a disassembler, and the name of the indirect function's stub. For AArch64, lld
     * moves the function's own symbol there. */
    static const char *const builds[][3] = {
        {"clang -fuse-ld=lld --target=x86_64-linux-gnu", "llvm-objdump", "chosen@plt"},
        {"clang -fuse-ld=lld --target=aarch64-linux-gnu", "llvm-objdump", "chosen"},
        {"gcc", "objdump", "chosen@plt"},
#ifdef __x86_64__
        {"gcc -fcf-protection -Wl,-z,ibtplt", "objdump", "chosen@plt"},
        {"gcc -m32", "objdump", "chosen@plt"},
#endif
    };
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        const char *name = scratch_text("lib%zu.so", i);
        scratch_run("%s -fPIC -shared -nostdlib " PROGRAMS "/stubs.c -o %s", builds[i][0], name);
        scratch_code code = scratch_text_section(name);
        res_symbols *symbols = scratch_open_file(name);
        char *rest =
            scratch_run("%s -d %s | sed -n 's/ <\\([a-z]*@plt\\)>:$/ \\1/p'", builds[i][1], name);
        size_t count = 0;
        for (char *line; (line = strsep(&rest, "\n")); count++) {
            uint64_t offset = strtoull(line, &line, 16) - code.elf_vaddr + code.file_offset;
            assert_string_equal(name_at(symbols, offset + 4), line + 1);
        }
        assert_int_equal(count, 2);

        /* The disassemblers have no name for the stub of an indirect function. */
        RES_SCOPED(res_pool_deinit) res_pool names = {0};
        for (uint64_t at = code.file_offset - 256; at < code.file_offset + code.size + 256; at++) {
            const char *text = name_at(symbols, at);
            assert_int_equal(res_pool_intern_text(&names, &text, NULL), RES_OK);
        }
        uint32_t id;
        assert_true(res_pool_find(&names, builds[i][2], strlen(builds[i][2]), &id));
    }
}

static void thumb_functions_begin_at_even_addresses(void **state)
{
    (void)state;
    scratch_run("clang -fuse-ld=lld --target=thumbv7-linux-gnueabi -mthumb -fPIC -shared "
                "-nostdlib " PROGRAMS "/other.c");
    uint64_t offset = scratch_offset_of("a.out", "other") & ~UINT64_C(1);
    assert_string_equal(name_at(scratch_open_file("a.out"), offset), "other");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(chains_agree_for_every_toolchain),
        scratch_test(split_dwarf_is_read),
        scratch_test(split_dwarf_is_read_from_a_package),
        scratch_test(relative_paths_get_the_compile_directory),
        scratch_test(discarded_code_lends_no_lines),
        scratch_test(debug_files_are_found_and_checked),
        scratch_test(dwarf_shared_by_dwz_is_read),
        scratch_test(dwarf_in_a_supplementary_file_is_read),
        scratch_test(a_garbled_table_loses_only_its_own_names),
        scratch_test(stripped_code_is_named_by_address_or_mini_debug_info),
        scratch_test(local_functions_of_one_name_are_marked),
        scratch_test(symbols_are_chosen_bounded_and_demangled),
        scratch_test(libc_has_the_names_that_callers_write_with_or_without_debug_files),
        scratch_test(inlined_cxx_functions_read_as_their_symbols_would),
        scratch_test(stubs_are_named_after_their_targets),
        scratch_test(thumb_functions_begin_at_even_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
