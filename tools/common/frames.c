#include "common/frames.h"

#include <string.h>

void frame_options_deinit(frame_options *options)
{
    res_vec_deinit(&options->shown);
    res_vec_deinit(&options->hidden);
}

static const char *parse_pattern(char *text, void *target)
{
    return *text ? cli_word(text, target) : "a name or a regular expression";
}

cli_section frames_section(frame_options *options, const char *title)
{
    static cli_option kept[4];
    const cli_option list[RES_COUNT_OF(kept)] = {
        {0, "show", "PATTERN", parse_pattern, &options->shown,
         "only these functions, modules or scripts; other\nframes are charged to their callers"},
        {0, "hide", "PATTERN", parse_pattern, &options->hidden, "charge these to their callers"},
        {0, "scripts", NULL, cli_flag, &options->shows_scripts,
         "show the functions of Python, JavaScript, Java or\n.NET, and not the runtime beneath"}};
    return (cli_section){title, memcpy(kept, list, sizeof kept)};
}

bool frames_are_chosen(const frame_options *options)
{
    return options->shown.count || options->hidden.count || options->shows_scripts;
}

void frames_fill_filter(const frame_options *options, res_filter *filter)
{
    filter->show = options->shown.items;
    filter->show_count = options->shown.count;
    filter->hide = options->hidden.items;
    filter->hide_count = options->hidden.count;
    filter->flags |= options->shows_scripts ? RES_FILTER_SCRIPTS : 0;
}
