#include "rcollect/notes.h"

#include "common/cli.h"
#include "support/text.h"

void notes_deinit(note_list *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        free(notes->items[i]);
    res_vec_deinit(notes);
}

static void keep_note(void *context, const char *text)
{
    note_list *notes = context;
    for (size_t i = 0; i < notes->count; i++) {
        if (res_text_equals(notes->items[i], text))
            return;
    }
    char *copy = strdup(text);
    if (!copy || res_vec_push(notes, copy, NULL) != RES_OK) {
        free(copy);
        cli_remark("%s", text);
    }
}

res_listener notes_listener(note_list *notes)
{
    return (res_listener){.remark = keep_note, .context = notes};
}
