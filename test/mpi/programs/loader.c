// Takes its arguments as steps. WAY=PATH loads a library, `close` unloads the last one, and any other word is a
// function to call, of the newest library that has it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void* load(const char* way, const char* path) {
  const int flags = (strstr(way, "lazy") ? RTLD_LAZY : RTLD_NOW) | (strstr(way, "deep") ? RTLD_DEEPBIND : 0) |
                    (strstr(way, "global") ? RTLD_GLOBAL : 0);
  return strstr(way, "namespace") ? dlmopen(LM_ID_NEWLM, path, flags) : dlopen(path, flags);
}

int main(int count, char** steps) {
  void* libraries[16];
  int loaded = 0;
  for (int i = 1; i < count; i++) {
    char* equals = strchr(steps[i], '=');
    if (equals) {
      *equals = '\0';
      if (!(libraries[loaded++] = load(steps[i], equals + 1))) return fprintf(stderr, "%s\n", dlerror());
    } else if (!strcmp(steps[i], "close")) {
      dlclose(libraries[--loaded]);
    } else {
      void (*function)(void) = NULL;
      for (int at = loaded; at-- > 0 && !function;) function = dlsym(libraries[at], steps[i]);
      function();
    }
  }
  return 0;
}
