#include "rcollect/runtimes/switches.h"

#include "rcollect/system.h"
#include "rcollect/targets/command.h"
#include "support/text.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

/* Ours are spelt as nobody else would, so that a child's own switch can be told from them. */
#define PYTHON_VALUE "01"
#define DOTNET_VALUE "03"
#define NODE_STACKS "--interpreted-frames-native-stack"
#define NODE_SWITCHES NODE_STACKS " --perf_basic-prof"
#define JVM_SWITCHES                                                                               \
    "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "             \
    "-XX:-UnlockDiagnosticVMOptions"
/* Without this, a JVM before 17 would refuse to start. It holds for the user's options too. */
#define JVM_TOLERANCE "-XX:+IgnoreUnrecognizedVMOptions"

enum { MAP_START_BYTES = 16 << 10 };

/* ---- What the user has asked for ---- */

/* `words` are separated by NUL or space. V8 takes _ for -, so that is changed too. */
static unsigned files_of_words(char *words, size_t size)
{
    static const struct {
        const char *text;
        unsigned files;
    } switches[] = {{" -X perf", FILE_PYTHON_MAP},
                    {" -Xperf", FILE_PYTHON_MAP},
                    {"--perf-basic-prof", FILE_NODE_MAP | FILE_V8_LOG},
                    {"--perf-prof", FILE_V8_LOG},
                    {"--log-code", FILE_V8_LOG},
                    {"--log-all", FILE_V8_LOG},
                    {"--log-deopt", FILE_V8_LOG},
                    {"--log-function-events", FILE_V8_LOG},
                    {"--log-timer-events", FILE_V8_LOG},
                    {"--log-ic", FILE_V8_LOG},
                    {"--log-maps", FILE_V8_LOG},
                    {"--prof ", FILE_V8_LOG},
                    {"+DumpPerfMapAtExit", FILE_JVM_MAP}};
    for (size_t i = 0; i < size; i++)
        words[i] = (char)(words[i] == '_' ? '-' : words[i] ? words[i] : ' ');
    unsigned files = 0;
    for (size_t i = 0; size && i < RES_COUNT_OF(switches); i++)
        files |=
            memmem(words, size, switches[i].text, strlen(switches[i].text)) ? switches[i].files : 0;
    return files;
}

static res_status append_word(res_bytes *words, const char *word, res_error *err)
{
    return word ? res_vec_append(words, word, strlen(word) + 1, err) : RES_OK;
}

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

static bool mentions(const res_bytes *words, const char *text)
{
    return words->count && memmem(words->items, words->count, text, strlen(text));
}

static res_status find_asked_for(const collect_options *options, unsigned *files, res_error *err)
{
    static const char *const variables[] = {"NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
                                            "_JAVA_OPTIONS"};
    RES_AUTO_VEC res_bytes words = {0};
    for (char *const *word = options->command; *word; word++)
        RES_TRY(append_word(&words, *word, err));
    RES_TRY(append_word(&words, options->versus, err));
    for (size_t i = 0; i < RES_COUNT_OF(variables); i++)
        RES_TRY(append_word(&words, getenv(variables[i]), err));
    *files = 0;
    if (is_set("PYTHONPERFSUPPORT") || mentions(&words, "PYTHONPERFSUPPORT="))
        *files |= FILE_PYTHON_MAP;
    if (is_set("DOTNET_PerfMapEnabled") || is_set("COMPlus_PerfMapEnabled") ||
        mentions(&words, "_PerfMapEnabled="))
        *files |= FILE_DOTNET_MAP;
    *files |= files_of_words((char *)words.items, words.count);
    return RES_OK;
}

/* Takes our switches out of an environment. Returns the files of those that are not in it. */
static unsigned blank_out_ours(res_bytes *environment)
{
    static const struct {
        const char *text;
        unsigned files;
    } ours[] = {{"PYTHONPERFSUPPORT=" PYTHON_VALUE, FILE_PYTHON_MAP},
                {"DOTNET_PerfMapEnabled=" DOTNET_VALUE, FILE_DOTNET_MAP},
                {NODE_SWITCHES, FILE_NODE_MAP | FILE_V8_LOG},
                {JVM_SWITCHES, FILE_JVM_MAP}};
    unsigned files = 0;
    for (size_t i = 0; i < RES_COUNT_OF(ours); i++) {
        size_t length = strlen(ours[i].text);
        files |= mentions(environment, ours[i].text) ? 0 : ours[i].files;
        /* Build tools copy their environment into further variables. */
        for (void *at; (at = memmem(environment->items, environment->count, ours[i].text, length));)
            memset(at, ' ', length);
    }
    return files;
}

