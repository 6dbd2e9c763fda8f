#include "rcollect/recording/result_folder.h"

#include "rcollect/system.h"
#include "support/text.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define TWO_DIGITS "[0-9][0-9]"
#define SIX_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define TIME_PATTERN TWO_DIGITS SIX_DIGITS "T" SIX_DIGITS "." TWO_DIGITS "[0-9]Z"

/* A host's name may hold any byte, and a name that begins with a dot would stay hidden. */
static void spell_host(char host[HOST_NAME_MAX + 1])
{
    gethostname(host, HOST_NAME_MAX + 1);
    for (char *c = host; *c; c++) {
        if (!isalnum((unsigned char)*c) && (c == host || !strchr(".-", *c)))
            *c = '_';
    }
}

res_status result_folder_open(result_folder *folder, const collect_options *options,
                              result_file *file, res_error *err)
{
    *folder = (result_folder){options->output, options->kept_files};
    spell_host(folder->host);
    struct stat status;
    if (mkdir(folder->path, 0777) != 0 && errno != EEXIST)
        return res_fail_errno(err, "%s: cannot make the folder", folder->path);
    if (stat(folder->path, &status) != 0 || !S_ISDIR(status.st_mode))
        return res_fail(err, RES_E_INVALID, "%s: --rotate needs a folder as the output",
                        folder->path);
    char *hidden;
    if (asprintf(&hidden, "%s/.%s.res", folder->path, folder->host) < 0)
        return res_fail_memory(err);
    folder->hidden_path = hidden;
    RES_TRY(result_file_init(file, hidden, err));
    if (file->previous && !options->is_quiet)
        cli_remark("an earlier recorder left a file unfinished; it is kept as %s",
                   file->previous_old);
    return RES_OK;
}

void result_folder_close(result_folder *folder)
{
    free(folder->hidden_path);
}

/* After the clock was set back, a name may be taken. */
static res_status choose_name(const result_folder *folder, char path[PATH_MAX], res_error *err)
{
    struct stat status;
    int64_t ms = folder->start_unix_ns / (int64_t)NS_PER_MS;
    do {
        struct tm parts;
        char time[32];
        strftime(time, sizeof time, "%Y%m%dT%H%M%S", gmtime_r(&(time_t){ms / 1000}, &parts));
        if (snprintf(path, PATH_MAX, "%s/%s-%s.%03dZ.res", folder->path, folder->host, time,
                     (int)(ms++ % 1000)) >= PATH_MAX)
            return res_fail(err, RES_E_LIMIT, "%s: the path is too long", folder->path);
    } while (lstat(path, &status) == 0);
    return RES_OK;
}

/* Other hosts may share the folder, so only names that we would give are touched. They sort by
 * time. */
static res_status remove_oldest(const result_folder *folder, const char *newest, res_error *err)
{
    char
        pattern[(size_t)2 * PATH_MAX + sizeof folder->host + sizeof TIME_PATTERN + sizeof "/-.res"];
    char *end = pattern;
    for (const char *c = folder->path; *c; *end++ = *c++) {
        if (strchr("*?[\\", *c))
            *end++ = '\\';
    }
    sprintf(end, "/%s-" TIME_PATTERN ".res", folder->host);
    RES_SCOPED(globfree) glob_t found = {0};
    int failure = glob(pattern, GLOB_ERR, NULL, &found);
    if (failure && failure != GLOB_NOMATCH)
        return res_fail_errno(err, "%s: cannot list the folder", folder->path);
    for (size_t i = 0, left = found.gl_pathc; left > folder->keep; i++) {
        if (res_text_equals(res_base_name(found.gl_pathv[i]), res_base_name(newest)))
            continue;
        if (unlink(found.gl_pathv[i]) != 0 && errno != ENOENT)
            return res_fail_errno(err, "%s: cannot remove it", found.gl_pathv[i]);
        left--;
    }
    return RES_OK;
}

res_status result_folder_publish(result_folder *folder, result_file *file, res_error *err)
{
    char path[PATH_MAX];
    RES_TRY(res_writer_finish(file->writer, err));
    res_writer_destroy(RES_TAKE(file->writer));
    free(RES_TAKE(file->previous));
    RES_TRY(choose_name(folder, path, err));
    if (rename(folder->hidden_path, path) != 0)
        return res_fail_errno(err, "%s: cannot give the file its name", path);
    return folder->keep ? remove_oldest(folder, path, err) : RES_OK;
}
