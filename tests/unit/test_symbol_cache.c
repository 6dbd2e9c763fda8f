/* The disk cache, and the DWARF and the kernel's symbols in it. */
#include "scratch.h"

#include "capture/symbols/disk_cache.h"
#include "capture/symbols/symbol_source.h"
#include "support/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER ".cache/libresult"
#define cache_test(test) cmocka_unit_test_setup_teardown(test, enter, scratch_leave)

static int enter(void **state)
{
    return scratch_enter(state) || unsetenv("RESULT_NO_CACHE") || unsetenv("XDG_CACHE_HOME");
}

static void store(const char *name, const char *text)
{
    res_disk_cache_store(name, 7, &(struct iovec){(char *)text, strlen(text) + 1}, 1);
}

static const char *find(const char *name)
{
    RES_SCOPED(res_cache_entry_close) res_cache_entry entry = res_disk_cache_find(name, 7);
    return scratch_text("%s", entry.bytes ? (const char *)entry.bytes : "");
}

static void an_entry_is_private_and_has_its_key(void **state)
{
    (void)state;
    store("a", "first");
    RES_SCOPED(res_cache_entry_close) res_cache_entry held = res_disk_cache_find("a", 7);
    store("a", "second");
    assert_string_equal(held.bytes, "first");
    assert_string_equal(find("a"), "second");
    assert_null(res_disk_cache_find("a", 8).bytes);
    assert_string_equal(scratch_run("stat -c %%a .cache " FOLDER " " FOLDER "/*"), "700\n700\n600");
    scratch_run("chmod g+w " FOLDER "/a.cache");
    assert_string_equal(find("a"), "");
    scratch_run("chmod 600 " FOLDER "/a.cache && chmod 755 " FOLDER);
    store("b", "text");
    assert_string_equal(find("a"), "");
    assert_string_equal(scratch_run("ls " FOLDER), "a.cache");
}

static void the_environment_says_where_it_is(void **state)
{
    (void)state;
    setenv("RESULT_NO_CACHE", "1", 1);
    store("off", "text");
    setenv("RESULT_NO_CACHE", "", 1);
    const char *home = scratch_text("%s", getenv("HOME"));
    setenv("HOME", scratch_path("absent"), 1);
    store("homeless", "text");
    unsetenv("HOME");
    store("homeless", "text");
    assert_string_equal(scratch_run("ls -A"), "");
    setenv("HOME", home, 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    store("a", "text");
    setenv("XDG_CACHE_HOME", scratch_path("chosen/"), 1);
    store("b", "text");
    assert_string_equal(scratch_run("find . -type f | LC_ALL=C sort"),
                        "./" FOLDER "/a.cache\n./chosen/libresult/b.cache");
}

static void root_leaves_nothing_in_the_home_of_another(void **state)
{
    (void)state;
    if (geteuid() != 0)
        skip();
    scratch_run("chown 12345 .");
    store("a", "text");
    assert_string_equal(scratch_run("ls -A && install -d -o 12345 .cache"), "");
    store("a", "text");
    assert_string_equal(scratch_run("ls -A .cache && install -d -m 700 -o 12345 " FOLDER), "");
    store("a", "text");
    assert_string_equal(scratch_run("ls -A " FOLDER), "");
}

static void damage_is_a_miss(void **state)
{
    (void)state;
    static const char *const harms[] = {
        "truncate -s 0 $f",
        "truncate -s -1 $f",
        "echo >> $f",
        "rm $f && mkfifo -m 600 $f",
        "printf Y | dd of=$f conv=notrunc bs=1 status=none seek=0",
        "printf Y | dd of=$f conv=notrunc bs=1 status=none seek=100",
        "printf Y | dd of=$f conv=notrunc bs=1 status=none seek=199999",
        "printf Y | dd of=$f conv=notrunc bs=1 status=none seek=200001"};
    const char *text = scratch_text("%200000s", "end");
    for (size_t i = 0; i < RES_COUNT_OF(harms); i++) {
        store("a", text);
        assert_string_equal(find("a"), text);
        scratch_run("f=" FOLDER "/a.cache; %s", harms[i]);
        assert_string_equal(find("a"), "");
    }
}

static void the_entries_used_longest_ago_make_room(void **state)
{
    (void)state;
    store("used", "text");
    scratch_run("cd " FOLDER " && truncate -s 512M older.cache newer.cache foreign &&"
                "touch -d '-3 hours' used.cache foreign && touch -d '-2 hours' older.cache &&"
                "touch -d '-1 hour' newer.cache");
    assert_string_equal(find("used"), "text");
    store("a", "text");
    assert_string_equal(scratch_run("ls " FOLDER), "a.cache\nforeign\nnewer.cache\nused.cache");

    /* What is in use stays, and the newcomer goes. */
    scratch_run("cd " FOLDER " && touch $(seq -f %%g.cache %d) newer.cache",
                RES_DISK_CACHE_ENTRIES - 3);
    store("b", "text");
    assert_string_equal(find("b"), "");
    assert_string_equal(scratch_run("ls " FOLDER " | grep -c cache"), "1000");
}

static void a_limit_on_file_sizes_is_kept(void **state)
{
    (void)state;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, before.rlim_max});
    store("a", "text");
    setrlimit(RLIMIT_FSIZE, &before);
    assert_string_equal(scratch_run("ls " FOLDER), "");
}

