// forbidding refuse|kill CALL PROGRAM…: runs it under a seccomp filter on one system call.
#include <unistd.h>

#include "forbid.h"

int main(int count, char** words) {
  forbid(words[1], words[2]);
  return count > 3 && execvp(words[3], words + 3);
}
