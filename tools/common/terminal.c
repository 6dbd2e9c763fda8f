#include "common/terminal.h"

#include "support/text.h"

#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define ELLIPSIS "..."
enum { ELLIPSIS_WIDTH = sizeof ELLIPSIS - 1, NARROWEST = 8 };

void terminal_init(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

bool terminal_is_output(const char *path)
{
    struct stat status;
    if (res_text_equals(path, "-"))
        return isatty(STDOUT_FILENO);
    if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_terminal = isatty(fd);
    close(fd);
    return is_terminal;
}

size_t terminal_columns(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col)
        return size.ws_col;
    const char *columns = getenv("COLUMNS");
    return columns ? strtoul(columns, NULL, 10) : 0;
}

/* Starts a style, if the stream is a terminal and NO_COLOR is not set. STYLE_PLAIN ends it. */
static void terminal_set_style(FILE *stream, terminal_style style)
{
    static const char *const codes[] = {"0", "1", "2", "31", "32", "33"};
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    if (!(no_colour && *no_colour) && !(terminal && res_text_equals(terminal, "dumb")) &&
        isatty(fileno(stream)))
        fprintf(stream, "\033[%sm", codes[style]);
}

/* These reorder the text around them, and the C library takes them to be printable. */
static bool is_bidirectional_control(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* The bytes of the printable character at `text`, or 0. */
static size_t printable_size(const char *text, size_t *width)
{
    wchar_t character;
    size_t size = mbrtowc(&character, text, MB_CUR_MAX, &(mbstate_t){0});
    *width = 1;
    if (size > MB_CUR_MAX || !iswprint((wint_t)character) || is_bidirectional_control(character))
        return 0;
    *width = (size_t)abs(wcwidth(character));
    return size;
}

char *terminal_safe_text(const char *text)
{
    char *safe = malloc(4 * strlen(text) + 1);
    if (!safe)
        return NULL;
    char *end = safe;
    for (size_t width; *text;) {
        size_t size = printable_size(text, &width);
        if (size)
            end = mempcpy(end, text, size);
        else
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        text += size ? size : 1;
    }
    *end = '\0';
    return safe;
}

/* Walks over as many characters as fit in *columns, and leaves there what they take. */
static size_t bytes_within(const char *text, size_t *columns)
{
    size_t used = 0;
    size_t bytes = 0;
    for (size_t width; text[bytes]; used += width) {
        size_t size = printable_size(text + bytes, &width);
        if (used + width > *columns)
            break;
        bytes += size ? size : 1;
    }
    *columns = used;
    return bytes;
}

size_t terminal_width(const char *text)
{
    size_t columns = SIZE_MAX;
    bytes_within(text, &columns);
    return columns;
}

/* +1 at an opening bracket, -1 at a closing one. Operators such as << and -> are neither. */
static int bracket_step(const char *text, const char *at)
{
    const char *before = at;
    while (before > text && at - before < 3 && strchr("<>-=", before[-1]))
        before--;
    bool is_operator = before - text >= 8 && strncmp(before - 8, "operator", 8) == 0;
    if ((*at == '<' || *at == '>') && (is_operator || (at > text && at[-1] == '-')))
        return 0;
    return *at == '<' || *at == '(' ? 1 : *at == '>' || *at == ')' ? -1 : 0;
}

/* Replaces what stands in brackets nested `level` deep. */
static void elide_level(char *text, int level)
{
    int depth = 0;
    char *start = NULL;
    char *end = text;
    for (const char *at = text; *at; at++, end++) {
        *end = *at;
        int step = bracket_step(text, end);
        /* The type of a Rust or Go method, as in <T>::f and p.(*T).f, is the telling part. */
        if (step > 0 && ++depth == level) {
            start = end == text || end[-1] == '.' ? NULL : end + 1;
        } else if (step < 0 && depth > 0 && depth-- == level && start &&
                   end - start > ELLIPSIS_WIDTH) {
            start[ELLIPSIS_WIDTH] = *at;
            end = (char *)memset(start, '.', ELLIPSIS_WIDTH) + ELLIPSIS_WIDTH;
        }
    }
    *end = '\0';
}

/* The name of a C++ template instance starts with its return type. */
static void drop_return_type(char *text)
{
    const char *name = text;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        bool is_operator = at - text >= 8 && strncmp(at - 8, "operator", 8) == 0;
        if (depth == 0 && *at == ' ' && !is_operator && at[1] != '<')
            name = at + 1;
        if (depth == 0 && *at == '(' && at > text && at[-1] == '>') {
            memmove(text, name, strlen(name) + 1);
            return;
        }
        depth += bracket_step(text, at);
    }
}

