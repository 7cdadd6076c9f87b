// Does what its arguments say, as Python would: `+PATH` loads a library for all to see, a path loads one privately,
// `!COMMAND` runs a child, and another word calls that function of the last library that has it.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LINKED_IN
const char kernel_name[] = LINKED_IN;
#endif

int main(int count, char** words) {
  void* libraries[8] = {RTLD_DEFAULT};
  int last = 0;
  setbuf(stdout, NULL);
  for (char** word = words + 1; word < words + count; word++) {
    if (**word == '+' || **word == '/') {
      libraries[++last] = dlopen(*word + (**word == '+'), RTLD_LAZY | (**word == '+' ? RTLD_GLOBAL : RTLD_LOCAL));
      if (!libraries[last]) return puts(dlerror()), 1;
    } else if (**word == '!') {
      printf("the child gave %d\n", system(*word + 1));
    } else {
      void (*function)(void) = NULL;
      for (int library = last; library >= 0 && !function; library--) function = dlsym(libraries[library], *word);
      function();
    }
  }
  // So that there is a trace, whatever became of the GPU.
  void (*mark)(const char*) = dlsym(RTLD_DEFAULT, "roctxMarkA");
  if (mark) mark("end");
}
