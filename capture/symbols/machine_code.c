#include "capture/symbols/machine_code.h"

#include "capture/symbols/elf_file.h"
#include "capture/symbols/symbol_source.h"
#include "support/cancel.h"
#include "support/pool.h"
#include "support/text.h"

#include <code.pb-c.h>
#include <endian.h>

enum { LARGEST_FUNCTION = 1 << 20 };

typedef struct code_reader {
    const res_module *module;
    const res_binary *binary;
    res_elf_view view;
    res_symbols *symbols;
    uint16_t machine;
    uint64_t step; /* instructions begin at multiples of it */
} code_reader;

/* The columns of a Code message. */
typedef struct code_columns {
    res_pool strings;
    res_pool frames; /* of four numbers each, in the order of their columns */
    res_ids frame_columns[4];
    res_ids range_size;
    res_ids range_frame;
    RES_VEC(uint64_t) target_address;
    res_ids target_function;
} code_columns;

static void code_reader_deinit(code_reader *reader)
{
    res_symbols_close(reader->symbols);
    res_elf_view_close(&reader->view);
}

static void code_columns_deinit(code_columns *columns)
{
    res_pool_deinit(&columns->strings);
    res_pool_deinit(&columns->frames);
    for (size_t i = 0; i < RES_COUNT_OF(columns->frame_columns); i++)
        res_vec_deinit(&columns->frame_columns[i]);
    res_vec_deinit(&columns->range_size);
    res_vec_deinit(&columns->range_frame);
    res_vec_deinit(&columns->target_address);
    res_vec_deinit(&columns->target_function);
}

static res_status refuse(const res_module *module, const char *cause, res_error *err)
{
    return res_fail(err, RES_E_UNSUPPORTED, "%s: %s", res_module_name(module), cause);
}

/* ---- Where a function lies ---- */

/* The function that the code was compiled into. Its name is NULL if there is none. */
static res_status find_owner(code_reader *reader, uint64_t offset, res_function *owner,
                             res_error *err)
{
    const res_named_frame *frames;
    size_t count;
    RES_TRY(res_symbols_look_up(reader->symbols, offset, &frames, &count, err));
    *owner = count ? frames[count - 1].function : (res_function){0};
    return RES_OK;
}

/* Walks from `*edge` in steps of `step`, which may be negative, for as long as the function goes
 * on. Asking for names keeps the bounds those of the names, whichever table gave them. */
static res_status find_edge(code_reader *reader, const res_function *function, uint64_t step,
                            uint64_t *edge, res_error *err)
{
    for (uint64_t walked = 0; walked <= LARGEST_FUNCTION; walked += reader->step) {
        res_function owner;
        RES_TRY(find_owner(reader, *edge + step, &owner, err));
        if (!owner.name || !res_text_equals(owner.name, function->name) ||
            !res_text_equals(owner.linkage_name, function->linkage_name))
            break;
        *edge += step;
    }
    return RES_OK;
}

/* NULL unless one section of code holds them all. */
static const uint8_t *read_bytes(const code_reader *reader, uint64_t offset, uint64_t size)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->view.elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            !(header.sh_flags & SHF_EXECINSTR) || offset - header.sh_offset >= header.sh_size ||
            size > header.sh_size - (offset - header.sh_offset) ||
            offset >= reader->view.mapping_size)
            continue;
        const uint8_t *bytes = (const uint8_t *)reader->view.mapping + offset;
        return res_elf_view_pin_bytes(&reader->view, bytes, size) ? bytes : NULL;
    }
    return NULL;
}

/* ---- Lines and targets ---- */

static res_status add_text(code_columns *columns, const char *text, uint32_t *id, res_error *err)
{
    return res_pool_intern(&columns->strings, text, strlen(text), id, err);
}

static res_status add_chain(code_columns *columns, const res_named_frame *frames, size_t count,
                            uint32_t *innermost, res_error *err)
{
    for (size_t i = count; i-- > 0;) {
        uint32_t row[4] = {0, 0, frames[i].line, i + 1 < count ? *innermost + 1 : 0};
        RES_TRY(add_text(columns, frames[i].function.name, &row[0], err));
        RES_TRY(add_text(columns, frames[i].file ? frames[i].file : "", &row[1], err));
        RES_TRY(res_pool_intern(&columns->frames, row, sizeof row, innermost, err));
        for (size_t k = 0; k < RES_COUNT_OF(row) && *innermost == columns->frame_columns[k].count;
             k++)
            RES_TRY(res_vec_push(&columns->frame_columns[k], row[k], err));
    }
    return RES_OK;
}

