// Preloaded into Hookstep, this stands between SQLite and the disk. It appends each change of a database's files to
// $DISK_FOLDER/log, from which disk.rs works out what a power cut would leave. Flag files beside the log make it fail.

#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// As on a real disk, much of a busy writer's time passes between a write and the end of its sync.
enum { SYNC_MICROSECONDS = 1000 };

// The -shm file is left out: SQLite maps it, and rebuilds it after a crash.
static bool is_database(const char *path) {
  const char *ending = strrchr(path, '.');
  return ending && (!strcmp(ending, ".db") || !strcmp(ending, ".db-wal") || !strcmp(ending, ".db-journal"));
}

static bool find_database(int file, char path[static PATH_MAX]) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  ssize_t length = readlink(link, path, PATH_MAX - 1);
  path[length < 0 ? 0 : length] = '\0';
  return is_database(path);
}

static const char *in_folder(const char *name, char path[static PATH_MAX]) {
  const char *folder = getenv("DISK_FOLDER");
  if (!folder) abort();
  snprintf(path, PATH_MAX, "%s/%s", folder, name);
  return path;
}

static bool is_set(const char *flag) {
  char path[PATH_MAX];
  return access(in_folder(flag, path), F_OK) == 0;
}

static int fail(int error) {
  errno = error;
  return -1;
}

// An entry is the line "ACTION OFFSET LENGTH PATH", and then that many bytes.
static void record(const char *action, const char *path, off64_t offset, const void *bytes, size_t length) {
  char line[PATH_MAX + 64], log_path[PATH_MAX];
  size_t line_length = snprintf(line, sizeof line, "%s %lld %zu %s\n", action, (long long)offset, length, path);
  struct iovec entry[] = {{line, line_length}, {(void *)bytes, length}};
  int log = open(in_folder("log", log_path), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (log < 0 || writev(log, entry, 2) != (ssize_t)(line_length + length)) abort();
  close(log);
}

// The file "volume" is as long as the volume that holds the database's folder. Returns 0 if there is none.
static off64_t volume_size(void) {
  char path[PATH_MAX];
  struct stat status;
  return stat(in_folder("volume", path), &status) == 0 ? status.st_size : 0;
}

static off64_t volume_left(const char *database) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s", database);
  *strrchr(path, '/') = '\0';
  DIR *folder = opendir(path);
  if (!folder) abort();
  off64_t left = volume_size();
  struct stat status;
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode)) left -= status.st_size;
  }
  closedir(folder);
  return left > 0 ? left : 0;
}

static bool fits(int file, const char *path, off64_t end) {
  struct stat status;
  return !volume_size() || fstat(file, &status) != 0 || end - status.st_size <= volume_left(path);
}

int fstatvfs(int file, struct statvfs *volume) {
  char path[PATH_MAX];
  if (!find_database(file, path)) return fail(ENOSYS);
  *volume = (struct statvfs){.f_frsize = 1, .f_blocks = volume_size(), .f_bavail = volume_left(path)};
  return 0;
}

ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
  char path[PATH_MAX];
  if (find_database(file, path)) {
    if (is_set("full") || !fits(file, path, offset + length)) return fail(ENOSPC);
    if (is_set("failing-writes")) return fail(EIO);
    record("write", path, offset, bytes, length);
  }
  return syscall(SYS_pwrite64, file, bytes, length, offset);
}

int ftruncate64(int file, off64_t length) {
  char path[PATH_MAX];
  if (find_database(file, path)) {
    if (is_set("failing-writes")) return fail(EIO);
    record("resize", path, length, NULL, 0);
  }
  return syscall(SYS_ftruncate, file, length);
}

int fsync(int file) {
  char path[PATH_MAX];
  if (!find_database(file, path)) return syscall(SYS_fsync, file);
  usleep(SYNC_MICROSECONDS);
  if (is_set("failing-syncs") || (is_set("failing-checkpoints") && !strcmp(strrchr(path, '.'), ".db"))) {
    record("drop", path, 0, NULL, 0);
    return fail(EIO);
  }
  if (!is_set("ignoring-syncs")) record("sync", path, 0, NULL, 0);
  return 0;
}

int fdatasync(int file) { return fsync(file); }

int unlink(const char *path) {
  if (is_database(path)) record("remove", path, 0, NULL, 0);
  return unlinkat(AT_FDCWD, path, 0);
}