static void drop_elided_arguments(char *text)
{
    static const char elided[] = "<" ELLIPSIS ">";
    char *end = text;
    for (const char *at = text; *at;) {
        if (at > text && at[-1] != ' ' && res_text_starts_with(at, elided))
            at += strlen(elided);
        else
            *end++ = *at++;
    }
    *end = '\0';
}

/* Gives up outer namespaces or packages, unless that would leave most of the room unused. */
static void elide_scopes(char *text, size_t columns)
{
    int depth = 0;
    size_t length = strlen(text);
    for (char *at = text; *at; at++) {
        size_t width = ELLIPSIS_WIDTH + length - (size_t)(at - text); /* at most */
        bool starts_part = at - text >= ELLIPSIS_WIDTH && depth == 0 &&
                           (at[-1] == '/' || res_text_starts_with(at - 2, "::") ||
                            res_text_starts_with(at - 1, ".("));
        if (starts_part && width <= columns && 3 * width >= 2 * columns) {
            memset(text, '.', ELLIPSIS_WIDTH);
            memmove(text + ELLIPSIS_WIDTH, at, strlen(at) + 1);
            return;
        }
        depth += bracket_step(text, at);
    }
}

static void elide_middle(char *text, size_t columns)
{
    if (columns <= ELLIPSIS_WIDTH) {
        text[bytes_within(text, &columns)] = '\0';
        return;
    }
    /* The end of a name says more than its start. */
    size_t head_columns = (columns - ELLIPSIS_WIDTH) / 3;
    size_t head = bytes_within(text, &head_columns);
    size_t tail_columns = columns - ELLIPSIS_WIDTH - head_columns;
    size_t dropped_columns = terminal_width(text) - tail_columns;
    char *tail = text + bytes_within(text, &dropped_columns);
    /* A wide character across the cut goes too. */
    if (terminal_width(tail) > tail_columns)
        tail += bytes_within(tail, &(size_t){2});
    memset(text + head, '.', ELLIPSIS_WIDTH);
    memmove(text + head + ELLIPSIS_WIDTH, tail, strlen(tail) + 1);
}

void terminal_shorten(char *text, size_t columns)
{
    for (int level = 3; level > 0 && terminal_width(text) > columns; level--)
        elide_level(text, level);
    if (terminal_width(text) > columns)
        drop_return_type(text);
    if (terminal_width(text) > columns)
        drop_elided_arguments(text);
    if (terminal_width(text) > columns)
        elide_scopes(text, columns);
    if (terminal_width(text) > columns)
        elide_middle(text, columns);
}

void terminal_cut(char *text, size_t columns)
{
    if (columns <= ELLIPSIS_WIDTH || !text[bytes_within(text, &(size_t){columns})])
        return;
    columns -= ELLIPSIS_WIDTH;
    memcpy(text + bytes_within(text, &columns), ELLIPSIS, sizeof ELLIPSIS);
}

static void print_part(FILE *stream, terminal_style style, const char *text, size_t size)
{
    if (style != STYLE_PLAIN)
        terminal_set_style(stream, style);
    fwrite(text, 1, size, stream);
    if (style != STYLE_PLAIN)
        terminal_set_style(stream, STYLE_PLAIN);
}

void terminal_print(FILE *stream, terminal_style style, const char *text)
{
    print_part(stream, style, text, strlen(text));
}

void terminal_print_wrapped(FILE *stream, terminal_style style, const char *text, size_t indent)
{
    size_t limit = terminal_columns(stream);
    size_t room = !limit ? SIZE_MAX : limit > indent + NARROWEST ? limit - indent : NARROWEST;
    for (;;) {
        size_t size = bytes_within(text, &(size_t){room});
        const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
        if (space && space > text)
            size = (size_t)(space - text);
        print_part(stream, style, text, size);
        putc('\n', stream);
        text += size + strspn(text + size, " ");
        if (!*text)
            return;
        fprintf(stream, "%*s", (int)indent, "");
    }
}
