/* The output does not exist until the command has started, and its predecessor is renamed, so the
 * file itself cannot carry a lock. A claim is a lock on one byte of its folder, chosen by name. */
#include "rcollect/recording/output_claim.h"

#include "rcollect/system.h"
#include "support/hash.h"
#include "support/text.h"

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

enum { ATTEMPTS = 4, LONGEST_PAUSE_US = 4096 };

/* A folder takes only shared locks, so each recorder sets its own and then looks for others. Where
 * the file system has no locks, the name counts as free. */
static bool try_claim(int folder, const char *name)
{
    const struct flock byte = {.l_type = F_RDLCK,
                               .l_start = (off_t)(res_hash_bytes(name, strlen(name), 0) >> 2),
                               .l_len = 1};
    struct flock other = byte;
    other.l_type = F_WRLCK;
    if (fcntl(folder, F_OFD_SETLK, &byte) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
        other.l_type == F_UNLCK)
        return true;
    other = byte;
    other.l_type = F_UNLCK;
    fcntl(folder, F_OFD_SETLK, &other);
    return false;
}

static res_status claim_name(output_claims *claims, const char *path, const char *shown,
                             res_error *err)
{
    RES_AUTO_FREE char *folder_path = strdup(path);
    if (!folder_path)
        return res_fail_memory(err);
    RES_TRY(res_vec_reserve(claims, 1, err));
    int folder = open(dirname(folder_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return RES_OK; /* writing will say what is wrong with it */
    claims->items[claims->count++] = folder;
    /* Two that start together see each other, and both step back. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (try_claim(folder, res_base_name(path)))
            return RES_OK;
        usleep((useconds_t)(res_hash_pair((uint64_t)getpid(), system_now_ns(CLOCK_MONOTONIC)) %
                            LONGEST_PAUSE_US));
    }
    return res_fail(err, RES_E_IO, "%s: another rcollect is using it; name another output with -o",
                    shown);
}

res_status output_claim(output_claims *claims, const char *path, res_error *err)
{
    RES_TRY(claim_name(claims, path, path, err));
    char first;
    RES_AUTO_FREE char *target = readlink(path, &first, 1) > 0 ? realpath(path, NULL) : NULL;
    return target ? claim_name(claims, target, path, err) : RES_OK;
}

void output_claims_release(output_claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        close(claims->items[i]);
    res_vec_deinit(claims);
}