static res_status add_ranges(code_reader *reader, const Result__V1__Code *code,
                             code_columns *columns, res_error *err)
{
    for (uint64_t at = 0; at < code->content.len; at += reader->step) {
        const res_named_frame *frames;
        size_t count;
        uint32_t frame = 0;
        RES_TRY(res_symbols_look_up(reader->symbols, code->file_offset + at, &frames, &count, err));
        RES_TRY(add_chain(columns, frames, count, &frame, err));
        if (!at || columns->range_frame.items[columns->range_frame.count - 1] != frame) {
            RES_TRY(res_vec_push(&columns->range_frame, frame, err));
            RES_TRY(res_vec_push(&columns->range_size, 0, err));
        }
        columns->range_size.items[columns->range_size.count - 1] += (uint32_t)reader->step;
    }
    return RES_OK;
}

/* Whether the four bytes at `at` could end a call or a long jump, and where to, counted from the
 * code's start. Recording needs no disassembler this way, and a false find costs an unused name. */
static bool may_branch(const Result__V1__Code *code, size_t at, uint64_t *target)
{
    const uint8_t *bytes = code->content.data + at;
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    word = le32toh(word);
    if (code->machine == EM_AARCH64) {
        *target = at + (uint64_t)(int64_t)((int32_t)(word << 6) >> 4);
        return (word & 0x7c000000) == 0x14000000; /* b, bl */
    }
    *target = at + sizeof word + (uint64_t)(int64_t)(int32_t)word;
    return (at >= 1 && (bytes[-1] == 0xe8 || bytes[-1] == 0xe9)) ||
           (at >= 2 && bytes[-2] == 0x0f && (bytes[-1] & 0xf0) == 0x80);
}

