// embedder LIBPYTHON CODE: loads a Python late, runs the code in it twice, unloads it, and goes on.
#include <dlfcn.h>

int reduce(int count);
void compute(int ms);

int main(int count, char** words) {
  reduce(1);
  compute(30);
  void* python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  for (int round = 0; round < 2; round++) {
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    if (((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(words[2])) return 1;
    reduce(3);
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
  }
  dlclose(python);
  reduce(4);
  compute(30);
}