static void writers_may_race_and_be_killed(void **state)
{
    (void)state;
    const char *texts[] = {scratch_text("%100000s", "one"), scratch_text("%-300000s", "other")};
    pid_t writers[RES_COUNT_OF(texts)];
    store("a", texts[0]);
    for (size_t i = 0; i < RES_COUNT_OF(texts); i++) {
        writers[i] = fork();
        assert_true(writers[i] >= 0);
        for (int turn = 0; writers[i] == 0; turn++) {
            store("a", texts[i]);
            if (turn == 1000)
                raise(SIGKILL);
        }
    }
    bool is_whole = true;
    for (int turn = 0; turn < 100; turn++) {
        const char *found = find("a");
        is_whole &= !strcmp(found, texts[0]) || !strcmp(found, texts[1]);
    }
    for (size_t i = 0; i < RES_COUNT_OF(texts); i++) {
        kill(writers[i], SIGKILL);
        waitpid(writers[i], NULL, 0);
    }
    assert_true(is_whole);
    assert_string_not_equal(find("a"), "");
}

/* ---- DWARF ---- */

/* As a run of its own would find it. */
static const char *describe_main(void)
{
    res_symbols *symbols = scratch_open_file("app");
    res_function found = scratch_function_at(symbols, scratch_offset_of("app", "main"));
    return scratch_text("%s:%d", found.name, (int)found.start_line);
}

/* Random names do not compress, which makes its strings worth keeping. */
static void build_with_main_at(int line)
{
    scratch_run("(echo 'enum {'; awk 'BEGIN { for (i = 0; i < 6000; i++)"
                "printf \"e%%d_%%d_%%d,\\n\", i, rand() * 1e9, rand() * 1e9 }';"
                "echo '} e;'; echo '#line %d'; echo 'int main(void) { return e; }') |"
                "gcc -g -Wl,--build-id=0x0123456789abcdef -xc - -o built &&"
                "objcopy --only-keep-debug --compress-debug-sections built built.debug",
                line);
}

static void debug_files_count_as_they_come_and_go(void **state)
{
    (void)state;
    const char *entries = "stat -c %i " FOLDER "/section-*";
    build_with_main_at(10);
    scratch_run("strip -g built -o app");
    assert_string_equal(describe_main(), "main:0");
    scratch_run("cp built.debug app.debug");
    assert_string_equal(describe_main(), "main:10");
    const char *made = scratch_run("touch -d -1hour " FOLDER "/* && %s", entries);
    assert_string_equal(describe_main(), "main:10");
    assert_string_equal(scratch_run("find " FOLDER " -mmin +30 && %s", entries), made);

    /* Another file with the same build id, inode and date. */
    build_with_main_at(20);
    scratch_run("touch -r app.debug built.debug && cp -p built.debug app.debug");
    assert_string_equal(describe_main(), "main:20");
    assert_string_not_equal(scratch_run("%s", entries), made);
    scratch_run("rm app.debug");
    assert_string_equal(describe_main(), "main:0");
}

/* Each function has a section of its own, and so a range of its own in its unit. */
static void build_with_units(const char *order)
{
    scratch_run("for unit in a b; do seq -f \"void $unit%%g(void) {}\" 300 > $unit.c; done &&"
                "echo 'int main(void) {}' > main.c &&"
                "gcc -g -falign-functions=16 -O1 -ffunction-sections -Wl,--build-id=0x01234567 "
                "%s -o app",
                order);
}

static const char *place_of(const char *name)
{
    res_symbols *symbols = scratch_open_file("app");
    res_function found = scratch_function_at(symbols, scratch_offset_of("app", name));
    return scratch_text("%s:%d", res_base_name(found.file), (int)found.start_line);
}

static void the_index_of_units_follows_its_file(void **state)
{
    (void)state;
    static const char *const orders[] = {"a.c b.c main.c", "main.c b.c a.c"};
    for (size_t i = 0; i < RES_COUNT_OF(orders); i++) {
        build_with_units(orders[i]);
        assert_string_equal(place_of("b300"), "b.c:300");
        const char *made =
            scratch_run("touch -d -1hour " FOLDER "/* && stat -c %%i " FOLDER "/units-*");
        assert_string_equal(place_of("main"), "main.c:1");
        assert_string_equal(place_of("a1"), "a.c:1");
        assert_string_equal(place_of("b300"), "b.c:300");
        assert_string_equal(scratch_run("stat -c %%i " FOLDER "/units-*"), made);
        assert_string_equal(scratch_run("find " FOLDER " -type f -mmin -30 | wc -l"), "1");
    }
}

/* ---- The kernel ---- */

static const uint64_t TEXT = 0xffffffff81000000;