static int by_address(const void *left, const void *right)
{
    return RES_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static res_status add_targets(code_reader *reader, const Result__V1__Code *code,
                              code_columns *columns, res_error *err)
{
    RES_AUTO_VEC RES_VEC(uint64_t) found = {0};
    for (size_t at = 0; at + sizeof(uint32_t) <= code->content.len; at += reader->step) {
        uint64_t target;
        if (may_branch(code, at, &target) && target >= code->content.len)
            RES_TRY(res_vec_push(&found, code->address + target, err));
    }
    res_vec_sort(&found, by_address);
    for (size_t i = 0; i < found.count; i++) {
        uint64_t offset = found.items[i] - code->address + code->file_offset;
        uint64_t address;
        res_function owner;
        uint32_t name;
        if ((i && found.items[i] == found.items[i - 1]) ||
            !res_binary_elf_vaddr(reader->binary, offset, &address) || address != found.items[i])
            continue;
        RES_TRY(find_owner(reader, offset, &owner, err));
        if (!owner.name)
            continue;
        RES_TRY(add_text(columns, owner.name, &name, err));
        RES_TRY(res_vec_push(&columns->target_address, address, err));
        RES_TRY(res_vec_push(&columns->target_function, name, err));
    }
    return RES_OK;
}

/* ---- Storing ---- */

static res_status attach(res_writer *writer, const res_module *module, Result__V1__Code code,
                         const code_columns *columns, res_error *err)
{
    RES_AUTO_FREE ProtobufCBinaryData *strings = NULL;
    code.n_strings = columns->strings.entries.count;
    RES_TRY(res_allocate(&strings, code.n_strings, err));
    for (size_t i = 0; i < code.n_strings; i++) {
        const char *text = columns->strings.entries.items[i];
        strings[i] = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    }
    code.strings = strings;
    code.n_frame_function = code.n_frame_file = code.n_frame_line = code.n_frame_caller =
        columns->frames.entries.count;
    code.frame_function = columns->frame_columns[0].items;
    code.frame_file = columns->frame_columns[1].items;
    code.frame_line = columns->frame_columns[2].items;
    code.frame_caller = columns->frame_columns[3].items;
    code.n_range_size = code.n_range_frame = columns->range_size.count;
    code.range_size = columns->range_size.items;
    code.range_frame = columns->range_frame.items;
    code.n_target_address = code.n_target_function = columns->target_address.count;
    code.target_address = columns->target_address.items;
    code.target_function = columns->target_function.items;

    size_t size = result__v1__code__get_packed_size(&code);
    if (size > RES_MAX_ATTACHMENT_BYTES)
        return refuse(module, "a function and its lines are past the limit of 8 MiB", err);
    RES_AUTO_FREE uint8_t *packed = NULL;
    RES_TRY(res_allocate(&packed, size, err));
    result__v1__code__pack(&code, packed);
    const res_attachment attachment = {RES_SIZE(res_attachment), RES_ATTACHMENT_CODE,
                                       *module->build_id ? module->build_id : module->path, packed,
                                       size};
    return res_writer_add_attachment(writer, &attachment, err);
}

static res_status store_function(code_reader *reader, res_writer *writer, uint64_t offset,
                                 uint64_t *end, res_error *err)
{
    res_function function;
    uint64_t first = offset - offset % reader->step;
    uint64_t last = first;
    RES_TRY(find_owner(reader, first, &function, err));
    if (!function.name)
        return RES_OK;
    RES_TRY(find_edge(reader, &function, -reader->step, &first, err));
    RES_TRY(find_edge(reader, &function, reader->step, &last, err));
    *end = last + reader->step;
    if (*end - first > LARGEST_FUNCTION)
        return refuse(reader->module, "a function is past the limit of 1 MiB", err);

    Result__V1__Code code = RESULT__V1__CODE__INIT;
    code.machine = reader->machine;
    code.file_offset = first;
    code.content =
        (ProtobufCBinaryData){*end - first, (uint8_t *)read_bytes(reader, first, *end - first)};
    if (!res_binary_is_intact(reader->binary))
        return refuse(reader->module, "the file has been overwritten", err);
    if (!code.content.data || !res_binary_elf_vaddr(reader->binary, first, &code.address))
        return refuse(reader->module, "only its debug information was found", err);
    RES_SCOPED(code_columns_deinit) code_columns columns = {0};
    RES_TRY(add_ranges(reader, &code, &columns, err));
    RES_TRY(add_targets(reader, &code, &columns, err));
    return attach(writer, reader->module, code, &columns, err);
}

res_status res_machine_code_store(res_writer *writer, const res_module *module,
                                  const res_binary *binary, const uint64_t *offsets, size_t count,
                                  res_cancel cancel, res_error *err)
{
    RES_SCOPED(code_reader_deinit)
    code_reader reader = {module, binary, .view = res_binary_view(binary)};
    GElf_Ehdr header;
    if (!gelf_getehdr(reader.view.elf, &header))
        return refuse(module, res_binary_miss_text(RES_BINARY_UNREADABLE), err);
    if (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64)
        return refuse(module, "its code is neither x86-64 nor AArch64", err);
    reader.machine = header.e_machine;
    reader.step = header.e_machine == EM_AARCH64 ? 4 : 1;
    RES_TRY(res_symbols_open_binary(binary, &reader.symbols, err));

    RES_AUTO_VEC RES_VEC(uint64_t) rising = {0};
    RES_TRY(res_vec_append(&rising, offsets, count, err));
    res_vec_sort(&rising, by_address);
    res_error refusal = {0};
    for (uint64_t i = 0, end = 0; i < count; i++) {
        res_error failure;
        RES_TRY(res_cancel_check(&cancel, err));
        res_status status = rising.items[i] < end
                                ? RES_OK
                                : store_function(&reader, writer, rising.items[i], &end, &failure);
        if (status != RES_OK)
            refusal = failure;
        if (status != RES_OK && status != RES_E_UNSUPPORTED)
            break;
    }
    if (err && refusal.status)
        *err = refusal;
    return (res_status)refusal.status;
}

RES_DEFINE_SCOPED(res_binary, res_binary_close)

res_status res_machine_code_find_and_store(res_writer *writer, const res_module *module,
                                           const res_binary_search *search, const uint64_t *offsets,
                                           size_t count, res_cancel cancel, res_error *err)
{
    if (module->flags & RES_MODULE_KERNEL)
        return refuse(module, "the kernel's code is not read", err);
    if (module->flags & RES_MODULE_JIT)
        return refuse(module, "code that was made at run time is not kept", err);
    RES_SCOPED(res_binary_close_scoped) res_binary *binary = NULL;
    res_binary_miss miss;
    res_binary_query query = {.path = module->path, .build_id = module->build_id};
    RES_TRY(res_binary_find(search, &query, &binary, &miss, err));
    return binary ? res_machine_code_store(writer, module, binary, offsets, count, cancel, err)
                  : refuse(module, res_binary_miss_text(miss), err);
}
