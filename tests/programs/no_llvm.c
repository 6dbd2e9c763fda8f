/* Preloaded, it makes a machine look as if LLVM were not installed. */
#include <dlfcn.h>
#include <string.h>

void *dlopen(const char *file, int mode)
{
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    return file && strstr(file, "libLLVM") ? NULL : real(file, mode);
}
