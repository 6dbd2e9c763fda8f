#include "rdiff/sides.h"

#include "common/input_list.h"
#include "rdiff/groups.h"
#include "support/handles.h"
#include "support/pool.h"
#include "support/properties.h"
#include "support/text.h"

/* `name` is NULL if there was no memory for it. */
static res_status start_result(const char *name, res_writer **writer, res_error *err)
{
    if (!name)
        return res_fail_memory(err);
    res_writer_opts opts = {RES_SIZE(res_writer_opts), .flags = RES_WRITE_SUMS_ONLY};
    return res_writer_create_in_memory(name, &opts, writer, err);
}

/* Each side is merged on its own, so that a run may be on both. */
static res_status add_side(diff *d, res_side side, res_writer *merged, res_writer *both,
                           res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_TRY(res_writer_take_result(merged, &result, err));
    for (uint32_t i = 0; i < res_result_run_count(result); i++)
        RES_TRY(res_vec_push(&d->sides, (uint8_t)side, err));
    return res_writer_copy(both, result, NULL, err);
}

res_status sides_read_two(diff *d, sides_request *request, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *both = NULL;
    const char *name =
        res_arena_printf(&d->texts, "%s and %s", request->paths[0], request->paths[1]);
    RES_TRY(start_result(name, &both, err));
    for (res_side side = RES_SIDE_BASE; side <= RES_SIDE_NEW; side++) {
        RES_SCOPED(inputs_deinit) inputs list = {.output = request->output};
        RES_SCOPED(res_writer_destroy_scoped) res_writer *merged = NULL;
        d->names[side] = request->paths[side];
        RES_TRY(inputs_add(&list, d->names[side], err));
        RES_TRY(start_result(d->names[side], &merged, err));
        res_status status = inputs_merge(&list, &request->source, NULL, merged, NULL, err);
        if (status == RES_E_MISMATCH)
            res_error_prefix(err, "%s", d->names[side]);
        RES_TRY(status);
        RES_TRY(add_side(d, side, merged, both, err));
    }
    return res_writer_take_result(both, &d->result, err);
}

/* ---- One input, split by a key ---- */

/* Not a merge, which would warn that the runs differ: here they are meant to. */
static res_status gather(sides_request *request, res_result **out, res_error *err)
{
    RES_SCOPED(inputs_deinit) inputs list = {.output = request->output};
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    res_copy_opts opts = {RES_SIZE(res_copy_opts), .filter = input_filter(&request->source)};
    RES_TRY(inputs_add(&list, request->paths[0], err));
    RES_TRY(start_result(request->paths[0], &writer, err));
    bool has_runs = false;
    for (size_t i = 0; i < list.paths.count; i++) {
        RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
        RES_TRY(input_open_whole(&request->source, list.paths.items[i], false, &result, err));
        res_status status = res_writer_copy(writer, result, &opts, err);
        has_runs |= status == RES_OK;
        /* --where may pass over whole files of a folder, but not over all. */
        if (status != RES_E_MISMATCH || (!has_runs && i + 1 == list.paths.count))
            RES_TRY(status);
    }
    return res_writer_take_result(writer, out, err);
}

static res_status refuse_values(const char *input, const char *key, const res_pool *values,
                                res_error *err)
{
    if (values->entries.count == 0)
        return res_fail(err, RES_E_MISMATCH, "%s: no run has a value for '%s'", input, key);
    return res_fail(err, RES_E_MISMATCH,
                    "%s: a comparison needs two values of '%s', and it has 1: '%.60s'", input, key,
                    values->entries.items[0]);
}

static bool sounds_like_base(const char *value)
{
    static const char *const words[] = {"base", "baseline", "before", "old", "main", "master"};
    for (size_t i = 0; i < RES_COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0)
            return true;
    }
    return false;
}

/* Puts the base's value first. */
static res_status order_values(const sides_request *request, const char *key, const char *values[2],
                               res_error *err)
{
    const char *chosen = request->base_value;
    if (chosen && !res_text_equals(chosen, values[0]) && !res_text_equals(chosen, values[1]))
        return res_fail(err, RES_E_MISMATCH, "%s: '%s' is '%s' or '%s', and never '%s'",
                        request->paths[0], key, values[0], values[1], chosen);
    int order = sounds_like_base(values[1]) - sounds_like_base(values[0]);
    order = order ? order : strverscmp(values[0], values[1]);
    if (chosen ? res_text_equals(chosen, values[1]) : order > 0) {
        const char *base = values[1];
        values[1] = values[0];
        values[0] = base;
    }
    return RES_OK;
}

