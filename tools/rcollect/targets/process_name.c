#include "rcollect/targets/process_name.h"

#include "capture/records/host.h"
#include "rcollect/targets/process_table.h"
#include "support/text.h"

enum { COMM_LENGTH = 15 };

/* The kernel cuts a process's name short, so a long one is looked for in its first argument. */
static bool has_name(const process_stat *process, const char *program, const char *name)
{
    if (!*program && strlen(name) > COMM_LENGTH)
        return strncmp(process->name, name, COMM_LENGTH) == 0;
    return res_text_equals(process->name, name) || res_text_equals(program, name) ||
           res_text_equals(res_base_name(program), name);
}

static res_status list_matches(const process_list *table, const char *name, process_list *exact,
                               process_list *similar, res_error *err)
{
    for (size_t i = 0; i < table->count; i++) {
        const process_stat *process = &table->items[i];
        system_text program;
        system_read(&program, "/proc/%d/cmdline", res_host_live_thread(process->pid));
        if (has_name(process, program.text, name))
            RES_TRY(res_vec_push(exact, *process, err));
        else if (strcasestr(process->name, name) || strcasestr(res_base_name(program.text), name))
            RES_TRY(res_vec_push(similar, *process, err));
    }
    return RES_OK;
}

static int compare_by_cpu_time(const void *a, const void *b)
{
    const cpu_times *first = &((const process_stat *)a)->own;
    const cpu_times *second = &((const process_stat *)b)->own;
    return RES_COMPARE(second->user_ns + second->system_ns, first->user_ns + first->system_ns);
}

/* Kernel threads have run since the machine started, and would crowd the user's programs out. */
static res_status fail_with_busiest(process_list *table, const char *name, res_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (!table->items[i].is_kernel_thread)
            table->items[kept++] = table->items[i];
    }
    table->count = kept;
    res_vec_sort(table, compare_by_cpu_time);
    return res_fail(err, RES_E_INVALID, "no process is named '%s'; those with most CPU time: %s",
                    name, process_list_describe(table).text);
}

res_status process_find_by_name(const char *name, bool takes_tree, pid_t *pid,
                                const res_listener *listener, res_error *err)
{
    RES_AUTO_VEC process_list table = {0};
    RES_AUTO_VEC process_list exact = {0};
    RES_AUTO_VEC process_list similar = {0};
    RES_AUTO_VEC process_list roots = {0};
    RES_TRY(process_table_read(&table, err));
    RES_TRY(list_matches(&table, name, &exact, &similar, err));
    const process_list *matches = exact.count ? &exact : &similar;
    for (size_t i = 0; i < matches->count; i++) {
        if (!process_descends_from(&table, &matches->items[i], matches))
            RES_TRY(res_vec_push(&roots, matches->items[i], err));
    }
    if (!roots.count)
        return fail_with_busiest(&table, name, err);
    if (roots.count > 1 && takes_tree)
        return res_fail(err, RES_E_INVALID,
                        "%zu separate trees of processes match '%s'; choose with -p: %s",
                        roots.count, name, process_list_describe(&roots).text);
    if (matches->count > 1 && !takes_tree)
        return res_fail(err, RES_E_INVALID, "%zu processes match '%s'; %schoose with -p: %s",
                        matches->count, name,
                        roots.count == 1 ? "add --children to record them all, or " : "",
                        process_list_describe(matches).text);
    if (!exact.count)
        res_remark(listener, "'%s' matches %s", name, process_list_describe(&roots).text);
    *pid = roots.items[0].pid;
    return RES_OK;
}
