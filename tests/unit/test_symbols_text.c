/* The kernel's table of symbols. */
#include "scratch.h"

#include "capture/symbols/symbol_source.h"

static void append(const char *name, const char *text)
{
    scratch_run("printf '%s' >> %s", text, name);
}

static const char *name_at(res_symbols *symbols, uint64_t offset)
{
    return scratch_function_at(symbols, offset).name;
}

static res_symbols *open_kallsyms(const char *name, const char *anchor)
{
    res_symbols *symbols;
    assert_int_equal(res_symbols_open_kallsyms(name, anchor, &symbols, NULL), RES_OK);
    return symbols;
}

static void kernel_symbols_count_from_their_anchor(void **state)
{
    (void)state;
    append("table", "0000000000000000 A fixed_percpu_data\n"
                    "ffffffff81000000 T _text\n"
                    "ffffffff81000100 t first_alias\n"
                    "ffffffff81000100 T last_alias\r\n"
                    "ffffffff81000100 D marker\n"
                    "not a symbol\n\n"
                    "ffffffff81000200 W weak\n"
                    "ffffffff81000300 D data\n"
                    "ffffffffc0001040 t later\t[disk]\n"
                    "ffffffffc0001000 t earlier\t[disk]\n"
                    "ffffffffc0900000 t send\t[net]\n");
    RES_SCOPED(res_symbols_close_scoped) res_symbols *plain = open_kallsyms("table", "");
    assert_string_equal(name_at(plain, 0xffffffff810001ff), "last_alias");
    assert_string_equal(name_at(plain, 0xffffffff81000200), "weak");
    assert_string_equal(name_at(plain, 0xffffffff81000300), "");
    assert_string_equal(name_at(plain, 0xffffffffc000103f), "earlier");
    assert_string_equal(name_at(plain, 0xffffffffc0800000), "");
    RES_SCOPED(res_symbols_close_scoped) res_symbols *kernel = open_kallsyms("table", "_text");
    assert_string_equal(name_at(kernel, 0x100), "last_alias");
    RES_SCOPED(res_symbols_close_scoped) res_symbols *module = open_kallsyms("table", "[disk]");
    assert_string_equal(name_at(module, 0x40), "later");
    assert_null(open_kallsyms("table", "_stext"));
}

static void unusable_kernel_tables_name_nothing(void **state)
{
    (void)state;
    append("hidden", "0000000000000000 T _text\n0000000000000000 t work\n");
    assert_null(open_kallsyms("hidden", "_text"));
    assert_null(open_kallsyms("hidden", ""));
    res_symbols *symbols;
    scratch_run("mkfifo pipe");
    assert_int_equal(res_symbols_open_kallsyms("pipe", "", &symbols, NULL), RES_E_IO);
    assert_int_equal(res_symbols_open_kallsyms("missing", "", &symbols, NULL), RES_E_IO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(kernel_symbols_count_from_their_anchor),
        scratch_test(unusable_kernel_tables_name_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
