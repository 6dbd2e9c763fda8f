/* Finding the recorded binary, and no other. */
#include "scratch.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PROGRAMS SOURCE_DIR "/tests/programs/symbols"
#define ID_16 "00112233445566778899aabbccddeeff"

static const res_binary_search usual = {0};

static void build(const char *name, const char *options)
{
    scratch_run("gcc -O2 -g %s " PROGRAMS "/chain.c " PROGRAMS "/other.c -o %s", options, name);
}

static res_binary_miss outcome(const res_binary_search *search, res_binary_query query)
{
    res_binary *binary;
    res_binary_miss miss;
    assert_int_equal(res_binary_find(search, &query, &binary, &miss, NULL), RES_OK);
    assert_int_equal(binary != NULL, miss == RES_BINARY_FOUND);
    res_binary_close(binary);
    return miss;
}

static void assert_knows_main(res_symbols *symbols, uint64_t offset)
{
    res_function found = scratch_function_at(symbols, offset);
    assert_string_equal(found.name, "main");
    assert_int_equal(found.start_line, 23);
}

static void a_build_id_decides(void **state)
{
    (void)state;
    build("app", "-Wl,--build-id=0x" ID_16);
    res_binary_query query = {scratch_path("app"), ID_16};
    assert_int_equal(outcome(&usual, query), RES_BINARY_FOUND);
    query.build_id = ID_16 "00000000";
    assert_int_equal(outcome(&usual, query), RES_BINARY_FOUND);
    query.build_id = ID_16 "00112233";
    assert_int_equal(outcome(&usual, query), RES_BINARY_DIFFERENT);
    build("app", "-Wl,--build-id=0x" ID_16 ID_16);
    assert_int_equal(outcome(&usual, query), RES_BINARY_FOUND);
    query.build_id = ID_16;
    assert_int_equal(outcome(&usual, query), RES_BINARY_DIFFERENT);
    scratch_run("rm app && mkfifo app");
    assert_int_equal(outcome(&usual, query), RES_BINARY_ABSENT);
}

static void an_inode_counts_on_its_host_until_the_file_changes(void **state)
{
    (void)state;
    build("app", "");
    const res_binary_query recorded = scratch_query("app", false);
    assert_int_equal(outcome(&usual, recorded), RES_BINARY_FOUND);
    res_binary_query query = recorded;
    query.inode++;
    assert_int_equal(outcome(&usual, query), RES_BINARY_DIFFERENT);
    query = recorded;
    query.is_same_host = false;
    assert_int_equal(outcome(&usual, query), RES_BINARY_UNPROVEN);
    scratch_run("touch -d '1 minute' app");
    assert_int_equal(outcome(&usual, recorded), RES_BINARY_DIFFERENT);
}

static void symfs_and_the_cache_are_searched(void **state)
{
    (void)state;
    static const char *const places[] = {"root/opt/bin/app", "root/app",
                                         "root/.build-id/00/112233445566778899aabbccddeeff",
                                         ".debug/.build-id/00/112233445566778899aabbccddeeff/elf"};
    build("built", "-Wl,--build-id=0x" ID_16);
    res_binary_search search = {scratch_path("root")};
    for (size_t i = 0; i < RES_COUNT_OF(places); i++) {
        res_binary_query query = {"/opt/bin/app", ID_16 "00000000"};
        assert_int_equal(outcome(&search, query), RES_BINARY_ABSENT);
        scratch_run("install -D built %s", places[i]);
        assert_int_equal(outcome(&search, query), RES_BINARY_FOUND);
        query.build_id = "0123456789";
        assert_int_equal(outcome(&search, query), i < 2 ? RES_BINARY_DIFFERENT : RES_BINARY_ABSENT);
        query.build_id = "";
        assert_int_equal(outcome(&search, query), i < 2 ? RES_BINARY_FOUND : RES_BINARY_ABSENT);
        scratch_run("rm %s", places[i]);
    }
}

static void a_debug_file_alone_gives_names(void **state)
{
    (void)state;
    static const char *const builds[] = {"", "-no-pie", "-fuse-ld=lld"};
    static const res_binary_search search = {"."};
    for (size_t i = 0; i < RES_COUNT_OF(builds); i++) {
        build("app", builds[i]);
        res_binary_query query = scratch_query("app", true);
        uint64_t offset = scratch_offset_of("app", "main");
        scratch_run("rm -f app.debug && objcopy --only-keep-debug app app.debug && rm app");
        assert_knows_main(scratch_open(&search, query), offset);
    }
}

