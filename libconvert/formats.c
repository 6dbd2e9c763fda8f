/* The calls that choose from the table of formats. */
#include "libconvert/formats.h"

#include "importers/res/import.h"
#include "libconvert/unread.h"
#include "support/cancel.h"
#include "support/handles.h"
#include "support/output.h"
#include "support/text.h"

enum { IN = RES_FORMAT_IMPORTS, OUT = RES_FORMAT_EXPORTS };

typedef struct format_row {
    res_format about;
    const char *const *other_extensions; /* ends with NULL */
    res_recogniser *recognise;
    res_importer *import;
    res_exporter *export; /* NULL for res, which a writer exports */
} format_row;

/* clang-format off */
#define ROW(name, flags, description, extension, ...) \
    {sizeof(res_format), flags, #name, description, extension}, (const char *const[]){__VA_ARGS__}
#define IN_ROW(name, flags, ...) \
    {ROW(name, IN | (flags), __VA_ARGS__, NULL), res_##name##_recognise, res_##name##_import},
#define OUT_ROW(name, flags, ...) \
    {ROW(name, OUT | (flags), __VA_ARGS__, NULL), .export = res_##name##_export},
#define BOTH_ROW(name, flags, ...) \
    {ROW(name, IN | OUT | (flags), __VA_ARGS__, NULL), res_##name##_recognise, \
     res_##name##_import, res_##name##_export},

static const format_row formats[] = {
    {ROW(res, IN | OUT | RES_FORMAT_TIMELINE | RES_FORMAT_BINARY, "libresult's own", ".res", NULL),
     res_result_file_recognise, res_result_file_import},
    RES_FORMATS(IN_ROW, OUT_ROW, BOTH_ROW)};
/* clang-format on */

static const format_row *const result_file = &formats[0];

const res_format *res_format_at(size_t index)
{
    return index < RES_COUNT_OF(formats) ? &formats[index].about : NULL;
}

static const format_row *find_row(const char *name, uint32_t ability)
{
    for (size_t i = 0; i < RES_COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].about.name, name) == 0 && (formats[i].about.flags & ability))
            return &formats[i];
    }
    return NULL;
}

const res_format *res_format_find(const char *name)
{
    const format_row *row = find_row(name, IN | OUT);
    return row ? &row->about : NULL;
}

static bool has_extension(const char *path, const char *extension, size_t *stem_length)
{
    if (!res_text_ends_with_any_case(path, extension))
        return false;
    if (stem_length)
        *stem_length = strlen(path) - strlen(extension);
    return true;
}

const res_format *res_format_for_path(const char *path, size_t *stem_length)
{
    for (const format_row *row = formats; row < formats + RES_COUNT_OF(formats); row++) {
        if (!(row->about.flags & OUT))
            continue;
        if (has_extension(path, row->about.extension, stem_length))
            return &row->about;
        for (const char *const *other = row->other_extensions; *other; other++) {
            if (has_extension(path, *other, stem_length))
                return &row->about;
        }
    }
    return NULL;
}

static res_status choose_importer(const res_input *input, const format_row **out, res_error *err)
{
    if (input->opts.format) {
        *out = find_row(input->opts.format, IN);
        return *out ? RES_OK
                    : res_fail(err, RES_E_INVALID, "cannot import '%s'", input->opts.format);
    }
    if (!result_file->recognise(input))
        RES_TRY(res_refuse_unread(input, false, err));
    char known[256] = "";
    for (const format_row *row = formats; row < formats + RES_COUNT_OF(formats); row++) {
        if (!row->recognise)
            continue;
        if (row->recognise(input)) {
            *out = row;
            return RES_OK;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", row->about.name);
    }
    RES_TRY(res_refuse_unread(input, true, err));
    return res_fail(err, RES_E_FORMAT, "%s: not a profile in a known format (%s)", input->name,
                    known);
}

/* Failures inside the writer, such as an overflow, do not know which input caused them. */
static res_status import(const format_row *row, res_input *input, res_writer *writer,
                         res_error *err)
{
    res_cancel own = res_writer_set_cancel(writer, input->opts.cancel);
    if (!input->opts.cancel.is_requested)
        res_writer_set_cancel(writer, input->opts.cancel = own);
    res_status status = res_cancel_check(&input->opts.cancel, err);
    if (status == RES_OK)
        status = row->import(input, writer, err);
    res_writer_set_cancel(writer, own);
    if (status != RES_OK && status != RES_E_IO && err &&
        !res_text_starts_with(err->message, input->name))
        res_error_prefix(err, "%s", input->name);
    return status;
}

static void remark_on_fields(const format_row *row, const res_input *input)
{
    if ((input->opts.fields || input->opts.weight) && row->import != res_perf_import)
        res_remark(&input->opts.listener,
                   "%s: fields are picked only from perf.data or while recording, so it is read "
                   "as it is",
                   input->name);
}

static res_status import_into(res_writer *writer, res_input *input, res_error *err)
{
    const format_row *row;
    RES_TRY(choose_importer(input, &row, err));
    remark_on_fields(row, input);
    return import(row, input, writer, err);
}

static res_status import_open(res_input *input, res_result **out, res_error *err)
{
    const format_row *row;
    RES_TRY(choose_importer(input, &row, err));
    remark_on_fields(row, input);
    if (row == result_file && !res_input_seeks_symbols(input))
        return res_result_file_open(input, out, err);

    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    res_writer_opts writer_opts = {
        RES_SIZE(res_writer_opts),
        .flags = input->opts.flags & RES_IMPORT_SUMS_ONLY ? RES_WRITE_SUMS_ONLY : 0};
    RES_TRY(res_writer_create_in_memory(input->name, &writer_opts, &writer, err));
    RES_TRY(import(row, input, writer, err));
    return res_writer_take_result(writer, out, err);
}

res_status res_import_into(res_writer *writer, const char *path, const res_import_opts *opts,
                           res_error *err)
{
    RES_SCOPED(res_input_close) res_input input = {0};
    RES_TRY(res_input_open(&input, path, opts, err));
    return import_into(writer, &input, err);
}

res_status res_import_open(const char *path, const res_import_opts *opts, res_result **out,
                           res_error *err)
{
    RES_SCOPED(res_input_close) res_input input = {0};
    RES_TRY(res_input_open(&input, path, opts, err));
    return import_open(&input, out, err);
}

res_status res_import_memory_into(res_writer *writer, const char *name, const void *bytes,
                                  size_t size, const res_import_opts *opts, res_error *err)
{
    RES_SCOPED(res_input_close) res_input input = {0};
    RES_TRY(res_input_open_memory(&input, name, bytes, size, opts, err));
    return import_into(writer, &input, err);
}

res_status res_import_open_memory(const char *name, const void *bytes, size_t size,
                                  const res_import_opts *opts, res_result **out, res_error *err)
{
    RES_SCOPED(res_input_close) res_input input = {0};
    RES_TRY(res_input_open_memory(&input, name, bytes, size, opts, err));
    return import_open(&input, out, err);
}

/* Where an export goes. */
typedef struct destination {
    const char *name; /* the path, unless `write` is set */
    res_write_callback *write;
    void *context;
} destination;

static res_status export_result_file(const res_result *result, destination to,
                                     const res_export_opts *opts, res_error *err)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    res_copy_opts copy_opts = {RES_SIZE(res_copy_opts), .listener = opts->listener};
    RES_TRY(to.write
                ? res_writer_create_with_callback(to.name, to.write, to.context, NULL, &writer, err)
                : res_writer_create(to.name, NULL, &writer, err));
    res_writer_set_cancel(writer, opts->cancel);
    RES_TRY(res_writer_copy(writer, result, &copy_opts, err));
    return res_writer_finish(writer, err);
}

static res_status export(const res_result *result, const char *format, destination to,
                         const res_export_opts *opts, res_error *err)
{
    res_export_opts own;
    RES_TRY(res_struct_copy(&own, sizeof own, opts, err));
    RES_TRY(res_flags_check(own.flags, RES_EXPORT_SUM | RES_EXPORT_NO_INLINE, err));
    const format_row *row = find_row(format, OUT);
    if (!row)
        return res_fail(err, RES_E_INVALID, "cannot export '%s'", format);
    if (row == result_file)
        return export_result_file(result, to, &own, err);

    RES_SCOPED(res_output_close) res_output output = {0};
    RES_TRY(to.write ? res_output_open_callback(&output, to.name, to.write, to.context, err)
                     : res_output_open(&output, to.name, false, err));
    res_status status = row->export(result, &own, output.stream, err);
    if (status == RES_E_OVERFLOW && err &&
        !res_text_starts_with(err->message, res_result_name(result)))
        res_error_prefix(err, "%s", res_result_name(result));
    RES_TRY(status);
    RES_TRY(res_cancel_check(&own.cancel, err));
    return res_output_commit(&output, err);
}

res_status res_export(const res_result *result, const char *format, const char *path,
                      const res_export_opts *opts, res_error *err)
{
    return export(result, format, (destination){path}, opts, err);
}

res_status res_export_to_callback(const res_result *result, const char *format,
                                  res_write_callback *write, void *context,
                                  const res_export_opts *opts, res_error *err)
{
    return export(result, format, (destination){"the output", write, context}, opts, err);
}
