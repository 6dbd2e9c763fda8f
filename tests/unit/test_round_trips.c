/* Random results keep their figures through every format that goes both ways. */
#include "fixtures.h"

#include "support/hash.h"

#include <result/convert.h>

enum { TRIALS = 40 };

typedef struct trip {
    const char *format;
    bool keeps_names;
    bool keeps_units; /* and every event; else it holds the plain numbers of the first */
    uint64_t first_seed;
} trip;

/* Weighs each row's self by its name. Formats split rows differently, and may count in a
 * finer unit, neither of which changes this sum. */
static uint64_t digest(const res_result *result, const char *event_name, const trip *way)
{
    AUTO_CATALOG res_catalog *catalog = NULL;
    AUTO_TABLE res_table *table = NULL;
    res_table_opts opts = {RES_SIZE(res_table_opts),
                           way->keeps_names ? RES_BY_FUNCTION : RES_BY_EVENT};
    MUST(res_catalog_create(result, NULL, &catalog, &err));
    uint32_t index = res_catalog_find_event(catalog, event_name);
    if (index == RES_NOT_FOUND)
        return 0;
    MUST(res_table_create(catalog, index, &opts, &table, &err));
    const res_event *event = res_catalog_event(catalog, index);
    int64_t factor = 1;
    if (way->keeps_units)
        res_unit_dimension(event->unit, &factor);
    for (uint32_t i = 0; way->keeps_units && i < event->scale; i++)
        factor /= 10;

    uint64_t mix = 0;
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(table, i)); i++) {
        /* A name's invalid bytes may come back spelled out, so only its start counts. */
        uint64_t weight = res_hash_bytes(row->name, strnlen(row->name, 7), 0) | 1;
        mix += weight * (uint64_t)(row->self * factor);
    }
    return mix;
}

static void check_trips(trip way)
{
    for (uint64_t seed = way.first_seed; seed < way.first_seed + TRIALS; seed++) {
        AUTO_RESULT res_result *source = fixture_result(seed, 1 + seed % 3, 20 + seed % 7 * 30);
        AUTO_RESULT res_result *back = NULL;
        res_export_opts opts = {RES_SIZE(res_export_opts), RES_EXPORT_SUM};
        MUST(res_export(source, way.format, "exported", &opts, &err));
        MUST(res_import_open("exported", NULL, &back, &err));
        assert_int_not_equal(digest(source, NULL, &way), 0);
        assert_int_equal(digest(back, NULL, &way), digest(source, NULL, &way));
        if (way.keeps_units)
            assert_int_equal(digest(back, "page-faults", &way),
                             digest(source, "page-faults", &way));
    }
}

static void through_pprof(void **state)
{
    (void)state;
    check_trips((trip){"pprof", true, true, 1});
}

static void through_csv(void **state)
{
    (void)state;
    check_trips((trip){"csv", true, true, 1});
}

static void through_folded_stacks(void **state)
{
    (void)state;
    check_trips((trip){"folded", true, false, FIXTURE_POSITIVE_SEED});
}

static void through_perf_data(void **state)
{
    (void)state;
    check_trips((trip){"perf", false, true, FIXTURE_POSITIVE_SEED});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_pprof), cmocka_unit_test(through_csv),
        cmocka_unit_test(through_folded_stacks), cmocka_unit_test(through_perf_data)};
    return cmocka_run_group_tests(tests, fixture_enter_folder, fixture_leave_folder);
}
