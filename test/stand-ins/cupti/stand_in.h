// What a program asks of the stand-in for CUDA.
#pragma once
#include <cstddef>
#include <functional>

// Loads the tool, as the driver does, and makes a context.
void StandInStart();
void StandInLaunch(const char* symbol, bool ends);
void StandInUpload(size_t bytes);
bool StandInRecordsKernels();

// The kernel lasts as long as `body` runs, which it does at once unless the stream is being captured.
void StandInLaunch(const char* symbol, void* stream, std::function<void()> body);

// A capture takes in all streams. A launch runs the kernels of the highest stream first, as parallel branches may.
struct StandInGraph;
void StandInBeginCapture(void* stream);
StandInGraph* StandInEndCapture(void* stream);
StandInGraph* StandInInstantiate(StandInGraph* graph);
void StandInUpdate(StandInGraph* executable, StandInGraph* graph);
void* StandInAddChild(StandInGraph* graph, StandInGraph* child);
void StandInReplaceChild(StandInGraph* executable, void* node, StandInGraph* child);
void StandInLaunch(StandInGraph* executable);
// Its handle is the next one to be given out.
void StandInDestroy(StandInGraph* graph);
