/* Runs inputs through their targets, without libFuzzer: replay FILE...
 * A file's folder names its target. Without files, it lists the targets. */
#include "fuzz.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void replay(const char *path)
{
    RES_AUTO_FREE char *copy = strdup(path);
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!copy || !file || fstat(fileno(file), &status) != 0)
        fuzz_fail("cannot open", path);
    size_t size = (size_t)status.st_size;
    RES_AUTO_FREE uint8_t *bytes = malloc(size);
    if (!bytes || fread(bytes, 1, size, file) != size)
        fuzz_fail("cannot read", path);
    fclose(file);
    fprintf(stderr, "%s\n", path);
    fuzz_target_find(basename(dirname(copy)))->run(bytes, size);
}

int main(int argc, char **argv)
{
    fuzz_is_thorough = true;
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    for (const fuzz_target *target = fuzz_targets; argc == 1 && target->name; target++)
        puts(target->name);
    return 0;
}
