/* The rules of an address resolver. test_addresses.py judges the names that it gives. */
#include "fixtures.h"

#include <result/addresses.h>
#include <unistd.h>

RES_DEFINE_SCOPED(res_address_resolver, res_address_resolver_destroy)
#define AUTO_RESOLVER RES_SCOPED(res_address_resolver_destroy_scoped)

static res_address_resolver *start(res_writer **writer, uint32_t flags, res_cancel cancel)
{
    res_address_resolver_opts opts = {RES_SIZE(res_address_resolver_opts), flags, .cancel = cancel};
    res_run_info info = {RES_SIZE(res_run_info)};
    res_address_resolver *resolver = NULL;
    uint32_t run;
    MUST(res_writer_create_in_memory("own", NULL, writer, &err));
    MUST(res_writer_begin_run(*writer, &info, &run, &err));
    MUST(res_address_resolver_create(*writer, run, &opts, &resolver, &err));
    return resolver;
}

static uint32_t add_own(res_address_resolver *resolver, uint64_t address, uint64_t count)
{
    res_raw_stack stack = {RES_SIZE(res_raw_stack), .pid = getpid(), .addresses = &address,
                           .address_count = count};
    uint32_t id;
    MUST(res_address_resolver_add_stack(resolver, &stack, &id, &err));
    return id;
}

static void equal_stacks_have_equal_ids(void **state)
{
    (void)state;
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESOLVER res_address_resolver *resolver =
        start(&writer, RES_ADDRESSES_LIVE, (res_cancel){0});
    MUST_FAIL(RES_E_UNSUPPORTED, "has ended",
              res_address_resolver_add_process(resolver, INT32_MAX, &err));
    MUST(res_address_resolver_add_process(resolver, getpid(), &err));
    uint32_t id = add_own(resolver, (uintptr_t)start, 1);
    assert_int_not_equal(id, add_own(resolver, (uintptr_t)add_own, 1));
    MUST(res_address_resolver_add_process(resolver, getpid(), &err));
    assert_int_equal(id, add_own(resolver, (uintptr_t)start, 1));
    assert_int_equal(add_own(resolver, 0, 0), 0);
}

static void calls_out_of_place_are_refused(void **state)
{
    (void)state;
    AUTO_WRITER res_writer *writer = NULL;
    AUTO_RESOLVER res_address_resolver *resolver = start(&writer, 0, (res_cancel){0});
    res_raw_stack stack = {RES_SIZE(res_raw_stack)};
    uint32_t id;
    MUST_FAIL(RES_E_INVALID, "RES_ADDRESSES_LIVE",
              res_address_resolver_add_process(resolver, getpid(), &err));
    MUST(res_address_resolver_finish(resolver, &err));
    MUST_FAIL(RES_E_INVALID, "finished", res_address_resolver_finish(resolver, &err));
    MUST_FAIL(RES_E_INVALID, "finished",
              res_address_resolver_add_stack(resolver, &stack, &id, &err));
}

static bool is_second_question(void *count)
{
    return ++*(int *)count == 2;
}

/* The first question comes before any symbol is read. Either thread may be reading at the second,
 * or both may be done, and then there is none. */
static void naming_stops_when_asked(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++) {
        int count = i % 2;
        AUTO_WRITER res_writer *writer = NULL;
        AUTO_RESOLVER res_address_resolver *resolver =
            start(&writer, RES_ADDRESSES_LIVE, (res_cancel){is_second_question, &count});
        MUST(res_address_resolver_add_process(resolver, getpid(), &err));
        add_own(resolver, (uintptr_t)start, 1);
        add_own(resolver, (uintptr_t)getpid, 1);
        res_status status = res_address_resolver_finish(resolver, NULL);
        assert_in_range(count, 1 + i % 2, 2);
        assert_int_equal(status, count == 2 ? RES_E_CANCELLED : RES_OK);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(equal_stacks_have_equal_ids),
                                       cmocka_unit_test(calls_out_of_place_are_refused),
                                       cmocka_unit_test(naming_stops_when_asked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
