/* The target of embedded code: the content of an attachment, which is then decoded. */
#include "fuzz.h"

#include "rreport/instructions.h"

static void check_rows(const instruction_list *list, const code_piece *piece)
{
    uint64_t next = piece->address;
    for (uint32_t i = 0; i < list->count; i++) {
        const instruction *row = &list->items[i];
        FUZZ_CHECK(row->address == next && row->size && *row->text);
        FUZZ_CHECK(instructions_find(list, next + row->size - 1) == i);
        for (const code_frame *frame = row->frame; frame; frame = frame->caller)
            FUZZ_CHECK(frame->function && frame->file);
        FUZZ_CHECK(row->target_index == RES_NOT_FOUND || row->target_index < list->count);
        FUZZ_CHECK(row->loop == RES_NOT_FOUND || (row->loop >= i && row->loop < list->count &&
                                                  list->items[row->loop].target_index <= i));
        next += row->size;
    }
    FUZZ_CHECK(next == piece->address + piece->size);
}

void fuzz_code(const uint8_t *bytes, size_t size)
{
    const res_attachment attachment = {RES_SIZE(res_attachment), RES_ATTACHMENT_CODE, "", bytes,
                                       size};
    RES_SCOPED(res_arena_deinit) res_arena arena = {0};
    code_piece piece;
    res_error refusal = {0};
    if (!fuzz_accepts(code_piece_unpack(&arena, &attachment, &piece, &refusal), &refusal))
        return;
    /* Some bytes count as sampled, wherever in an instruction they lie. */
    RES_AUTO_VEC res_ids sampled = {0};
    for (uint32_t at = 0; at < piece.size; at++) {
        if (piece.bytes[at] % 16 == 7)
            FUZZ_MUST(res_vec_push(&sampled, at, &err));
    }
    RES_SCOPED(disassembler_close) disassembler decoder = {0};
    RES_AUTO_VEC instruction_list list = {0};
    if (fuzz_accepts(instructions_decode(&list, &decoder, &piece, &sampled, &arena, &refusal),
                     &refusal))
        check_rows(&list, &piece);
}
