// What the app's own profiler has asked of CUPTI's activity records, which only one tool can have at a time.
#pragma once
#include "backend/cupti_calls.h"

namespace rhpc::cupti {

// Makes the call, with its buffers counted. For any thread.
int MakeAppCall(const CuptiCall& call);

// These are for one thread at a time.
void NoteAppCall(const CuptiCall& succeeded);
// Whether it has records turned on, or has yet to collect some.
bool DoesAppHoldActivity();
// Gives CUPTI the app's buffers and clock again, in place of ours.
void RestoreAppActivity();

}  // namespace rhpc::cupti
