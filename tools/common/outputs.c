#include "common/outputs.h"

#include "support/text.h"

#include <result/convert.h>

bool outputs_has_ending(const char *path, const char *word)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, word) == 0;
}

void outputs_infer_format(cli_choice *format, const char *path)
{
    for (unsigned i = 0; path && !format->is_given && format->names[i]; i++) {
        const char *name = format->names[i];
        if (outputs_has_ending(path, res_text_equals(name, "markdown") ? "md" : name))
            *format = (cli_choice){format->names, i, true};
    }
}

res_status outputs_name_beside(const char *input, const char *extension, char **out, res_error *err)
{
    size_t length = strlen(input);
    while (length > 1 && input[length - 1] == '/')
        length--;
    RES_AUTO_FREE char *trimmed = strndup(input, length);
    if (!trimmed)
        return res_fail_memory(err);
    char *last = strrchr(trimmed, '.');
    if (!res_format_for_path(trimmed, &length) &&
        (res_text_ends_with(trimmed, ".gz") || res_text_ends_with(trimmed, ".zst"))) {
        *last = '\0';
        res_format_for_path(trimmed, &length);
    }
    char *path;
    if (asprintf(&path, "%.*s%s", (int)length, input, extension) < 0)
        return res_fail_memory(err);
    *out = path;
    return RES_OK;
}