static res_status find_values(diff *d, const sides_request *request, const res_result *all,
                              const char *key, res_pool *values, res_error *err)
{
    const char *input = request->paths[0];
    size_t without = 0;
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(all, i)); i++) {
        const char *value = res_run_value(run, key);
        if (value)
            RES_TRY(res_pool_intern_text(values, &value, err));
        without += !value;
    }
    if (!request->split_key && !values->entries.count)
        cli_usage_error("%s is not from rcollect --versus: name a second input, or --split KEY",
                        input);
    return without ? diff_note(d, err, "%s: left out %zu run%s with no value for '%s'", input,
                               without, res_plural(without), key)
                   : RES_OK;
}

static res_status add_group(diff *d, res_side side, const res_result *all, res_pair group,
                            res_writer *both, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *merged = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_filter filter = {RES_SIZE(res_filter), .where = &group, .where_count = 1};
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .filter = &filter,
                            .listener = cli_listener()};
    d->names[side] = res_arena_printf(&d->texts, "%s=%s", group.key, group.value);
    RES_TRY(start_result(d->names[side], &merged, err));
    RES_TRY(res_merger_create(merged, &opts, &merger, err));
    RES_TRY(res_merger_add(merger, all, err));
    RES_TRY(res_merger_finish(merger, NULL, err));
    return add_side(d, side, merged, both, err);
}

/* One merge drops repeated runs. It is not heard, since groups are meant to differ. */
static res_status add_many_groups(diff *d, const sides_request *request, const res_result *all,
                                  res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *merged = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    const char *input = request->paths[0];
    if (request->base_value)
        return res_fail(
            err, RES_E_MISMATCH,
            "%s: --base needs two values of '%s', and it has %zu; pick two with --where", input,
            d->split_key, d->groups.entries.count);
    d->names[RES_SIDE_BASE] = d->names[RES_SIDE_NEW] = input;
    RES_TRY(start_result(input, &merged, err));
    RES_TRY(res_merger_create(merged, NULL, &merger, err));
    RES_TRY(res_merger_add(merger, all, err));
    RES_TRY(res_merger_finish(merger, NULL, err));
    RES_TRY(res_writer_take_result(merged, &d->result, err));
    uint32_t repeated = res_result_run_count(all) - res_result_run_count(d->result);
    if (repeated)
        RES_TRY(diff_note(d, err, "warning: %s: left out %u repeated run%s", input, repeated,
                          res_plural(repeated)));
    return groups_assign(d, err);
}

res_status sides_read_split(diff *d, sides_request *request, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *all = NULL;
    RES_SCOPED(res_writer_destroy_scoped) res_writer *both = NULL;
    RES_SCOPED(res_pool_deinit) res_pool values = {0};
    const char *key = request->split_key ? request->split_key : RES_LABEL_SIDE;
    RES_TRY(gather(request, &all, err));
    RES_TRY(find_values(d, request, all, key, &values, err));
    if (values.entries.count < 2)
        return refuse_values(request->paths[0], key, &values, err);
    d->split_key = key;
    if (d->is_series || values.entries.count > 2)
        RES_TRY(groups_order(d, all, &values, err));
    if (diff_has_groups(d))
        return add_many_groups(d, request, all, err);
    const char *const *pair = d->is_series ? d->groups.entries.items : values.entries.items;
    const char *ordered[2] = {pair[0], pair[1]};
    if (!d->is_series)
        RES_TRY(order_values(request, key, ordered, err));
    RES_TRY(start_result(request->paths[0], &both, err));
    for (res_side side = RES_SIDE_BASE; side <= RES_SIDE_NEW; side++)
        RES_TRY(add_group(d, side, all, (res_pair){key, ordered[side]}, both, err));
    if (!request->base_value && !d->is_series && !res_text_equals(ordered[RES_SIDE_BASE], "base"))
        RES_TRY(diff_note(d, err, "the base is %s and the new side %s; --base VALUE chooses",
                          d->names[0], d->names[1]));
    return res_writer_take_result(both, &d->result, err);
}
