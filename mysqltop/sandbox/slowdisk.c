/* A slow disk for one throwaway server, loaded with LD_PRELOAD.
 *
 * While the file named by $SLOWDISK exists, it holds "OPERATIONS PATH_PART MILLISECONDS".
 * OPERATIONS is any of r(ead), w(rite) and s(ync). Those calls are delayed on every file whose
 * path contains PATH_PART. A delay of 0 blocks them until the file is removed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int path_contains(int fd, const char *part) {
  char link[64], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, part);
}

static void stall(char operation, int fd) {
  const char *switch_path = getenv("SLOWDISK");
  int saved_errno = errno;
  FILE *switch_file = switch_path ? fopen(switch_path, "r") : NULL;
  if (switch_file) {
    char operations[8], part[128];
    int milliseconds;
    int fields = fscanf(switch_file, "%7s %127s %d", operations, part, &milliseconds);
    fclose(switch_file);
    if (fields == 3 && strchr(operations, operation) && path_contains(fd, part)) {
      if (milliseconds)
        usleep(milliseconds * 1000);
      else
        while (access(switch_path, F_OK) == 0) usleep(20000);
    }
  }
  errno = saved_errno;
}

#define WRAP(type, name, operation, parameters, arguments) \
  type name parameters {                                   \
    static type(*real) parameters;                         \
    if (!real) real = dlsym(RTLD_NEXT, #name);             \
    stall(operation, fd);                                  \
    return real arguments;                                 \
  }

WRAP(ssize_t, pread, 'r', (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
WRAP(ssize_t, pread64, 'r', (int fd, void *data, size_t size, off64_t at), (fd, data, size, at))
WRAP(ssize_t, pwrite, 'w', (int fd, const void *data, size_t size, off_t at), (fd, data, size, at))
WRAP(ssize_t, pwrite64, 'w', (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at))
WRAP(ssize_t, write, 'w', (int fd, const void *data, size_t size), (fd, data, size))
WRAP(int, fsync, 's', (int fd), (fd))
WRAP(int, fdatasync, 's', (int fd), (fd))