unsigned switches_of_process(pid_t pid)
{
    RES_AUTO_VEC res_bytes words = {0};
    unsigned files = 0;
    if (system_read_process_file(pid, "environ", &words)) {
        files = blank_out_ours(&words);
        files |= files_of_words((char *)words.items, words.count);
    }
    if (system_read_process_file(pid, "cmdline", &words))
        files |= files_of_words((char *)words.items, words.count);
    return files;
}

/* ---- Setting ---- */

/* Of two options the later wins, so the user's come last. */
static res_status prepend(const char *name, const char *ours, res_error *err)
{
    const char *theirs = getenv(name);
    char *both;
    if (asprintf(&both, "%s%s%s", ours, theirs && *theirs ? " " : "", theirs ? theirs : "") < 0)
        return res_fail_memory(err);
    int failed = setenv(name, both, true);
    free(both);
    return failed ? res_fail_memory(err) : RES_OK;
}

static res_status set_unless_chosen(const char *name, const char *other_name, const char *value,
                                    res_error *err)
{
    return is_set(name) || is_set(other_name) ? RES_OK : prepend(name, value, err);
}

/* Whether the command is a JVM that knows all our switches, by the file beside its bin folder. */
static bool is_recent_jvm(const char *program)
{
    enum { FIRST_WITH_PERF_MAP = 17 };
    static const char KEY[] = "JAVA_VERSION=\"";
    char path[PATH_MAX];
    if (!program || command_find(program, path) != 0)
        return false;
    RES_AUTO_FREE char *real = realpath(path, NULL);
    system_text release;
    if (!real || !res_text_ends_with(real, "/bin/java") ||
        !system_read(&release, "%.*s/release", (int)(strlen(real) - strlen("/bin/java")), real))
        return false;
    const char *version = strstr(release.text, KEY);
    return version && strtol(version + strlen(KEY), NULL, 10) >= FIRST_WITH_PERF_MAP;
}

res_status switches_set(const collect_options *options, unsigned *asked_for, res_error *err)
{
    RES_TRY(find_asked_for(options, asked_for, err));
    RES_TRY(set_unless_chosen("PYTHONPERFSUPPORT", "PYTHON_PERF_JIT_SUPPORT", PYTHON_VALUE, err));
    RES_TRY(
        set_unless_chosen("DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled", DOTNET_VALUE, err));
    const char *node = getenv("NODE_OPTIONS");
    bool names_code = node && (strstr(node, "--perf-basic-prof") || strstr(node, "--perf-prof"));
    /* Where V8 cannot create its log, it prints it into the program's output. */
    if (names_code || access(".", W_OK) == 0)
        RES_TRY(prepend("NODE_OPTIONS", names_code ? NODE_STACKS : NODE_SWITCHES, err));
    bool is_strict = !options->versus && is_recent_jvm(options->command[0]);
    return prepend("JAVA_TOOL_OPTIONS", is_strict ? JVM_SWITCHES : JVM_TOLERANCE " " JVM_SWITCHES,
                   err);
}

/* ---- Their files ---- */

unsigned switches_kind_of_map(const char *path)
{
    char start[MAP_START_BYTES + 1];
    RES_SCOPED(system_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    ssize_t size = fd < 0 ? -1 : read(fd, start, MAP_START_BYTES);
    start[size > 0 ? size : 0] = '\0';
    if (strstr(start, " py::"))
        return FILE_PYTHON_MAP;
    if (strstr(start, " Builtin:") || strstr(start, " JS:") || strstr(start, " LazyCompile:"))
        return FILE_NODE_MAP;
    if (strstr(start, "[System.Private.CoreLib]") || strstr(start, " stub<"))
        return FILE_DOTNET_MAP;
    /* Only the JVM pads both numbers to 64 bits. */
    return fnmatch("0x???????????????? 0x???????????????? *", start, 0) == 0 ? FILE_JVM_MAP : 0;
}
