// Preloaded into Hookstep, this answers every name lookup with 127.0.0.1, so none leaves the process. While the file
// $PRELOAD_FOLDER/hanging exists, the lookup of a name that starts with "slow" adds a byte to it and never ends.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/hanging", getenv("PRELOAD_FOLDER"));
  int file = strncmp(name, "slow", 4) == 0 ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file >= 0 && write(file, ".", 1) == 1 && close(file) == 0) {
    for (;;) pause();
  }
  __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
  return real("127.0.0.1", service, hints, found);
}
