// What a program asks of the stand-in for CUDA.
#pragma once
#include <cstddef>

// Loads the tool, as the driver does, and makes a context.
void StandInStart();
void StandInLaunch(const char* symbol, bool ends);
void StandInUpload(size_t bytes);
bool StandInRecordsKernels();
