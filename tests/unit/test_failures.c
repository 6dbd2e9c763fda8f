/* Every allocation and every write of libresult fails in turn: an error comes back, or the result
 * is the same, and nothing leaks. Leaks are found by the run under ASan. */
#include "fixtures.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#define UNSANITIZED __attribute__((no_sanitize("address", "undefined", "thread")))

static long allocations_left = -1;

static UNSANITIZED bool fails_now(void)
{
    if (allocations_left < 0 || allocations_left-- > 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* Stands in front of the C library's function for the whole process, sanitizers included. */
#define INTERPOSE(name, parameters, ...)                                                           \
    __attribute__((visibility("default"))) UNSANITIZED void *name parameters                       \
    {                                                                                              \
        static __typeof__(name) *next;                                                             \
        if (!next)                                                                                 \
            next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                    \
        return fails_now() ? NULL : next(__VA_ARGS__);                                             \
    }

INTERPOSE(malloc, (size_t size), size)
INTERPOSE(calloc, (size_t nmemb, size_t size), nmemb, size)
INTERPOSE(reallocarray, (void *ptr, size_t nmemb, size_t size), ptr, nmemb, size)

static res_status copy_filtered(const res_result *source, res_error *err)
{
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESULT res_result *copy = NULL;
    res_pair label = {RES_LABEL_TASK, "load"};
    res_filter filter = {RES_SIZE(res_filter), .thread = "worker", .labels = &label,
                         .label_count = 1, .from_ns = 1000};
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .filter = &filter};
    RES_TRY(res_writer_create_in_memory("copy", NULL, &writer, err));
    RES_TRY(res_writer_copy(writer, source, &opts, err));
    return res_writer_take_result(writer, &copy, err);
}

static res_status add_up(const res_result *result, int64_t *digest, res_error *err)
{
    AUTO_CATALOG res_catalog *catalog = NULL;
    RES_SCOPED(res_tree_destroy_scoped) res_tree *tree = NULL;
    RES_TRY(res_catalog_create(result, NULL, &catalog, err));
    for (uint32_t by = RES_BY_FUNCTION; by <= RES_BY_PROGRAM; by++) {
        AUTO_TABLE res_table *table = NULL;
        res_table_opts opts = {RES_SIZE(res_table_opts), by, RES_LABEL_TASK};
        RES_TRY(res_table_create(catalog, 0, &opts, &table, err));
        for (size_t i = 0; i < res_table_row_count(table); i++)
            *digest += res_table_row(table, i)->total * (int64_t)(i + by + 1);
    }
    AUTO_TABLE res_table *callers = NULL;
    res_table_opts calls = {RES_SIZE(res_table_opts), .calls = RES_CALLS_TO,
                            .symbol = res_catalog_symbol_count(catalog) - 1};
    RES_TRY(res_table_create(catalog, 0, &calls, &callers, err));
    *digest += (int64_t)res_table_row_count(callers);
    size_t node_count;
    res_tree_opts opts = {RES_SIZE(res_tree_opts), RES_TREE_BOTTOM_UP};
    RES_TRY(res_tree_create(catalog, 0, &opts, &tree, err));
    *digest += res_tree_nodes(tree, &node_count)->total + (int64_t)node_count;
    return RES_OK;
}

/* Writes, reads whole and damaged, filters, merges, collapses and adds up. */
static res_status use_everything(int64_t *digest, res_error *err)
{
    AUTO_RESULT res_result *whole = NULL;
    AUTO_RESULT res_result *damaged = NULL;
    AUTO_RESULT res_result *merged = NULL;
    AUTO_RESULT res_result *collapsed = NULL;
    res_reader_opts opts = {RES_SIZE(res_reader_opts), RES_READ_VERIFY};
    RES_TRY(fixture_save("whole.res", 1, 2, 8, err));
    RES_TRY(res_result_open("whole.res", &opts, &whole, err));
    RES_TRY(res_result_open("damaged.res", &opts, &damaged, err));
    RES_TRY(copy_filtered(whole, err));
    RES_TRY(fixture_merge((res_result *[]){whole, damaged}, 2, NULL, &merged, err));
    RES_TRY(fixture_merge(&merged, 1, "host", &collapsed, err));
    RES_TRY(add_up(damaged, digest, err));
    return add_up(collapsed, digest, err);
}

static size_t count_entries(const char *path)
{
    size_t count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    MUST(fixture_save("damaged.res", 5, 1, 8, &err));
    RES_AUTO_VEC res_bytes bytes = fixture_read("damaged.res");
    memset(bytes.items + bytes.count / 4, 0, 4);
    fixture_write("damaged.res", bytes.items, bytes.count * 3 / 4);
    int64_t expected = 0;
    MUST(use_everything(&expected, &err));
    size_t descriptors = count_entries("/proc/self/fd");
    size_t files = count_entries(".");

    long failures = 0;
    for (bool has_failed = true; has_failed; failures += has_failed) {
        int64_t found = 0;
        res_error err = {0};
        allocations_left = failures;
        res_status status = use_everything(&found, &err);
        has_failed = allocations_left < 0;
        allocations_left = -1;
        if (status == RES_OK)
            assert_int_equal(found, expected);
        else if (status != RES_E_NO_MEMORY && err.system_errno != ENOMEM)
            fixture_fail("a failed allocation", err.message);
    }
    assert_true(failures > 500);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_int_equal(count_entries("."), files);
    print_message("%ld allocations\n", failures);
}

/* A limit on the file's size stops the writing at any byte that we choose. */
static void each_write_may_fail(void **state)
{
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    fixture_write("limited.res", "old", 3);
    size_t files = count_entries(".");
    rlim_t size = 0;
    for (;; size++) {
        res_error err;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, usual.rlim_max});
        res_status status = fixture_save("limited.res", 1, 1, 8, &err);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(count_entries("."), files);
        if (status == RES_OK)
            break;
        assert_int_equal(err.system_errno, EFBIG);
        assert_non_null(strstr(err.message, "limited.res: cannot write"));
        RES_AUTO_VEC res_bytes kept = fixture_read("limited.res");
        assert_int_equal(kept.count, 3);
    }
    AUTO_RESULT res_result *result = NULL;
    MUST(res_result_open("limited.res", NULL, &result, &err));
    assert_int_equal(res_result_flags(result), 0);
    print_message("%lu writes\n", (unsigned long)size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail),
                                       cmocka_unit_test(each_write_may_fail)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