/* Every name but the anchor ends in `mark`, which shows when the table was read. */
static void write_kernel(const char *mark)
{
    scratch_run("printf '%s' | sed '/_text/!s/ [tT] [a-z]*/&_%s/' > proc/kallsyms",
                "ffffffff81000000 T _text\n"
                "ffffffff81000100 t low\n"
                "ffffffff81000200 T high\n"
                "ffffffff81000300 D data\n"
                "ffffffffc0002000 t write\t[disk]\n"
                "ffffffffc0000000 t read\t[disk]\n"
                "ffffffffc0009000 d sectors\t[disk]\n"
                "ffffffffc0005000 t filter\t[bpf]\n",
                mark);
}

static void boot(void)
{
    scratch_run("mkdir -p proc/sys/kernel/random sys/module/disk &&"
                "echo 1 > proc/sys/kernel/random/boot_id &&"
                "echo 'disk 40960 0 - Live 0xffffffffc0000000' > proc/modules");
    write_kernel("old");
}

static res_symbols *open_kernel(const char *anchor)
{
    res_symbols *symbols;
    assert_int_equal(res_symbols_open_kallsyms_below(".", "/proc/kallsyms", anchor, &symbols, NULL),
                     RES_OK);
    return symbols;
}

/* As a run of its own would find it. */
static const char *name_at(const char *anchor, uint64_t offset)
{
    RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = open_kernel(anchor);
    return scratch_text("%s", scratch_function_at(symbols, offset).name);
}

static void the_kernel_is_read_only_as_far_as_the_cache_falls_short(void **state)
{
    (void)state;
    boot();
    assert_string_equal(name_at("_text", 0x100), "low_old");
    write_kernel("new");
    assert_string_equal(name_at("_text", 0x1ff), "low_old");
    assert_string_equal(name_at("_text", 0x200), "high_new");
    write_kernel("newer");
    assert_string_equal(name_at("", TEXT + 0x100), "low_new");
    assert_string_equal(name_at("[disk]", 0x1fff), "read_newer");
    write_kernel("newest");
    assert_string_equal(name_at("[disk]", 0x2000), "write_newer");
    assert_string_equal(name_at("_text", 0xffffffffc0001000 - TEXT), "read_newer");
    assert_string_equal(name_at("_text", 0xffffffffc0002010 - TEXT), "write_newer");
}

static void code_that_comes_and_goes_is_never_taken_from_the_cache(void **state)
{
    (void)state;
    boot();
    assert_string_equal(name_at("", 0xffffffffc0005000), "filter_old");
    write_kernel("new");
    scratch_run("printf 'ffffffffc0003000 t probe\\t[bpf]\\n' >> proc/kallsyms");
    assert_string_equal(name_at("", 0xffffffffc0005000), "filter_new");
    assert_string_equal(name_at("", 0xffffffffc0003000), "probe");
    assert_string_equal(name_at("[bpf]", 0), "probe");
    assert_string_equal(name_at("", TEXT + 0x100), "low_old");
}

static void another_boot_or_module_outdates_the_cache(void **state)
{
    (void)state;
    static const char *const changes[] = {
        "echo 2 > proc/sys/kernel/random/boot_id",
        "mv sys/module/disk unloaded && mkdir sys/module/disk",
        "mkdir sys/module/net && echo 'net 4096 0 - Live 0xffffffffc0900000' >> proc/modules",
        "rm -r sys"};
    boot();
    assert_string_equal(name_at("[disk]", 0), "read_old");
    write_kernel("new");
    scratch_run("sed -i 's/ 0 - / 3 - /' proc/modules"); /* it merely has users */
    assert_string_equal(name_at("[disk]", 0), "read_old");
    for (size_t i = 0; i < RES_COUNT_OF(changes); i++) {
        write_kernel(scratch_text("%zu", i));
        RES_SCOPED(res_symbols_close_scoped) res_symbols *opened_before = open_kernel("");
        scratch_run("%s", changes[i]);
        assert_string_equal(scratch_function_at(opened_before, 0xffffffffc0000000).name,
                            scratch_text("read_%zu", i));
        assert_string_equal(name_at("[disk]", 0), scratch_text("read_%zu", i));
    }
}

static void the_cache_does_not_show_what_the_kernel_hides(void **state)
{
    (void)state;
    boot();
    assert_string_equal(name_at("[disk]", 0), "read_old");
    scratch_run("sed -i 's/^[0-9a-f]*/0000000000000000/' proc/kallsyms");
    assert_null(open_kernel("_text"));
    assert_null(open_kernel("[disk]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cache_test(an_entry_is_private_and_has_its_key),
        cache_test(the_environment_says_where_it_is),
        cache_test(root_leaves_nothing_in_the_home_of_another),
        cache_test(damage_is_a_miss),
        cache_test(the_entries_used_longest_ago_make_room),
        cache_test(a_limit_on_file_sizes_is_kept),
        cache_test(writers_may_race_and_be_killed),
        cache_test(debug_files_count_as_they_come_and_go),
        cache_test(the_index_of_units_follows_its_file),
        cache_test(the_kernel_is_read_only_as_far_as_the_cache_falls_short),
        cache_test(code_that_comes_and_goes_is_never_taken_from_the_cache),
        cache_test(another_boot_or_module_outdates_the_cache),
        cache_test(the_cache_does_not_show_what_the_kernel_hides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
