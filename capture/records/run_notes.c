#include "capture/records/run_notes.h"

#include "support/formatting.h"
#include "support/properties.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>

void res_unknown_numbers_add(res_unknown_numbers *tally, int64_t number)
{
    tally->count++;
    if (tally->distinct > RES_MOST_UNKNOWN_NUMBERS)
        return;
    for (size_t i = 0; i < tally->distinct; i++) {
        if (tally->numbers[i] == number)
            return;
    }
    if (tally->distinct++ < RES_MOST_UNKNOWN_NUMBERS)
        tally->numbers[tally->distinct - 1] = number;
}

typedef struct number_list {
    char text[RES_MOST_UNKNOWN_NUMBERS * 24];
} number_list;

/* Such as "57, 58". */
static number_list list_numbers(const res_unknown_numbers *tally)
{
    number_list list = {""};
    for (size_t i = 0, used = 0; i < tally->distinct; i++) {
        if (i == RES_MOST_UNKNOWN_NUMBERS)
            snprintf(list.text + used, sizeof list.text - used, " and more");
        else
            used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%" PRId64,
                                     i ? ", " : "", tally->numbers[i]);
    }
    return list;
}

res_status res_note(const res_pipeline_opts *opts, const char *text, res_error *err)
{
    res_remark(&opts->listener, "%s", text);
    return res_writer_add_property(opts->writer, opts->run, RES_PROPERTY_NOTE, text, err);
}

static res_status add_unresolved(res_module_cache *cache, res_error *err)
{
    RES_AUTO_FREE char *modules = NULL;
    RES_TRY(res_module_cache_describe_misses(cache, &modules, err));
    if (!modules)
        return RES_OK;
    RES_TRY(res_writer_add_property(cache->opts->writer, cache->opts->run, RES_PROPERTY_UNRESOLVED,
                                    modules, err));
    RES_AUTO_FREE char *note = NULL;
    size_t size = sizeof RES_NOTE_UNRESOLVED + strlen(modules);
    RES_TRY(res_allocate(&note, size, err));
    snprintf(note, size, RES_NOTE_UNRESOLVED "%s", modules);
    return res_note(cache->opts, note, err);
}

RES_PRINTF(3)
static res_status add_note(const res_pipeline_opts *opts, res_error *err, const char *format, ...)
{
    char text[512];
    RES_FORMAT_INTO(text, format);
    return res_note(opts, text, err);
}

static res_status note_on_records(const res_pipeline_opts *opts, const res_record_gaps *gaps,
                                  res_error *err)
{
    uint64_t count = gaps->unknown_types.count;
    if (count)
        RES_TRY(add_note(opts, err, "left out %" PRIu64 " record%s of unknown type %s", count,
                         res_plural(count), list_numbers(&gaps->unknown_types).text));
    if ((count = gaps->unknown_markers.count))
        RES_TRY(add_note(opts, err, "cut %" PRIu64 " call chain%s at the unknown marker %s", count,
                         res_plural(count), list_numbers(&gaps->unknown_markers).text));
    if ((count = gaps->samples_without_deferred_chain))
        RES_TRY(add_note(opts, err,
                         "the deferred user call chain of %" PRIu64 " sample%s never came", count,
                         res_plural(count)));
    if ((count = gaps->samples_without_cgroup))
        RES_TRY(add_note(opts, err,
                         "no label for %" PRIu64 " sample%s of cgroups whose path is unknown",
                         count, res_plural(count)));
    if ((count = gaps->stray_samples))
        RES_TRY(add_note(opts, err, "left out %" PRIu64 " sample%s of undeclared events", count,
                         res_plural(count)));
    return RES_OK;
}

static res_status note_on_modules(const res_module_cache *cache, res_error *err)
{
    enum { MOST_NAMED = 5 };
    const res_pipeline_opts *opts = cache->opts;
    size_t fault_count = 0;
    for (size_t i = 0; i < cache->all.count; i++) {
        const res_cached_module *code = cache->all.items[i];
        const char *fault = res_symbol_source_fault(code->symbols);
        if (fault && code->sample_count && fault_count++ < MOST_NAMED)
            RES_TRY(add_note(opts, err, "%s: %s", res_base_name(code->module.path), fault));
        if (code->has_copied_text && code->sample_count)
            RES_TRY(
                add_note(opts, err,
                         "%s: anonymous memory in the place of its code is taken for a copy of it",
                         res_base_name(code->module.path)));
    }
    if (fault_count <= MOST_NAMED)
        return RES_OK;
    return add_note(opts, err, "%zu more module%s with garbled or incomplete tables",
                    fault_count - MOST_NAMED, res_plural(fault_count - MOST_NAMED));
}

res_status res_note_gaps(res_module_cache *cache, const res_record_gaps *gaps, res_error *err)
{
    RES_TRY(add_unresolved(cache, err));
    RES_TRY(note_on_modules(cache, err));
    char text[RES_JIT_NOTE_CAPACITY];
    while (res_jit_run_take_note(&cache->jit_run, text))
        RES_TRY(res_note(cache->opts, text, err));
    return note_on_records(cache->opts, gaps, err);
}