static void debuginfod_is_asked_only_on_request(void **state)
{
    (void)state;
    static const res_binary_search asking = {.uses_debuginfod = true};
    build("app", "-Wl,--build-id=0x" ID_16);
    scratch_run("mkdir -p server/buildid/" ID_16 " && cd server/buildid/* &&"
                "strip ~/app -o executable && objcopy --only-keep-debug ~/app debuginfo");
    setenv("DEBUGINFOD_URLS", scratch_text("file://%s", scratch_path("server")), 1);
    setenv("DEBUGINFOD_CACHE_PATH", scratch_path("cache"), 1);
    res_binary_query query = {"/opt/bin/app", ID_16};
    assert_int_equal(outcome(&usual, query), RES_BINARY_ABSENT);
    assert_knows_main(scratch_open(&asking, query), scratch_offset_of("app", "main"));
}

static void a_deleted_program_is_reached_through_its_process(void **state)
{
    (void)state;
    build("app", "");
    res_binary_query query = scratch_query("app", false);
    uint64_t offset = scratch_offset_of("app", "main");
    /* The program waits for the end of its input. */
    FILE *input = popen("echo $$ > pid; exec ./app > /dev/null", "w");
    assert_non_null(input);
    const char *pid = scratch_run("timeout 60 sh -c 'until [ /proc/$(cat pid)/exe -ef app ];"
                                  "do sleep 0.01; done' 2> /dev/null && cat pid");
    scratch_run("rm app && cp /bin/sh app");
    query.path = scratch_text("%s (deleted)", query.path);
    assert_int_equal(outcome(&usual, query), RES_BINARY_DIFFERENT);
    query.live_pid = (int32_t)strtol(pid, NULL, 10);
    res_symbols *symbols = scratch_open(NULL, query);
    assert_int_equal(pclose(input), 0);
    assert_knows_main(symbols, offset);
}

static void the_vdso_is_our_own_on_the_same_host(void **state)
{
    (void)state;
    res_binary_query query = {"[vdso]", "", .is_same_host = true, .map_end = UINTPTR_MAX};
    res_symbols *symbols = scratch_open(NULL, query);
    bool has_clock = false;
    for (uint64_t offset = 0; offset < 16384; offset++)
        has_clock |= strstr(scratch_function_at(symbols, offset).name, "clock_gettime") != NULL;
    assert_true(has_clock);
    query.build_id = ID_16;
    assert_int_equal(outcome(&usual, query), RES_BINARY_ABSENT);
    query = (res_binary_query){"[vdso]", "", .is_same_host = true, .map_end = 0xf7000000};
    assert_int_equal(outcome(&usual, query) == RES_BINARY_FOUND, sizeof(void *) == 4);
}

static void every_function_of_the_vdso_has_a_name(void **state)
{
    (void)state;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number. */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    FILE *copy = fopen("vdso", "we");
    assert_non_null(copy);
    fwrite(header, 1, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, copy);
    assert_int_equal(fclose(copy), 0);
    res_symbols *symbols = scratch_open(
        NULL, (res_binary_query){"[vdso]", "", .is_same_host = true, .map_end = UINTPTR_MAX});
    char *starts = scratch_run("readelf -wf vdso | sed -n 's/.* FDE .*pc=\\(.*\\)[.][.].*/\\1/p'");
    while (*starts)
        assert_string_not_equal(scratch_function_at(symbols, strtoull(starts, &starts, 16)).name,
                                "");
}

static void overwriting_a_binary_in_place_does_no_harm(void **state)
{
    (void)state;
    build("app", "");
    res_binary_query query = scratch_query("app", true);
    uint64_t offset = scratch_offset_of("app", "main");
    res_symbols *opened_before = scratch_open(NULL, query);
    res_binary *binary;
    res_binary_miss miss;
    assert_int_equal(res_binary_find(&usual, &query, &binary, &miss, NULL), RES_OK);
    scratch_run("truncate -s 0 app");
    assert_knows_main(opened_before, offset);

    scratch_run("cat /bin/sh > app");
    res_symbols *opened_after;
    assert_int_equal(res_symbols_open_binary(binary, &opened_after, NULL), RES_OK);
    assert_string_equal(scratch_function_at(opened_after, offset).name, "");
    res_symbols_close(opened_after);
    res_binary_close(binary);
}

static void open_binaries_hold_no_descriptors(void **state)
{
    (void)state;
    build("app", "-gsplit-dwarf");
    const char *count = scratch_text("ls -l /proc/%d/fd | grep -vc pipe:", getpid());
    const char *before = scratch_run("%s", count);
    assert_knows_main(scratch_open_file("app"), scratch_offset_of("app", "main"));
    assert_string_equal(scratch_run("%s", count), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_build_id_decides),
        scratch_test(an_inode_counts_on_its_host_until_the_file_changes),
        scratch_test(symfs_and_the_cache_are_searched),
        scratch_test(a_debug_file_alone_gives_names),
        scratch_test(debuginfod_is_asked_only_on_request),
        scratch_test(a_deleted_program_is_reached_through_its_process),
        scratch_test(the_vdso_is_our_own_on_the_same_host),
        scratch_test(every_function_of_the_vdso_has_a_name),
        scratch_test(overwriting_a_binary_in_place_does_no_harm),
        scratch_test(open_binaries_hold_no_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
